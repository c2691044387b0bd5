"""Readable rules, and an actor whose tree the page cannot complete at once."""

import pytest
from playwright.sync_api import expect


def test_rules_are_listed_selected_and_found_again_after_a_drag(explain):
    duel, page = explain, explain.page
    duel.visit("study=duel&tabs=corner:grid")
    duel.answered(lambda: duel.control("detail").get_by_role("slider").press("End"))
    assert duel.text("small-print").startswith("Approximate, within")
    duel.press("Rules")
    duel.press("In log")
    rows = page.locator("#listing tbody tr")
    hours = [float(text.split()[-2]) for text in rows.all_inner_texts() if text.endswith(" h")]
    assert hours == sorted(hours, reverse=True) != []
    duel.answered(rows.nth(1).click)
    assert f"Rule {rows.nth(1).inner_text().split()[0]} (approximate)" in duel.text("card")

    x, y = duel.thumb(0, 1)
    page.mouse.move(x, y)
    page.mouse.down()
    duel.answered(lambda: page.mouse.move(x + 20, y))
    assert duel.text("small-print").startswith("Exact")
    duel.answered(page.mouse.up)
    assert duel.text("small-print").startswith("Approximate")
    duel.press("Show the largest error")
    assert duel.points("map", "largest error")[0] == pytest.approx(duel.view.point)


def test_a_partial_tree_opens_on_a_click_and_a_long_build_completes_it(explain):
    page = explain.page
    explain.visit(f"study={explain.key_of('Large')}&tabs=corner:quality")
    before = explain.text("small-print")
    explain.click(next(iter(explain.nodes(".open").values()))[1])
    assert before != explain.text("small-print")
    assert before.startswith("Partial")

    explain.answered(lambda: explain.control("find").fill("V12"))
    explain.type("0.81", "low", 11)
    page.get_by_role("button", name="Build further").click()
    expect(page.locator("#small-print")).to_contain_text("Exact")
    explain.settle()
    assert explain.view.build
    assert explain.view.box[11] == (0.81, 1.2)
