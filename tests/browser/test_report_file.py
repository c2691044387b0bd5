import re
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from core.report.document import Wishes, html_report
from core.report.explanation import explain
from core.report.view import opening_view
from core.study.folder import load_study
from dashboard.locations import STUDIES

MARKUP = '"></script><img src=x onerror=alert(1)><b>{{ 7 * 7 }}'


def test_the_report_draws_offline_and_users_names_stay_text(page, tmp_path):
    study = load_study(STUDIES / "duel")
    actor = study.actors["defender"]
    inputs = tuple(replace(each, label=MARKUP) for each in actor.signature.inputs)
    meaning = replace(actor.signature.meaning, unit=MARKUP)
    actor = replace(actor, signature=replace(actor.signature, inputs=inputs, meaning=meaning))
    names = {"title": MARKUP, "story": MARKUP, "bus_labels": {"V4": MARKUP}}
    study = replace(study, actors={"defender": actor}, **names)
    path = tmp_path / "report.html"
    shown = explain(study, opening_view(study))
    path.write_text(
        html_report(shown, Wishes(("rules", "tree", "regions", "log"))), encoding="utf-8"
    )

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    drawn = page.locator(".js-plotly-plot, .still > svg")
    expect(drawn).to_have_count(page.locator("figure").count())
    expect(page.locator("#surface svg")).to_contain_text(MARKUP)
    expect(page.locator("#map .xtitle")).to_contain_text(MARKUP)
    expect(page.locator("#answer")).to_contain_text(MARKUP)
    expect(page.locator("#tree .selected")).to_have_count(1)
    expect(page.locator("img, b, .modebar-btn")).to_have_count(0)
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [path.as_uri()]

    rule = page.locator("#rules [data-region]").nth(1)
    rule.click()
    expect(page.locator("#rules [role=status]")).to_contain_text("is lit in blue")
    expect(page.locator("#rule-map .shapelayer path")).to_have_count(1)
    path = page.locator("#rule-map .plot").evaluate("plot => plot.layout.shapes[0].path")
    corners = np.array([each.split(",") for each in path[1:-1].split("L")], float)
    assert shown.tree.leaf_of(corners.mean(axis=0))[0] == int(rule.locator("th").inner_text())


def test_the_options_stay_in_the_address_and_a_job_ends_in_a_download(page, serve, tmp_path):
    page.goto(f"{serve(workspace=tmp_path)}/report?study=duel&sections=tree,log&against=duel")
    expect(page.locator("#report-subject")).to_contain_text("A report on defender")
    page.get_by_label("Time series").press("Space")
    page.get_by_label("Both agents side by side").press("Space")
    page.get_by_label("Your notes").fill("For the May review")
    expect(page).to_have_url(re.compile("sections=tree&against=duel&both=1$"))
    with page.expect_download() as started:
        page.get_by_text("Download HTML").press("Enter")
        expect(page.locator("#export-cancel")).to_be_visible()
        page.reload()
    report = started.value.path().read_text(encoding="utf-8")
    assert "Agent report: defender and attacker" in report
    sections = re.findall(r'<section id="(\w+)"', report)
    assert sections == ["tree", "comparison", "notes", "provenance"]
    expect(page.locator("#export-progress-box")).to_be_hidden()
    expect(page.get_by_label("Both agents side by side")).to_be_checked()
    expect(page.get_by_label("Your notes")).to_have_value("For the May review")
