import html
import pickle
import re
import shlex
from pathlib import Path

import pytest

from core.report.explanation import explain
from core.report.view import read_view
from core.workspace.rules import Repository
from dashboard.catalog import Catalog
from dashboard.reporting import Choices, gathered, work

NOTE = '-it\'s "$HOME" `x` <b> 电压\nsecond line'


def content(report):
    """Without its scripts, and without what says when and how it was made."""
    return report.partition("To make this report again")[0]


def command(report):
    text = html.unescape(re.search('<p class="code">(.*?)</p>', report, re.S)[1])
    return shlex.split(text.replace("\\\n", ""))[1:]


def read(name):
    return Path(name).read_text(encoding="utf-8")


def from_page(catalog, query, **choices):
    study = catalog.study("duel")
    shown = explain(study, read_view(study, query, "duel"))
    # As a worker gets it.
    arguments = pickle.loads(pickle.dumps(gathered(catalog, shown, Choices(**choices)).for_job()))
    return work(lambda *told: None, *arguments).decode()


def test_the_printed_command_makes_the_report_again(voltleaf):
    voltleaf("report", "duel", "--write-properties", "list.toml")
    asked = ["--properties", "list.toml", "--require", "V4 > 0.9", f"--note={NOTE}", "--both"]
    shown = ["--within", 0.3, "--view", "step=1344", "--against", "duel", "--sections", "tree"]
    assert voltleaf("report", "duel", *asked, *shown, "-o", "r.html").status == 0
    first = read("r.html")
    Path("r.html").unlink()
    voltleaf(*command(first))
    assert content(read("r.html")) == content(first)
    sections = re.findall(r'<section id="(\w+)"', first)
    assert sections == ["tree", "properties", "comparison", "notes", "provenance"]
    assert NOTE in html.unescape(first)


@pytest.mark.parametrize("query", ["box=0.9:1.1,0.9:1.1&point=1,1", "before_limit=1"])
def test_the_command_makes_the_pages_report_again(voltleaf, tmp_path, query):
    first = from_page(Catalog(workspace=tmp_path), query, notes=NOTE, sections=["tree", "notes"])
    voltleaf(*command(first))
    assert content(read("report.html")) == content(first)


def test_a_mistyped_requirement_is_refused(voltleaf):
    assert voltleaf("report", "duel", "--require", "V44 > 1", "-o", "r.html").status == 2
    assert not Path("r.html").exists()


def test_the_approval_history_says_where_the_approval_applies(voltleaf, tmp_path):
    catalog = Catalog(workspace=tmp_path / "kept")
    study, store = catalog.study("duel"), Repository(catalog.workspace)
    store.propose("Feeder", explain(study, read_view(study, "")).tree, [])
    store.approve("Feeder", 1, "Fine for May")
    first = from_page(catalog, "", sections=["approvals"])
    assert "Fine for May" in first
    assert "Version 1 (exact) is in force" in first
    voltleaf(*(word.replace("WORKSPACE", "kept") for word in command(first)))
    assert content(read("report.html")) == content(first)
    assert "No approval applies" in from_page(catalog, "box=0.9:1,0.9:1", sections=["approvals"])
    assert "Fine for May" not in from_page(catalog, "agent=attacker", sections=["approvals"])
