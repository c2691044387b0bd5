import pickle
from urllib.parse import urlencode

import pytest

from core.report.document.subject import Subject
from core.report.explanation import explain
from core.report.view import read_view
from core.tree.build import build_tree
from core.workspace import Workspace
from core.workspace.rules import Repository
from dashboard import downloads
from dashboard.app import create_app
from dashboard.catalog import Catalog
from dashboard.jobs.queue import Jobs
from dashboard.reporting import Choices, gathered
from tests.nets import random_actor
from tests.report.samples import zoo


@pytest.fixture(scope="module")
def client():
    return create_app(zoo()).server.test_client()


@pytest.fixture
def started(monkeypatch):
    """The orders that would have gone to a worker."""
    orders = []
    monkeypatch.setattr(Jobs, "start", lambda _, *order: orders.append(pickle.dumps(order)) or "id")
    return orders


@pytest.mark.parametrize(
    "address",
    [
        "tree.xlsx?agent=wide",
        "report.pdf?agent=wide",
        "report.pdf?agent=partial",
        "report.pdf?study=duel&against=paper",
        "report.pdf?study=duel&sections=loop",
    ],
)
def test_what_is_not_known_to_be_small_is_a_job_that_only_a_post_starts(client, started, address):
    assert "Use the Export menu" in client.get(f"/export/{address}").text
    assert client.post(f"/export/{address}", json="").json == {"job": "id"}
    assert len(started) == 1


def test_a_small_report_is_written_at_once_with_the_choices_in_the_address(client, started):
    response = client.post("/export/report.html?study=duel&both=1&sections=tree", json="For May")
    for part in ("defender and attacker", '<section id="tree">', "For May"):
        assert part in response.text
    assert '<section id="rules">' not in response.text
    assert not started


def test_a_job_carries_its_scenario_as_data_and_the_proofs_that_are_done(tmp_path):
    catalog = Catalog(workspace=tmp_path)
    shown = explain(study := catalog.study("duel"), read_view(study, "", "duel"))
    listed = gathered(catalog, shown, Choices(sections=["properties"]))
    verdicts = {entry.verdict for entry in Subject(shown, listed.wishes).entries}
    commission, known = gathered(catalog, shown, Choices(sections=["loop"])).for_job()
    assert list(commission.scenario) == ["scenario.toml"]
    assert "proven" in verdicts & {result.verdict for result in known.values()}
    assert b"pathlib" not in pickle.dumps((commission, known))


def test_a_large_version_in_the_library_is_written_by_a_job(tmp_path, started, monkeypatch):
    store = Repository(Workspace(tmp_path))
    store.propose("F", build_tree(random_actor((2, 3, 1), 1, "clip"), [(0.8, 1.2)] * 2))
    client = create_app(None, tmp_path).server.test_client()
    address = f"/library/rules/{store.basis('F').id}/1/csv"
    small = client.get(address).data
    monkeypatch.setitem(downloads._MOST_NUMBERS, ".csv", 1)
    assert client.post(address).json == {"job": "id"}
    work, order = pickle.loads(started[0])
    assert work(lambda _: None, order) == ("F-version-1-exact.csv", small)


def test_a_tree_before_the_limit_says_so_inside_the_file(client):
    assert "Before the limit" in client.get("/export/tree.c?agent=tanh&before_limit=1").text


@pytest.mark.parametrize(
    ("query", "notes", "reason"),
    [
        ({"sections": "rule"}, "", "There is no section"),
        ({"both": 1}, "", "two agents"),
        ({"against": "gone"}, "", "There is no study"),
        ({}, "x" * 20_001, "Shorten them"),
    ],
    ids=["section", "both", "against", "notes"],
)
def test_wrong_choices_are_refused_before_any_job(client, started, query, notes, reason):
    response = client.post(f"/export/report.pdf?agent=plain&{urlencode(query)}", json=notes)
    assert (response.status_code, reason in response.text, started) == (400, True, [])
