import re
import subprocess
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pytest

from core.report import wording
from core.report.document import Wishes, as_html, as_pdf, compose, html_report, pdf_report
from core.report.document.behaviour import MOST_RULES, rule_table
from core.report.explanation import explain
from core.report.view import opening_view
from core.study.folder import load_study
from core.study.model import Study
from dashboard.locations import STUDIES
from tests.nets import random_actor
from tests.report.samples import field_study, on_grid


@pytest.fixture(scope="module")
def duel():
    study = load_study(STUDIES / "duel")
    return explain(study, opening_view(study))


def alone(actor, max_leaves=None, **changes):
    study = Study("Test", {"actor": actor})
    return explain(study, replace(opening_view(study), **changes), max_leaves)


def body(shown, *sections):
    """The report without its scripts."""
    return html_report(shown, Wishes(sections) if sections else None).partition("<script>")[0]


def figures_of(report):
    return set(re.findall(r'<figure id="([a-z-]+)"', report))


def pages(pdf):
    run = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True)
    return [" ".join(page.split()) for page in run.stdout.decode().split("\f")[:-1]]


def test_the_report_holds_the_view_and_what_identifies_it(duel):
    report = body(duel)
    assert wording.summary(duel.tree, 0, "defender") in report
    assert wording.card(duel.tree, duel.node).formula in report
    assert duel.actor.digest in report
    assert f"Voltleaf {version('voltleaf')}" in report
    assert "a step, added to the last setpoint" in report
    assert report.count("data-figure=") == report.count("showSendToCloud&#34;:false")
    assert {"rule-map", "map", "surface", "series"} <= figures_of(report)
    assert report.count("data-region=") == duel.tree.leaf_count
    assert not re.search(r"https?:|src=", report.replace('xmlns="http:', ""))


def test_the_rules_hours_add_up_to_the_log_inside_the_domain(duel):
    hours = [
        float(row.cells[-1].split()[0])
        for row in rule_table(duel, None, MOST_RULES, 0)[0].rows
        if row.cells[-1] != "never"
    ]
    inside = duel.tree.domain.contains(duel.study.log.observations("defender").to_numpy())
    assert sum(hours) == pytest.approx(inside.sum() / 4, rel=1e-3)


def test_a_huge_table_is_bounded_says_so_and_keeps_the_selection():
    shown = alone(random_actor([2, 32, 32, 1]))
    smallest = shown.tree.leaf_nodes[np.argmin(shown.survey.shares[shown.tree.leaf_nodes])]
    shown = alone(shown.actor, point=tuple(shown.survey.inner[smallest]))
    report = body(shown, "regions").partition('<section id="regions">')[2]
    assert report.count("data-region=") == MOST_RULES < shown.tree.leaf_count
    assert f"only {MOST_RULES} of {shown.tree.leaf_count:,}" in report
    assert re.search(
        rf'<tr class="selected".*\s*<th[^>]*>{shown.tree.slots[smallest]}</th>', report
    )


def test_a_partial_tree_says_so():
    assert '"caution">Partial. ' in body(alone(random_actor([2, 32, 32, 1]), max_leaves=4))


def test_the_output_before_the_limit_is_marked_and_keeps_the_actors_hash():
    actor = random_actor([2, 4, 1], output="clip")
    report = body(alone(actor, before_limit=True))
    assert "Before the limit" in report
    assert actor.digest in report


@pytest.mark.parametrize(
    ("widths", "output", "changes", "figures"),
    [
        ([1, 4, 1], "tanh", {}, {"map"}),
        ([2, 4, 3], "argmax", {}, {"map", "surface"}),
        (
            [3, 4, 2],
            "plain",
            {"output": 1, "conditions": ("abs(obs_0 - 1) > 0.05",)},
            {"map", "surface"},
        ),
        ([2, 4, 1], "clip", {"box": ((1, 1), (1, 1)), "point": (1, 1)}, set()),
        ([8, 4, 1], "plain", {"point": (1,) * 8}, {"map", "surface"}),
    ],
)
def test_every_kind_of_actor_gets_a_report_without_a_log(widths, output, changes, figures):
    shown = alone(random_actor(widths, output=output), **changes)
    document = compose([shown], Wishes())
    report = as_html(document).partition("<script>")[0]
    assert figures_of(report) & {"map", "surface", "series"} == figures
    assert "there is no log" in pages(as_pdf(document))[0]
    assert "not stated" in report
    assert "Time series" not in report


def test_a_violated_requirement_does_not_read_as_a_fact(duel):
    wishes = Wishes(("properties",), {"defender": [{"template": "formula", "formula": "V4 < 1"}]})
    (violated,) = [e.text for e in compose([duel], wishes).findings if e.verdict == "violated"]
    assert re.fullmatch("The requirement “.*V4 < 1.*” does not hold.", violated)


def test_the_pdf_is_signed_on_page_one_and_keeps_the_tree_with_its_heading(duel):
    printed = pages(pdf_report(duel))
    assert all(word in printed[0] for word in ("Violated", "Signature", "Page 1 of"))
    (tree,) = [page for page in printed if "Start at the top" in page]
    assert "2 Decision tree" in tree
    assert "uncompressed" in tree


def test_names_and_notes_stay_text_in_the_pdf():
    text = '#panic("x") $a$ */ <b>&amp; =1 \\ @b Напряжение Τάση 电压'
    study = Study(text, {text: on_grid(random_actor([2, 3, 1]), label=text)}, story=text)
    printed = pages(pdf_report(explain(study, opening_view(study)), Wishes(notes=f"Note: {text}")))
    # Where the computer has no font for a letter, its number is printed.
    whole = re.sub(r"\[U\+(\w+)\]", lambda code: chr(int(code[1], 16)), " ".join(printed))
    for line in (f"Agent report: {text}", f"Note: {text}"):
        assert line.replace(" ", "") in whole.replace(" ", "")


def test_a_violation_counts_logged_steps_and_says_when_they_were_drawn(monkeypatch):
    study = field_study(20_000)
    shown = explain(study, opening_view(study))
    wishes = Wishes(("properties",), {"controller": [{"template": "formula", "formula": "V1 < 1"}]})
    above = (study.log.voltages["V1"] >= 1).sum()
    assert f"{above:,} of 19,980 logged steps lie there" in html_report(shown, wishes)
    monkeypatch.setattr("core.report.document.evidence._MOST_PRODUCTS", 0)
    assert "Of 10,000 steps drawn from the log’s 19,980" in html_report(shown, wishes)


def test_the_logs_hash_follows_its_values():
    def digest(study):
        report = body(explain(study, opening_view(study)), "notes")
        return re.search(r"logged values</dt><dd>(\w{64})<", report)[1]

    study = field_study()
    moved = replace(study.log, voltages=study.log.voltages + 1e-9)
    assert digest(study) == digest(replace(study)) != digest(replace(study, log=moved))


def test_a_closed_loop_that_was_asked_for_but_not_run_is_listed_as_not_checked(duel):
    attacker = explain(duel.study, opening_view(duel.study, "attacker"))
    findings = compose([attacker, duel], Wishes(("loop",))).findings
    skipped = [e.agent for e in findings if e.verdict == "not checked" and "Closed loop" in e.text]
    assert skipped == ["attacker", "defender"]
