from dataclasses import replace

import pytest

from core.report.explanation import Explanation
from dashboard.app import create_app
from dashboard.catalog import Catalog
from dashboard.exchange import as_json
from dashboard.pages.explain import answer
from tests.report.samples import field_study, zoo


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


def test_an_export_of_a_view_without_a_tree_is_refused_in_plain_text():
    client = create_app(zoo()).server.test_client()
    response = client.get("/export/tree.json?agent=one&box=1.1:0.9")
    assert (response.status_code, response.mimetype) == (400, "text/plain")
    assert client.get("/export/other.txt").status_code == 404
