from dataclasses import replace

import numpy as np
import pytest

import core
from core.actor.writer import save_actor
from core.report.checklist import Checklist
from dashboard.catalog import Catalog
from dashboard.checklists import save_checklist
from dashboard.locations import STUDIES
from tests.nets import random_actor
from tests.proof.test_findings import regulating

BOX = ((0.8, 1.2),) * 2
SAMPLES = np.random.default_rng(0).uniform(0.8, 1.2, (2000, 2))
DEFENDER = STUDIES / "duel" / "defender.onnx"


def test_check_exits_by_its_verdict(voltleaf, actor):
    actions = actor.predict(SAMPLES)
    asked = ("check", "actor.onnx", "--box", "0.8:1.2", "--require")
    assert voltleaf(*asked, f"act_0 <= {actions.max() + 5}").status == 0
    run = voltleaf(*asked, "act_0 <= 99", "--require", f"act_0 <= {actions.mean()}", "--json")
    assert (run.status, run.data["verdict"]) == (1, "violated")
    assert actor.predict(run.data["counterexample"])[0, 0] >= actions.max()
    assert [each["verdict"] for each in run.data["results"]] == ["proven", "violated"]
    mistake = voltleaf(*asked, "act_0 <= V9")
    assert mistake.status == 2 and "at 'V9' (character 10)" in mistake.err
    assert voltleaf("check", "actor.onnx").status == 2


def test_a_check_that_runs_out_of_time_is_unknown(voltleaf, tmp_path):
    wide = random_actor((9, 32, 32, 1))
    save_actor(wide, tmp_path / "wide.onnx")
    high = wide.predict(np.random.default_rng(0).uniform(0.8, 1.2, (2000, 9))).max()
    run = voltleaf("check", "wide.onnx", "--require", f"act_0 <= {high + 2}", "--seconds", 1e-6)
    assert run.status == 3 and "unknown" in run.out


def test_check_reads_property_files_vnnlib_and_trees(voltleaf, actor, tmp_path):
    core.save_properties([{"template": "never_injects"}], tmp_path / "list.toml")
    assert "never raises Q" in voltleaf("check", "duel", "--properties", "list.toml").out
    core.save_properties([{"template": "ieee_1547", "rated": 1}], tmp_path / "list.toml")
    assert "is a step" in voltleaf("check", "duel", "--properties", "list.toml").err
    lines = [f"(declare-const {name} Real)" for name in ("X_0", "X_1", "Y_0")]
    lines += [f"(assert (>= X_{i} 0.8))(assert (<= X_{i} 1.2))" for i in (0, 1)]
    for limit, status, answer in ((99, 0, "unsat"), (-99, 1, "sat")):
        (tmp_path / "p.vnnlib").write_text("\n".join([*lines, f"(assert (>= Y_0 {limit}))"]))
        run = voltleaf("check", "actor.onnx", "--vnnlib", "p.vnnlib", "--json")
        assert (run.status, run.data["vnnlib"]) == (status, answer)
    assert voltleaf("check", "actor.onnx", "--vnnlib", "p.vnnlib", "--box", "0:1").status == 2
    core.save_tree(core.build_tree(actor, BOX), tmp_path / "tree.json")
    assert voltleaf("check", "tree.json", "--require", "act_0 <= 99").status == 0


def test_the_gate_runs_the_saved_list_on_the_agent_or_on_a_new_actor(voltleaf, tmp_path):
    asked = ("gate", "duel", "--workspace", tmp_path / "space")
    assert "No properties are saved" in voltleaf(*asked).err
    saved = Checklist(((0.95, 1.05),) * 2, ("V4 >= V5",), ({"template": "never_injects"},))
    save_checklist(Catalog(None, tmp_path / "space"), "duel", "defender", saved)
    run = voltleaf(*asked, "--json")
    assert (run.status, run.data["agents"]["defender"]["where"]) == (0, ["V4 >= V5"])
    # The same numbers under the opposite sign push the wrong way.
    old = core.load_actor(DEFENDER)
    meaning = replace(old.signature.meaning, sign="absorbs")
    save_actor(
        replace(old, signature=replace(old.signature, meaning=meaning)), tmp_path / "new.onnx"
    )
    run = voltleaf(*asked, "--actor", "new.onnx")
    assert run.status == 1 and "negated" in run.out and "not passed" in run.out
    assert voltleaf(*asked, "--actor", STUDIES / "duel" / "attacker.onnx").status == 2


def test_strategies_puts_a_backdoor_first_and_clears_the_paper_attacker(voltleaf, tmp_path):
    save_actor(regulating(3, np.array([1.12, 1.07]), 3.0), tmp_path / "planted.onnx")
    found = voltleaf("strategies", "planted.onnx", "--box", "0.8:1.2", "--json").data
    assert found["findings"][0]["point"] == pytest.approx([1.12, 1.07], abs=3e-4)
    assert "Hospital reads 0" in found["sensor_failures"][0]["sentence"]
    assert "whole strategy, proven" in voltleaf("strategies", "paper", "--agent", "attacker").out
    outside = voltleaf("strategies", "duel", "--box", "0.97:1.05", "--json").data["outside"]
    actions = core.load_actor(DEFENDER).predict([each["input"] for each in outside])
    assert outside and actions == pytest.approx(np.array([each["action"] for each in outside]))
    assert voltleaf("strategies", "planted.onnx", "--max-leaves", 5).status == 3


def test_certify_holds_only_for_the_actors_own_whole_tree(voltleaf, actor, tmp_path):
    run = voltleaf("certify", "actor.onnx", "--method", "cells", "--json")
    assert (run.status, run.data["actor_hash"]) == (0, actor.digest)
    assert run.data["tolerance"] <= 1e-9
    others = {
        1: core.build_tree(random_actor([2, 6, 6, 1], 1), BOX),
        3: core.build_tree(actor, BOX, max_leaves=2),
    }
    for status, tree in others.items():
        core.save_tree(tree, tmp_path / "tree.json")
        assert voltleaf("certify", "actor.onnx", "--tree", "tree.json").status == status


def test_compare_finds_a_backdoor_and_the_property_that_it_breaks(voltleaf, tmp_path):
    clean, planted = regulating(3), regulating(3, np.array([1.12, 1.07]), 3.0)
    save_actor(clean, tmp_path / "old.onnx")
    save_actor(planted, tmp_path / "new.onnx")
    required = ("--require", "min(V4, V5) > 1.05 implies Q <= 0")
    run = voltleaf("compare", "old.onnx", "new.onnx", *required, "--threshold", 0.1, "--json")
    at = run.data["at"]
    assert at == pytest.approx([1.12, 1.07], abs=3e-4)
    assert run.data["max_difference"] == pytest.approx(
        (planted.predict(at) - clean.predict(at))[0, 0]
    )
    assert 0 < run.data["share_of_domain"]["value"] < 2e-6
    assert (run.status, run.data["properties"][0]["change"]) == (1, "broken")
    assert voltleaf("compare", "new.onnx", "old.onnx", *required).status == 0
    same = voltleaf("compare", "duel", DEFENDER)
    assert "same everywhere" in same.out and "0 of the 2,688 logged steps" in same.out
