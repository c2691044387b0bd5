"""Jobs on Celery, with a real Redis server and two real workers that each run one at a time."""

import os
import pickle
import shutil
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from core.errors import InputError
from core.grid.files import packed
from core.grid.scenario import load_scenario
from core.report.attempts import Check, at_length
from core.report.trees import Order
from core.tree.build import build_tree
from dashboard import long_build
from dashboard.cli import main
from dashboard.jobs import attending, settings
from dashboard.jobs.queue import Jobs
from dashboard.jobs.redis_board import connected
from dashboard.pages.lab.work import run_seed
from tests import jobs as work
from tests.cluster import PASSWORD, Cluster
from tests.jobs import ended, eventually, is_gone
from tests.nets import random_actor

pytestmark = [
    pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed"),
    pytest.mark.xdist_group("workers"),
]
WORKERS = ("north", "south")


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()
    assert "cret" not in cluster.logs()  # of the password, however it is encoded


@pytest.fixture
def cluster(shared_cluster, monkeypatch):
    for name, value in shared_cluster.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(settings, "edition", lambda: work.EDITION)
    return shared_cluster


@pytest.fixture
def jobs(cluster, tmp_path):
    for name in set(WORKERS) - cluster.workers.keys():
        cluster.start_worker(name)
    eventually(lambda: cluster.client.keys("*:workers"))
    return Jobs(tmp_path / "jobs")


def result_of(jobs, *order, **options):
    job = jobs.start(*order, **options)
    ended(jobs, job, 240)  # the first may wait for the engine to compile
    return jobs.result(job)


def shared_result(jobs, tmp_path, *order):
    (met := tmp_path / "met").mkdir()
    result = result_of(jobs, work.on_both_workers, met, *order)
    assert {path.name for path in met.iterdir()} == set(WORKERS)
    return result


def running(jobs, gate, **options):
    job = jobs.start(work.wait_for, gate, **options)
    return job, eventually(lambda: jobs.status(job).live)


def says(jobs, job, words):
    return eventually(lambda: words in jobs.status(job).message)


def tries(gate):
    path = gate.with_suffix(".tries")
    return path.read_text().split() if path.exists() else []


@pytest.mark.parametrize(("widths", "complete"), [((3, 32, 32, 1), True), ((4, 32, 32, 1), False)])
def test_a_tree_from_two_workers_is_the_local_one(jobs, tmp_path, widths, complete):
    actor, box = random_actor(widths), ((0.8, 1.2),) * widths[0]
    order = Order(actor.digest, actor.signature, box, (), actor)
    leaves = long_build.budget(order) if complete else 900
    if complete:
        tree = shared_result(jobs, tmp_path, long_build.work, order)[1].tree
    else:
        tree = shared_result(jobs, tmp_path, work.tree_of, actor, box, leaves)
    assert tree.complete == complete
    for shared, local in zip(tree.nodes, build_tree(actor, box, (), leaves).nodes, strict=True):
        np.testing.assert_array_equal(shared, local)


def test_proofs_from_two_workers_are_the_local_ones(jobs, tmp_path):
    actor, box = random_actor((2, 8, 8, 1)), ((0.8, 1.2),) * 2
    top = 9 - Check(actor, box, (), {"formula": "act_0 <= 9"}).run(False, None).margin
    formulas = [f"act_0 <= {top + 1e-5:.9f}", f"act_0 <= {top - 1e-5:.9f}"]
    attempts = [Check(actor, box, (), {"formula": each}) for each in formulas]
    local = at_length(lambda *_: None, attempts)
    shared = shared_result(jobs, tmp_path, at_length, attempts[:1])
    assert [each.verdict for each in shared.values()] == ["proven"]
    shared = result_of(jobs, at_length, attempts)
    assert [each.verdict for each in local.values()] == ["proven", "violated"]
    for key, result in local.items():
        assert shared[key].verdict == result.verdict
        assert shared[key].margin == pytest.approx(result.margin, abs=2e-6)
    assert actor.predict([shared[key].counterexample])[0, 0] > top - 1e-5


def test_a_sweep_from_two_workers_is_the_local_one(jobs, tmp_path, monkeypatch):
    monkeypatch.setattr("core.learn.train.COMPARISON_DAYS", 1)
    brief = {"training": {"updates": 4, "checkpoints": 1}, "test": {"periods": [{"days": 1}]}}
    inputs = packed(load_scenario("duel").changed(**brief))
    (met := tmp_path / "met").mkdir()
    job = jobs.start(work.on_both_workers, met, work.sweep_briefly, inputs, [7, 8])
    local = run_seed(lambda *_: None, (inputs, 8))
    ended(jobs, job, 240)
    assert {path.name for path in met.iterdir()} == set(WORKERS)
    other, shared = jobs.result(job)
    assert (other.row["seed"], shared.row) == (7, local.row)
    digests = [each.study.actors["defender"].digest for each in (other, shared, local)]
    assert digests[0] != digests[1] == digests[2]
    assert shared.study.log.voltages.equals(local.study.log.voltages)


def test_one_free_worker_is_enough_for_parts_of_parts_and_a_cancel_frees_the_other(jobs):
    hog = jobs.start(work.hog)
    process = eventually(lambda: jobs.status(hog).live)
    assert result_of(jobs, work.squares_of_rows, [[1, 2], [3, 4]]) == [[1, 4], [9, 16]]
    jobs.cancel(hog)
    assert eventually(lambda: is_gone(process))


def test_a_cancel_ends_the_parts_and_frees_redis(cluster, jobs, tmp_path):
    gates = [tmp_path / name for name in "abc"]
    job = jobs.start(work.wait_for_all, gates)
    eventually(lambda: sum(map(len, map(tries, gates))) == 2)
    jobs.cancel(job)
    processes = [process for gate in gates for process in tries(gate)]
    assert eventually(lambda: all(map(is_gone, processes)))
    assert not connected().has(job, "order")


def test_a_failed_part_fails_the_job_with_its_reason(jobs):
    with pytest.raises(InputError, match="-2 is negative"):
        result_of(jobs, work.squares, [1, -2, 3])


def test_a_job_whose_process_keeps_dying_fails(jobs):
    with pytest.raises(InputError, match="stopped on this job 3 times"):
        result_of(jobs, work.die)


def test_a_job_is_stored_once_after_the_server_was_killed(jobs, tmp_path):
    gate, stored = tmp_path / "gate", tmp_path / "stored"
    job = work.start_and_die(tmp_path / "jobs", gate, stored)
    gate.touch()
    eventually(lambda: connected().status(job).state == "done")
    jobs.resume()
    eventually(stored.exists)
    ended(jobs, job)
    assert (jobs.result(job), stored.read_text(), len(tries(gate))) == ("stored gate", "gate\n", 1)


def test_what_another_writes_into_redis_is_never_unpickled(cluster, jobs, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    job, _ = running(jobs, tmp_path / "gate")
    (key,) = cluster.client.keys(f"*:job:{job}")
    board, forged = connected(), "f" * 32
    for trap in (bytes(32) + pickle.dumps(Trap()), cluster.client.hget(key, f"{job}/order")):
        cluster.client.hset(key, f"{job}.{forged}/order", trap)
        board.drop(f"{job}.{forged}", "taken", "status", "exited")
        board.send_ticket(f"{job}.{forged}", 0)
        eventually(lambda: board.has(f"{job}.{forged}", "exited"))
        assert "altered in Redis" in board.status(f"{job}.{forged}").message
    assert not (tmp_path / "sprung").exists()
    jobs.cancel(job)


def test_a_result_waits_for_room_in_redis(cluster, jobs):
    cluster.client.config_set("maxmemory", cluster.client.info()["used_memory"] + 1_000_000)
    try:
        job = jobs.start(work.zeros, 4_000_000)
        says(jobs, job, "Redis is out of memory")
    finally:
        cluster.client.config_set("maxmemory", 0)
    ended(jobs, job)
    assert len(jobs.result(job)) == 4_000_000


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("edition", lambda url: "newer", "The workers run other code"),
        ("secret", lambda url: "another", "The workers have another secret"),
        ("redis_url", lambda url: url[:-1] + "2", "No worker is running"),
        ("redis_url", lambda url: url.replace("cret", "cretly"), "Redis refuses the password"),
        ("redis_url", lambda url: f"{url}?se_cret=1", "REDIS_URL is not an address"),
    ],
)
def test_a_job_that_no_worker_can_take_fails_with_the_reason(
    cluster, jobs, monkeypatch, caplog, name, change, reason
):
    monkeypatch.setattr(attending, "PATIENCE", 0.0)
    monkeypatch.setattr(settings, name, partial(change, cluster.environment["REDIS_URL"]))
    status = ended(jobs, jobs.start(work.add, 1, 2))
    assert (status.state, status.message[: len(reason)]) == ("failed", reason)
    assert "cret" not in (status.message + caplog.text).replace("secret", "")


def test_the_servers_log_says_unasked_that_the_secrets_differ(jobs, monkeypatch, caplog):
    monkeypatch.setattr("dashboard.jobs.queue._PATROL_SECONDS", 0.05)
    with monkeypatch.context() as patch:
        patch.setenv("VOLTLEAF_SECRET", "another")
        jobs.resume()
        eventually(lambda: "the same VOLTLEAF_SECRET" in caplog.text)
    eventually(lambda: "Jobs can run" in caplog.text)


def test_a_worker_without_redis_says_what_to_set(cluster, monkeypatch, capsys):
    monkeypatch.setenv("REDIS_URL", f"redis://:wrong-{PASSWORD[:2]}@127.0.0.1:{cluster.port}")
    assert main(["worker"]) == 2
    monkeypatch.delenv("REDIS_URL")
    assert main(["worker"]) == 2
    refused, unset = capsys.readouterr().err.splitlines()
    assert ("refuses the password" in refused, "wrong" in refused) == (True, False)
    assert "REDIS_URL is not set" in unset


def test_work_that_ends_while_redis_is_down_is_stored_after_its_restart(cluster, jobs, tmp_path):
    gate, stored = tmp_path / "gate", tmp_path / "stored"
    job, _ = running(jobs, gate, keep=partial(work.append, stored))
    cluster.stop_redis()
    try:
        gate.touch()
        says(jobs, job, "Redis does not answer")
        later = jobs.start(work.add, 1, 2)
    finally:
        cluster.start_redis()
    assert [ended(jobs, each).state for each in (job, later)] == ["done", "done"]
    assert (stored.read_text(), len(tries(gate))) == ("gate\n", 1)


def test_killed_workers_are_replaced_and_finished_parts_are_not_repeated(cluster, jobs, tmp_path):
    done, first, second = gates = [tmp_path / name for name in "abc"]
    done.touch()
    job = jobs.start(work.wait_for_all, gates)
    eventually(lambda: tries(first) and tries(second))
    processes = tries(first) + tries(second)
    # One worker dies whole, and the other loses the process of its pool.
    places = {Path(f"/proc/{each}/cwd").resolve().name: each for each in processes}
    pool = Path(f"/proc/{places['south']}/stat").read_text().rpartition(") ")[2].split()[1]
    cluster.kill_worker("north")
    os.kill(int(pool), signal.SIGKILL)
    eventually(lambda: all(map(is_gone, processes)))
    first.touch()
    second.touch()
    assert "done" in ended(jobs, job).state
    assert jobs.result(job) == ["a", "b", "c"]
    assert [len(tries(gate)) for gate in gates] == [1, 2, 2]
