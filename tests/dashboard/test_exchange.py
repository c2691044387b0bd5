import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import pytest

from core.report import explanation
from core.report.explanation import Explanation
from core.report.exports import FORMATS
from core.report.view import read_view
from dashboard.app import create_app
from dashboard.catalog import Catalog
from dashboard.exchange import as_json
from dashboard.pages.explain import answer
from tests.report.samples import field_study, large_study, zoo


def ask(study, query, *edits, after=None):
    stamps = {} if after is None else {name: p["stamp"] for name, p in after["parts"].items()}
    return answer(Catalog(study), {"query": query, "edits": edits, "stamps": stamps})


@pytest.mark.parametrize("agent", zoo().actors)
def test_every_kind_of_actor_fills_the_page_within_the_size_limit(agent):
    click = {"do": "place", "figure": "map", "coords": [1.01, 0.98]}
    for switch in (False, True):
        reply = ask(zoo(), f"agent={agent}", {"do": "before_limit", "value": switch}, click)
        assert (reply["failure"], reply["notice"]) == ("", "")
        assert "point=" in reply["query"]
        assert len(as_json(reply)) < 1_500_000


@pytest.mark.parametrize(
    "query",
    [
        "box=1:1,0.9:1.1",
        "box=1:1,1:1&point=1,1",
        "box=1:1,0.9:1.1&axes=mean,difference&step=3",
        "box=0.9:1.1,0.9:1.1&conditions=V1 >= V2; V1 <= V2&step=3",
        "box=0.9:1.1,0.9:1.1&conditions=Q1 > 0&span=3:90&axes=V2,V2,nothing&zoom=V2:5:6",
        "box=2:3,2:3&span=1:5",
        "step=305&window=305:305",
    ],
)
def test_flat_and_odd_views_are_drawn(query):
    for edits in ([], [{"do": "node", "path": "n"}], [{"do": "clear"}]):
        reply = ask(field_study(), query, *edits)
        assert reply["failure"] == ""
        assert {"headline", "tree", "map", "card"} <= set(reply["parts"])


def test_a_log_that_fits_no_inputs_is_still_plotted_and_says_so():
    study = replace(field_study(), actors={"car": zoo().actors["ranged"]})
    reply = ask(study, "", {"do": "step", "row": 4})
    assert b"not linked" in as_json(reply["parts"]["headline"])
    assert b"V3" in as_json(reply["parts"]["series lines"])


def test_a_move_sends_only_what_it_changed():
    study = field_study()
    first = ask(study, "")
    moved = ask(study, first["query"], {"do": "low", "index": 0, "value": "0.9"}, after=first)
    assert {"tree", "map", "series marks"} <= set(moved["parts"])
    assert not {"series lines", "sliders"} & set(moved["parts"])
    zoomed = ask(study, first["query"], {"do": "move_window", "scale": 0.25}, after=first)
    assert "series lines" in zoomed["parts"]
    assert not {"tree", "map", "surface", "headline"} & set(zoomed["parts"])


def test_a_fault_is_a_failure_on_the_page_with_no_results(monkeypatch, caplog):
    monkeypatch.setattr(Explanation, "regions", property(lambda shown: 1 / 0))
    reply = ask(zoo(), "")
    assert "failed" in reply["failure"]
    assert "headline" not in reply["parts"]
    assert "ZeroDivisionError" in caplog.text


def test_the_duel_opens_first_unless_files_were_named():
    assert ask(None, "")["query"].startswith("study=duel&agent=defender")
    assert ask(zoo(), "")["query"].startswith("study=opened")
    assert "no study 'gone'" in ask(None, "study=gone")["notice"]


@pytest.mark.parametrize("tab", ["rules", "log", "inputs"])
def test_every_tab_is_drawn_for_every_kind_of_tree(tab):
    cases = [(field_study(), ""), (field_study(), "within=0.2"), (large_study(), "step=3")]
    cases += [(field_study(), "box=2:3,2:3"), (zoo(), "agent=argmax&within=0.05")]
    cases += [(large_study((14, 64, 64, 3), output=kind), "step=3") for kind in ("tanh", "argmax")]
    for study, query in cases:
        reply = ask(study, f"{query}&tabs=tree:{tab},corner:quality")
        assert (reply["failure"], reply["notice"]) == ("", "")


def test_a_drag_shows_the_exact_tree_and_its_release_the_rules():
    held = ask(field_study(), "within=0.2", {"do": "dragging"})
    assert b"Exact" in as_json(held["parts"]["headline"])
    released = ask(field_study(), held["query"], after=held)
    assert b"Approximate, within" in as_json(released["parts"]["headline"])


def test_a_drag_sends_a_coarse_map_and_its_end_all_that_waited():
    study, move = field_study(), {"do": "bounds", "index": 0, "value": [0.9, 1.1]}
    first = ask(study, "")
    held = ask(study, first["query"], move, {"do": "dragging"}, after=first)
    waiting = {"surface", "response", "series marks"}
    assert {"tree", "map"} <= set(held["parts"]) and not waiting & set(held["parts"])
    rested = ask(study, held["query"], after={"parts": first["parts"] | held["parts"]})
    assert {"map", *waiting} <= set(rested["parts"]) and "tree" not in rested["parts"]


def test_a_large_trees_summary_waits_for_the_end_of_a_drag():
    held = ask(zoo(), "agent=wide", {"do": "dragging"})
    assert b"slider rests" in as_json(held["parts"]["headline"])
    rested = ask(zoo(), held["query"], after=held)
    assert b"slider rests" not in as_json(rested["parts"]["headline"])


@pytest.mark.parametrize("slow", ["simplified", "slice_through"])
def test_one_users_slow_answer_does_not_hold_up_anothers(monkeypatch, slow):
    entered, finish, work = Event(), Event(), getattr(explanation, slow)

    def held_once(*arguments):
        if not entered.is_set():
            entered.set()
            finish.wait()
        return work(*arguments)

    monkeypatch.setattr(explanation, slow, held_once)
    with ThreadPoolExecutor(2) as users:
        try:
            users.submit(ask, zoo(), "agent=plain&within=0.2")
            assert entered.wait(60)
            assert users.submit(ask, zoo(), "agent=plain&within=0.3").result(60)["failure"] == ""
        finally:
            finish.set()


def test_keys_stretch_a_time_range_and_zoom_about_the_selection():
    study = field_study()

    def after(query, do, *values):
        edits = [{"do": do, "value": value} for value in values]
        return read_view(study, ask(study, query, *edits)["query"])

    assert after("step=5", "stretch", 1, 1, -1).span == (4, 7)
    assert after("step=0", "stretch", -1).span == (0, 0)
    corner = "box=0.8:1.2,0.8:1.2&point=0.81,1"
    zoom = dict(after(corner, "magnify", 2).zoom)
    assert [*zoom["V1"], *zoom["V2"]] == pytest.approx([0.8, 1.0, 0.9, 1.1])
    assert after(corner, "magnify", 2, 0.5).zoom == ()


def test_a_hundred_inputs_get_a_window_of_sliders_and_one_for_all():
    study = large_study((100, 16, 16, 1))
    edits = {"do": "voltages", "value": [0.95, 1.05]}, {"do": "find", "value": "v7"}
    reply = ask(study, "", *edits, {"do": "voltage_end", "index": 0, "value": "0,96"})
    assert read_view(study, reply["query"]).box == ((0.96, 1.05),) * 100
    assert re.findall(rb"Lowest (V\d+)", as_json(reply["parts"]["sliders"])) == [
        b"V7",
        b"V70",
        b"V71",
    ]
    assert len(as_json(reply)) < 1_500_000


def test_a_log_without_an_actor_is_plotted_and_another_study_can_be_chosen():
    study = replace(field_study(), actors={})
    reply = ask(study, "")
    assert "without an actor" in reply["failure"]
    assert b"V3" in as_json(reply["parts"]["log alone"])
    assert ask(study, "", {"do": "study", "value": "paper"})["failure"] == ""


def test_a_long_build_that_is_gone_gives_way_to_the_pages_own_tree():
    reply = ask(zoo(), f"build={'0' * 32}")
    assert "no longer known" in reply["notice"]
    assert (reply["failure"], "build=" in reply["query"]) == ("", False)


def test_every_format_downloads_and_its_name_says_what_the_tree_is():
    client = create_app(zoo()).server.test_client()
    for suffix in FORMATS:
        response = client.get(f"/export/tree{suffix}?agent=tanh&before_limit=1&within=0.2")
        assert (
            f"tanh-before-limit-approximate-tree{suffix}" in response.headers["Content-Disposition"]
        )
    refused = client.get("/export/tree.xlsx?agent=wide")
    assert (refused.status_code, "voltleaf tree -o" in refused.text) == (400, True)


def test_an_export_of_a_view_without_a_tree_is_refused_in_plain_text():
    client = create_app(zoo()).server.test_client()
    response = client.get("/export/tree.json?agent=one&box=1.1:0.9")
    assert (response.status_code, response.mimetype) == (400, "text/plain")
    assert client.get("/export/other.txt").status_code == 404
