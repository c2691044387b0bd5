import json
import re
from pathlib import Path

import numpy as np
import pytest

import core
from core.actor.network import Actor, Layer
from core.errors import MissingOptions
from core.proof.properties import forms, properties_from_toml
from core.proof.result import overall
from core.proof.violations import violating_regions, violating_rows

BOX = [(0.8, 1.2)] * 2


def volt_var(sign="injects", mode="setpoint"):
    """The IEEE 1547 curve for 1 Mvar, at the mean voltage."""
    gain = 0.44 / 0.06 * (1 if sign == "injects" else -1)
    hidden = Layer.of([[0.5, 0.5], [-0.5, -0.5]], [-1.02, 0.98], 0.0)
    actor = Actor.of(hidden, Layer.of([[-gain, gain]], 0.0, -0.44, 0.44))
    return core.load_actor(actor, unit="Mvar", sign=sign, mode=mode)


CASES = [
    ("range", {"low": -0.44, "high": 0.44}, {"high": 0.4}),
    ("never_injects", {"above": 0.98}, {"above": 0.97}),
    ("never_injects", {"above": 1.02}, {"voltage": "any"}),
    ("never_absorbs", {"below": 1.02}, {"below": 1.03}),
    ("dead_band", {}, {"high": 1.021}),
    ("zero_crossing", {}, {"low": 0.99}),
    ("slope", {"limit": 3.7}, {"voltage": "together"}),
    ("ieee_1547", {"rated": 1, "distance": 1e-9}, {"rated": 1.01}),
    ("curve", {"points": [[0.92, 0.44], [1.08, -0.44]], "distance": 0.111}, {"distance": 0.109}),
    ("formula", {"formula": "act_0 < 1"}, {"formula": "act_0 < 0.1"}),
]


@pytest.mark.parametrize("sign", ["injects", "absorbs"])
@pytest.mark.parametrize(("name", "met", "change"), CASES)
def test_each_template_is_proven_where_met_and_violated_just_beyond(name, met, change, sign):
    actor, kept = volt_var(sign), {"template": name, **met}
    good, bad = core.check_all(actor, BOX, [kept, kept | change])
    assert (good.verdict, bad.verdict) == ("proven", "violated")
    assert good.margin >= 0 >= bad.margin
    assert (overall([good]), overall([good, bad])) == ("proven", "violated")
    assert actor.predict(bad.counterexample)[0] == pytest.approx(bad.action)


def test_never_rises_follows_the_sign_and_gives_a_pair():
    claim = {"template": "never_rises"}
    assert core.check(volt_var("absorbs"), BOX, claim).verdict == "proven"
    wrong_way = core.load_actor(Actor.of(*volt_var().layers), sign="absorbs", mode="setpoint")
    result = core.check(wrong_way, BOX, claim)
    before, after = wrong_way.predict([result.worst.input, result.worst.next_input])[:, 0]
    assert after < before
    assert result.margin == pytest.approx(-0.22 / 0.06, rel=1e-5)


def test_steps_are_worded_as_steps_and_refuse_claims_about_q():
    actor = volt_var(mode="step")
    sentence = core.check(actor, BOX, {"template": "never_injects"}).sentence
    assert sentence == "The agent never raises Q where every voltage is above 1.02 p.u."
    with pytest.raises(core.InputError, match="about Q itself"):
        core.check(actor, BOX, {"template": "ieee_1547", "rated": 1})
    described = json.loads(json.dumps(forms(actor.signature)))
    assert [form["template"] for form in described if form["refusal"]] == ["ieee_1547", "curve"]


def test_an_unstated_meaning_is_asked_for():
    with pytest.raises(MissingOptions) as refusal:
        core.check(Actor.of(*volt_var().layers), BOX, {"template": "never_injects"})
    assert refusal.value.options == ("sign", "mode")


def test_a_list_survives_its_file(tmp_path):
    properties = [{"template": name, **met} for name, met, _ in CASES]
    core.save_properties(properties, tmp_path / "gate.toml")
    loaded = core.load_properties(tmp_path / "gate.toml")
    assert all(own.items() <= read.items() for own, read in zip(properties, loaded, strict=True))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("template = 'slop'", "choose one of"),
        ("template = 'slope'\nlimt = 3", "no field 'limt'"),
        ("template = 'slope'\nlimit = nan", "give a number"),
        ("template = 'slope'\nlimit = -1", "zero or more"),
        ("template = 'slope'\nlimit = 1,5", "not valid TOML"),
        ("template = 'range'\nlow = 1", "high is missing"),
        ("template = 'range'\nlow = 1\nhigh = 0", "lower one"),
        ("template = 'dead_band'\nvoltage = 'V9'", "choose all, any"),
        ("template = 'curve'\npoints = [[1, 0], [1, 1]]", "must rise"),
        ("formula = 'act_0 < 1'\n[[propery]]", "only tables"),
    ],
)
def test_a_mistake_in_a_list_is_named(text, cause):
    with pytest.raises(core.InputError, match=cause):
        core.check_all(volt_var(), BOX, properties_from_toml(f"[[property]]\n{text}"))


def test_violating_regions_have_their_share():
    actor, triangle = volt_var(), 0.36**2 / 2 / 0.16
    found = violating_regions(actor, BOX, "act_0 <= 0")
    assert found.exact and found.share == pytest.approx(triangle)
    assert (found.tree.leaf_of([[0.9, 0.9], [1.1, 1.1]]) >= 0).tolist() == [True, False]
    assert violating_regions(actor, BOX, "obs_0 < 1.1", "obs_0 >= 1").share == pytest.approx(0.5)
    sampled = violating_regions(core.build_tree(actor, BOX), BOX, "act_0 <= 0")
    assert not sampled.exact and sampled.share == pytest.approx(triangle, abs=0.02)
    steep = violating_regions(actor, BOX, {"template": "slope", "limit": 1})
    assert steep.share == pytest.approx((0.36**2 - 0.24**2) / 0.16)
    assert violating_regions(actor, BOX, "act_0 <= 1").share == 0


def test_log_rows_violate_only_inside_the_domain():
    rows = [[0.95, 0.95], [0.85, 0.85], [1, 1], [0.5, 0.5], [np.nan, 1]]
    assert violating_rows(volt_var(), BOX, "act_0 <= 0", rows).tolist() == [1, 1, 0, 0, 0]
    steep = {"template": "slope", "limit": 1}
    assert violating_rows(volt_var(), BOX, steep, rows).tolist() == [1, 0, 0, 0, 0]
    assert not violating_rows(volt_var(), BOX, steep, rows[3:]).any()


def test_the_manuals_examples_run(monkeypatch):
    root = Path(__file__).parents[2]
    monkeypatch.chdir(root)
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (root / "docs/verify.md").read_text(), re.S))
    names = {}
    exec(blocks["python"], names)
    results = core.check_all(names["actor"], names["box"], properties_from_toml(blocks["toml"]))
    assert overall(results) != "unknown"
