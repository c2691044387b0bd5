import pytest

import core
from core.learn import papers


def test_distill_writes_a_student_and_reports_its_true_difference(voltleaf, actor, tmp_path):
    command = ["distill", "actor.onnx", "--box", "0.9:1.1", "--widths", "3,2", "--steps", 10]
    data = voltleaf(*command, "-o", "student.onnx", "--json").data
    student = core.load_actor(tmp_path / "student.onnx")
    assert student.shape == "2-3-2-1"
    replayed = abs(student.predict(data["at"]) - actor.predict(data["at"])).item()
    assert replayed == pytest.approx(data["max_difference"])
    assert "Proven: it is nowhere more" in voltleaf(*command, "--rules", 1, "-o", "one.onnx").out
    assert core.build_tree(core.load_actor(tmp_path / "one.onnx"), data["box"]).leaf_count == 1
    assert "overwrite an input" in voltleaf(*command, "-o", "actor.onnx").err
    assert voltleaf(*command, "--widths", "8x8", "-o", "student.onnx").status == 2


def test_evolve_marks_and_writes_its_front(voltleaf, tmp_path, monkeypatch):
    monkeypatch.setattr("core.learn.evolve.TEST_DAYS", 1)
    budget = ["--generations", 1, "--population", 1, "--updates", 2]
    run = voltleaf("evolve", "duel", *budget, "-o", "front")
    assert "* 2-8-8-1" in run.out
    assert core.load_actor(tmp_path / "front" / "defender-2-8-8-1.onnx").shape == "2-8-8-1"
    assert voltleaf("evolve", "duel", *budget, "-o", "front").status == 2


def test_papers_repeats_each_result(voltleaf, tmp_path):
    data = voltleaf("papers", "--json", "-o", "papers.html").data
    xor, car = data["xor"], data["mountain_car"]
    assert (xor["uncompressed_nodes"], xor["reachable_nodes"], xor["nodes"]) == (7, 5, 3)
    assert xor["truth_table"] == [0, 1, 1, 0]
    assert (car["shape"], car["uncompressed_nodes"]) == ("2-8-8-1", 2**17 - 1)
    assert car["leaves"] <= papers.STUDENT_RULES
    assert car["arrivals"] == car["episodes"]
    assert car["positions"][-1] >= 0.45
    assert data["attacker"][0]["limited"]["formulas"] == [[0, 0, -1.5]]
    assert data["oscillation"]["paper"]["reversals_per_day"] == 0
    assert data["oscillation"]["duel"]["reversals_per_day"] > 24
    assert "The tree drives the car" in (tmp_path / "papers.html").read_text("utf-8")


def test_papers_distills_the_published_teacher(voltleaf, specimens, monkeypatch):
    monkeypatch.setattr(papers, "STUDENT_STEPS", 20)
    monkeypatch.setattr(papers, "EPISODES", 1)
    teacher = specimens / "public/sb3_zoo/sac_MountainCarContinuous.zip"
    assert (
        "2-64-64-1 teacher reaches the goal in 1 of 1"
        in voltleaf("papers", "--teacher", teacher).out
    )
