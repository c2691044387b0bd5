"""Approved rules in the Library, from an agent to a restored version."""

import pytest
from playwright.sync_api import expect

from core.report.exports import FORMATS
from core.tree.storage import tree_from_json
from core.workspace import Workspace
from core.workspace.rules import Repository
from dashboard.pages.library import candidates
from tests.browser.test_library_page import Library
from tests.held_jobs import HeldJobs


def test_rules_are_extracted_approved_overridden_downloaded_and_restored(
    page, serve, tmp_path, monkeypatch
):
    jobs = HeldJobs(monkeypatch)
    monkeypatch.setattr(candidates, "QUICK_SECONDS", 60)
    library = Library(page, serve(workspace=tmp_path))
    page.goto(f"{library.site}/library?item=duel")
    library.press("Extract the rules of defender", "link")
    library.type("Set of rules", "<b>Feeder</b>")
    library.type("V4 (p.u.)", "0,95 to 1.05")
    library.type("V5 (p.u.)", "0.95 to 1.05")
    library.type("Simplify to within", "0,2")
    library.select("Check", "Only those typed")
    library.type("Typed properties", "V4 > 1.03 and V5 > 1.03 implies act_0 <= 0")
    library.press("Extract and check")
    library.says("Version 1 of “<b>Feeder</b>” is a candidate")
    library.says("within 0.2 Mvar of the actor. Properties: 1 proven")
    library.press("Approve")
    library.says("Give a comment")
    library.type("Comment", "First version")
    library.press("Approve")
    library.says("It applies")
    library.select("Does it still apply to", "defender of hunting")
    library.says("The actor is not the one that was approved.")

    library.type("Where", "V4 > 1.04")
    library.type("Then", "raise 0.5 Mvar")
    library.press("Make a new candidate")
    library.says("The largest change from version 1")
    library.says("1 violated")
    expect(library.main.locator("h1")).to_be_focused()
    library.type("Check a property", "V4 > 1.04 implies dQ >= 0.6")
    expect(page.locator("#rules-check")).to_contain_text("Violated")
    library.select("Compare with", "defender of duel")
    expect(page.locator("#rules-versus")).to_contain_text("from defender of duel is 2 Mvar")
    library.type("Comment", "For a trial")
    library.press("Approve")
    library.says("approve it despite that")
    library.select("A property is not proven", "Approve despite that")
    library.press("Approve")
    library.says("Version 2 of “<b>Feeder</b>” is approved")

    links = page.locator(".downloads a")
    expect(links).to_have_count(len(FORMATS))
    files = [page.request.get(library.site + link.get_attribute("href")) for link in links.all()]
    assert all(file.ok for file in files)
    assert tree_from_json(files[0].body()).predict([[1.045, 1.0]]).item() == pytest.approx(0.5)

    library.press("Version 1", "link")
    library.says("no longer in force")
    library.type("Comment", "The trial is over")
    library.press("Restore into force")
    library.says("Version 1 of “<b>Feeder</b>” is approved")
    store = Repository(Workspace(tmp_path))
    assert [each["state"] for each in store.versions("<b>Feeder</b>")] == ["approved", "superseded"]

    library.type("Where", "V4 < 0.96")
    library.type("Then", "raise 1 Mvar")
    monkeypatch.setattr(candidates, "QUICK_RULES", 0)
    library.press("Make a new candidate")
    library.says("This takes longer")
    jobs.release()
    library.says("Version 3 of “<b>Feeder</b>” is a candidate")
    store.restore("<b>Feeder</b>", 2, "From another desk")
    page.reload()
    library.says("The rules in force have changed since its review.")
    monkeypatch.setattr(candidates, "QUICK_RULES", 300)
    library.press("Review again")
    library.says("The largest change from version 2")
    library.type("Comment", "Not needed")
    library.press("Reject")
    library.says("Version 3 is now: rejected")
    library.type("Name", "North")
    library.press("Rename")
    library.says("Version 3 of “North” is rejected")
    states = [each["state"] for each in store.versions("North")]
    assert states == ["superseded", "approved", "rejected"]
