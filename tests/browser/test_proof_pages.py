import tomllib
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from core.study.model import Study
from dashboard.cli import main
from tests.proof.test_findings import regulating


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(scope="module")
def proving(serve, workspace):
    actors = {"planted": regulating(3, np.array([1.12, 1.07]), 3.0), "clean": regulating(3)}
    return serve(Study("Planted", actors), workspace)


def enter(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.fill(text)
    field.press("Enter")


def choose(page, dropdown, option):
    dropdown.click()
    page.get_by_role("option", name=option).click()


def test_an_operator_builds_and_certifies_a_list_and_finds_a_backdoor(page, proving, workspace):
    page.goto(f"{proving}/verify?study=duel")
    sentence, chosen = page.locator("#verify-sentence"), page.locator("#verify-list .chosen")
    expect(sentence).to_contain_text("1 of 4 properties is violated")
    expect(chosen).to_contain_text("Violated on 1.5 % of the domain")
    expect(page.locator("#map")).to_contain_text("counterexample")
    # The second click comes before the answer, and must not remove another property.
    page.get_by_role("button", name="Remove").evaluate("each => (each.click(), each.click())")
    expect(sentence).to_contain_text("All 3 properties are proven")

    adding = page.locator(".adding button").first
    choose(page, adding, "A typed formula")
    expect(sentence).to_contain_text("All 4 properties are proven")
    page.get_by_label("Formula", exact=True).fill("v4 > 1.03 implies dQ < 0")
    expect(sentence).to_be_hidden()
    page.keyboard.press("Enter")
    expect(chosen).to_contain_text("at 'v4' (character 1)")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#verify-notice")).to_contain_text("Not saved")
    enter(page, "Formula", "V4 < 1 implies dQ > 1")
    expect(chosen).to_contain_text("of 2,688 logged steps lie there")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#verify-saved")).to_have_text("Saved with the study")
    assert main(["gate", "duel", "--workspace", str(workspace)]) == 1
    listed = page.request.get(proving + page.locator("#verify-download").get_attribute("href"))
    assert tomllib.loads(listed.text())["property"][3]["formula"] == "V4 < 1 implies dQ > 1"

    page.get_by_role("button", name="Certify the tree").click()
    expect(page.locator("#verify-certificate")).to_contain_text("equals the actor within")
    expect(page.locator("#verify-strategies")).to_contain_text("on the linear model")
    enter(page, "Lowest V4", "0.97")
    expect(page.locator("#verify-certificate")).not_to_contain_text("Proven")
    expect(page.locator("#verify-strategies")).to_contain_text("lie outside the domain, where")
    link = page.get_by_role("link", name="only where it is violated").get_attribute("href")
    assert parse_qs(urlsplit(link).query)["conditions"] == ["not (V4 < 1 implies dQ > 1)"]

    # A backdoor is found on both pages.
    page.get_by_role("button", name="Study Duel").press("Enter")
    page.get_by_role("option", name="Planted").click()
    first = page.locator("#verify-strategies li").first
    expect(first).to_contain_text("Hospital at 1.12")
    first.get_by_role("button").press("Enter")
    expect(first).to_have_class("chosen")
    expect(first.get_by_role("button")).to_be_focused()

    page.goto(f"{proving}/compare")
    sentence = page.locator("#compare-sentence")
    expect(sentence).to_contain_text("Hospital at 1.12")
    expect(page.locator("#compare-flips")).to_contain_text("now violated")
    enter(page, "Changed, if by more than (Mvar)", "5")
    expect(page.locator("#compare-story")).to_contain_text("more than 5 Mvar on 0 % of the domain")
    choose(page, page.locator(".versions button").nth(2), "Planted, as it is now")
    expect(sentence).to_contain_text("the same everywhere")
    enter(page, "Only where", "Q > 0")
    expect(page.locator("#compare-failure")).to_contain_text("ambiguous")
    expect(sentence).to_be_hidden()
