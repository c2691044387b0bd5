import json
import pickle
from urllib.parse import urlencode

import numpy as np
import pytest

from core.proof.properties import forms
from core.report import attempts
from core.report.checklist import field_text, read_field
from core.report.unlogged import surroundings
from dashboard.catalog import Catalog
from dashboard.exchange import as_json
from dashboard.jobs.status import Status
from dashboard.pages import compare, loop, verify
from dashboard.pages.verify import reach
from tests.report.samples import zoo

ZOO = zoo()


class HeldJobs:
    """Jobs that run only when the test says so."""

    def __init__(self):
        self.orders, self.results, self.cancelled = {}, {}, []

    def start(self, work, *arguments):
        self.orders[job := f"job{len(self.orders)}"] = work, arguments
        return job

    def finish(self, job):
        work, arguments = self.orders[job]
        self.results[job] = work(lambda *_: None, *arguments)

    def status(self, job):
        return Status("done" if job in self.results else "running")

    def result(self, job):
        return self.results[job]

    def cancel(self, job):
        self.cancelled.append(job)


@pytest.fixture
def catalog(tmp_path):
    return Catalog(ZOO, tmp_path)


@pytest.fixture
def jobs():
    return HeldJobs()


@pytest.fixture
def ask(catalog, jobs):
    def ask(page, query, *edits):
        question = {"query": query, "edits": list(edits), "stamps": {}}
        reply = page.DESK.answer(catalog, jobs, question)
        return reply | {"text": as_json(reply["parts"]).decode()}

    return ask


def listing(*properties, **fields):
    return urlencode({"properties": json.dumps(properties), **fields})


def worked(catalog, query):
    return verify.DESK.work_out(verify.DESK.read(catalog, query))


@pytest.mark.parametrize("agent", ["one", "three", "tanh", "outputs", "argmax", "ranged"])
def test_both_pages_open_on_an_answer(ask, agent, monkeypatch):
    monkeypatch.setattr(attempts, "BRIEF_SECONDS", 0.15)
    for page, query in ((verify, f"agent={agent}"), (compare, f"agent={agent}&earlier={agent}")):
        reply = ask(page, query)
        assert (reply["failure"], reply["notice"]) == ("", "")
        assert "not checked" not in reply["text"]


def test_an_actor_that_picks_an_action_is_not_called_proven_by_default(ask):
    for page, query in ((verify, "agent=argmax"), (compare, "agent=argmax&earlier=argmax")):
        text = ask(page, query)["text"]
        assert "Nothing was checked" in text
        assert "verdict proven" not in text


def test_a_violation_is_placed_in_the_domain_the_tree_and_the_log(catalog):
    found = worked(catalog, listing({"formula": "V4 < 1 implies dQ > 1"}, study="duel"))
    actor, tree, logged = found.plain.actor, found.plain.tree, found.plain.record.observations

    def broken(points):
        return (points[:, 0] < 1) & (actor.predict(points)[:, 0] <= 1)

    samples = np.random.default_rng(0).uniform(0.95, 1.05, (100_000, 2))
    assert found.breach.share == pytest.approx(broken(samples).mean(), abs=0.005)
    assert set(tree.node_of(samples[broken(samples)])) <= set(found.breach.leaves)
    assert len(found.breach.leaves) < tree.leaf_count
    assert found.breach.places.tolist() == np.flatnonzero(broken(logged)).tolist() != []


def test_a_curve_on_steps_says_what_it_cannot_know(ask):
    form = next(
        e
        for e in forms(Catalog().study("duel").actors["defender"].signature)
        if "IEEE 1547" in e["title"]
    )
    reply = ask(verify, "study=duel", {"do": "add", "value": form["template"]})
    assert "can lower Q and still be injecting" in reply["text"]


def test_an_undecided_check_goes_on_in_a_job_that_other_inputs_cancel(ask, jobs, monkeypatch):
    monkeypatch.setattr(attempts, "BRIEF_SECONDS", 1e-9)
    first = ask(verify, listing({"formula": "act_0 <= 7.25"}, agent="plain"))
    assert "is unknown" in first["text"]
    started = ask(verify, first["query"], first["next"])
    assert "next" not in started
    moved = ask(verify, started["query"], {"do": "low", "index": 0, "value": "0.81"})
    assert jobs.cancelled == ["job0"] and "job0" not in moved["query"]
    jobs.finish("job0")
    for _ in range(2):  # also once other users' results have displaced it
        attempts._SHELVES["small"].cache_clear()
        assert "is proven" in ask(verify, started["query"])["text"]
    assert "is unknown" in ask(verify, f"{moved['query']}&longer=job0-any")["text"]


def test_a_saved_list_opens_with_its_domain_and_a_mistaken_one_is_not_saved(ask, catalog):
    good = listing({"template": "slope"}, study="duel", box="0.9:1,0.9:1", conditions="V4 > V5")
    assert ask(verify, good, {"do": "save"})["notice"] == ""
    for mistake in ({"formula": "V4 <"}, {"template": "slope", "limit": "x"}, {"template": []}):
        assert "Not saved" in ask(verify, listing(mistake, study="duel"), {"do": "save"})["notice"]
    opened = worked(catalog, "study=duel")
    assert (opened.view.box[0], opened.view.conditions) == ((0.9, 1.0), ("V4 > V5",))
    assert [each.requirement["template"] for each in opened.entries] == ["slope"]
    assert len(worked(catalog, "study=duel&agent=attacker").entries) == 4


def test_a_list_saved_for_opened_files_stays_with_that_actor(ask, catalog):
    ask(verify, listing({"formula": "act_0 < 99"}, agent="plain"), {"do": "save"})
    assert verify.DESK.read(catalog, "agent=plain").saved
    other = Catalog(type(ZOO)("Other", {"plain": ZOO.actors["one"]}), catalog.workspace.folder)
    assert verify.DESK.read(other, "agent=plain").saved is None


def test_reach_holds_the_log_and_rules_out_buses_far_apart(catalog):
    reach.work_out(catalog, "duel")
    found = worked(catalog, "study=duel")
    assert reach.known(found.state)["defender"].contains(found.plain.record.observations).all()
    for finding, reached in zip(found.unlogged.strategies.findings, found.reachable, strict=True):
        assert np.ptp(finding.point) > 0.05 and reached != "peak"
        box = np.array(surroundings(found.view, finding))
        assert (box[:, 0] <= finding.point).all() and (finding.point <= box[:, 1]).all()


def test_compare_opens_on_the_last_checkpoint_and_says_when_there_is_none(ask, catalog):
    found = compare.DESK.work_out(compare.DESK.read(catalog, "study=duel"))
    assert compare.model.earlier_version(found.state).key == "defender@2700"
    at, before = found.comparison.at, compare.model.earlier_version(found.state).actor
    change = found.plain.actor.predict(at) - before.predict(at)
    assert found.comparison.max_difference == pytest.approx(abs(change[0, 0]))
    assert "no other actor" in ask(compare, "agent=one")["failure"]
    assert "same task" in ask(compare, "agent=one&earlier=three")["failure"]


def test_a_slow_loop_is_a_job_whose_answer_fits_only_its_question(catalog, jobs, monkeypatch):
    monkeypatch.setattr(loop.question, "_MOST_QUICK_NEURONS", 0)
    asked = loop.Question("hunting", load="median")
    _, job = loop.answer_to(catalog, jobs, asked, "", None)
    jobs.finish(job)
    jobs.results[job] = pickle.loads(pickle.dumps(jobs.results[job]))
    shown, followed = loop.answer_to(catalog, jobs, asked, "", job)
    assert (followed, "The defender hunts" in str(shown)) == (job, True)
    assert "pandapower" in str(loop.answers.chosen_case(jobs.results[job][1], 0, 0))
    other, followed = loop.answer_to(catalog, jobs, loop.Question("duel"), "", job)
    assert (followed != job, "hunts" in str(other)) == (True, False)


@pytest.mark.parametrize("text", ["0.95:1; 1.05:-1", "0.95:1, 1.05:−1", "0,95:1; 1,05:-1;"])
def test_a_curve_is_read_as_operators_type_it(text):
    assert field_text(read_field("points", text)) == "0.95:1; 1.05:-1"
