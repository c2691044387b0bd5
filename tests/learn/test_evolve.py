import json

import pytest

import core
from core.grid.scenario import load_scenario
from core.grid.simulate import simulate
from core.learn.evolve import Candidate, Search, evolve


def test_the_front_holds_what_nothing_beats():
    scores = [(-1.0, 5), (-2.0, 5), (-0.5, 50), (-0.7, 60), (None, 1), (-3.0, 2), (-1.0, 9)]
    candidates = tuple(Candidate((1,), 0, None, None, *score) for score in scores)
    front = Search("defender", "random", 0, 1, [], candidates).front
    assert [(each.reward, each.rules) for each in front] == [(-3.0, 2), (-1.0, 5), (-0.5, 50)]


def test_a_search_breeds_from_its_front_and_its_scores_repeat(monkeypatch):
    monkeypatch.setattr("core.learn.evolve.TEST_DAYS", 1)
    heard = []
    search = evolve("duel", 3, 2, 2, updates=5, on_generation=heard.append)
    assert [len(each.candidates) for each in heard] == [2, 4]
    assert len({each.widths for each in search.candidates}) == 4
    assert {each.parent for each in search.candidates[2:]} <= {c.widths for c in heard[0].front}
    assert json.loads(json.dumps(search.to_dict())) == search.to_dict()

    best = search.front[-1]
    test = {"periods": [{"attack": "random", "days": 1}]}
    log = simulate(load_scenario("duel").changed(seed=3, test=test), "none", best.actor)
    assert log.traces["defender"].rewards.mean() == pytest.approx(best.reward)
    assert core.build_tree(best.actor, search.box).leaf_count == best.rules


def test_a_scenario_without_a_learner_is_refused():
    idle = {"controller": "none"}
    with pytest.raises(core.InputError, match="Nothing to evolve"):
        evolve(load_scenario("duel").changed(attacker=idle, defender=idle))
