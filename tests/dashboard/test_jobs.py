import errno
import os
import resource
import subprocess
import sys
from functools import partial

import pytest
from flask import Flask

from core.errors import InputError
from dashboard.jobs import settings
from dashboard.jobs.folder import FolderBoard
from dashboard.jobs.queue import Jobs
from dashboard.jobs.status import Status
from dashboard.visitor import COOKIE
from tests import jobs as work
from tests.jobs import ended, eventually, is_gone


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path / "jobs")


def test_any_server_process_can_fetch_a_result(tmp_path):
    job = Jobs(tmp_path).start(work.add, 2, 3)
    other = Jobs(tmp_path)
    assert ended(other, job).live == {"first": 2}
    assert other.result(job) == 5


def test_jobs_lie_in_a_private_folder_within_the_stated_one(tmp_path, monkeypatch):
    monkeypatch.setenv("VOLTLEAF_JOB_FOLDER", str(tmp_path))
    job = Jobs().start(work.add, 2, 3)
    assert ended(Jobs(tmp_path / "jobs"), job).state == "done"
    assert (tmp_path / "jobs").stat().st_mode & 0o077 == 0


def test_parts_give_their_results_in_order(jobs):
    job = jobs.start(work.squares_of_rows, [[1, 2], [], [3]])
    ended(jobs, job)
    assert jobs.result(job) == [[1, 4], [], [9]]


def test_a_refusal_reaches_the_user_and_stores_nothing(jobs, tmp_path):
    job = jobs.start(work.refuse, keep=partial(work.append, tmp_path / "stored"))
    assert ended(jobs, job).state == "failed"
    with pytest.raises(InputError, match="The box is empty"):
        jobs.result(job)
    assert not (tmp_path / "stored").exists()


def test_a_cancel_stops_work_that_never_yields_and_lets_the_next_job_run(tmp_path):
    jobs = Jobs(tmp_path, limit=1)
    first = jobs.start(work.hog)
    process = eventually(lambda: jobs.status(first).live)
    second = jobs.start(work.add, 1, 1)
    eventually(lambda: "Waiting" in jobs.status(second).message)
    jobs.cancel(first)
    assert jobs.status(first).state == "cancelled"
    assert ended(jobs, second).state == "done"
    assert eventually(lambda: is_gone(process))
    jobs.cancel(second)
    assert jobs.result(second) == 2


def test_only_the_visitor_who_started_a_job_can_cancel_it(jobs, tmp_path):
    def visiting(digit):
        return Flask(__name__).test_request_context(headers={"Cookie": f"{COOKIE}={digit * 32}"})

    with visiting("a"):
        job = jobs.start(work.wait_for, tmp_path / "gate")
    with visiting("b"):
        jobs.cancel(job)
        assert not (jobs.status(job).ended or jobs.is_mine(job))
    with visiting("a"):
        jobs.cancel(job)
        assert jobs.status(job).state == "cancelled"


def test_a_killed_job_has_failed(jobs):
    assert "stopped before it finished" in ended(jobs, jobs.start(work.die)).message


def test_a_job_outlives_its_server_process_and_stores_its_result_unwatched(jobs, tmp_path):
    gate, stored = tmp_path / "gate", tmp_path / "stored"
    job = work.start_and_die(tmp_path / "jobs", gate, stored)
    gate.touch()
    eventually(stored.exists)
    ended(jobs, job)
    assert (jobs.result(job), stored.read_text()) == ("stored gate", "gate\n")


def test_a_result_that_a_full_disk_refused_can_be_stored_later(jobs, tmp_path):
    (stored := tmp_path / "stored").symlink_to("/dev/full")
    job = jobs.start(work.add, 2, 3, keep=partial(work.append, stored))
    status = ended(jobs, job)
    assert (status.state, status.unstored) == ("failed", True)
    assert "not stored. No space left on device." in status.message
    stored.unlink()
    for _ in range(3):
        jobs.store_again(job)
    ended(jobs, job)
    assert (jobs.result(job), stored.read_text()) == ("stored 5", "5\n")


def test_storing_that_was_cut_off_is_repeated_only_on_request(jobs, tmp_path):
    job = jobs.start(work.add, 2, 3, keep=partial(work.die_storing, tmp_path / "stored"))
    assert ended(jobs, job).unstored
    assert (tmp_path / "stored").read_text() == ""
    jobs.store_again(job)
    ended(jobs, job)
    assert jobs.result(job) == "stored 5"


def test_a_result_is_held_until_the_disk_has_room(jobs):
    job = jobs.start(work.fill_disk, keep=len)
    eventually(lambda: "cannot be put away: File too large" in jobs.status(job).message)
    resource.prlimit(jobs.status(job).live, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    ended(jobs, job)
    assert jobs.result(job) == 9000


def test_a_full_disk_refuses_new_jobs_and_still_takes_a_status(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    board, job, failure = FolderBoard(tmp_path), "a" * 32, Status("failed", "The disk is full.")
    board.open(job)
    monkeypatch.setattr("pathlib.Path.write_bytes", full)
    board.post(job, failure)
    assert Jobs(tmp_path).status(job) == failure
    with pytest.raises(InputError, match="could not start: No space left"):
        Jobs(tmp_path).start(work.add, 1, 1)
    assert [path.name for path in tmp_path.iterdir()] == [job]


@pytest.mark.parametrize("job", ["..", "0" * 32, None, "/etc"])
def test_an_id_from_the_browser_names_no_path(jobs, tmp_path, job):
    jobs.cancel(job)
    jobs.store_again(job)
    assert jobs.status(job).state == "failed"
    assert list(tmp_path.iterdir()) == []


def test_local_jobs_load_neither_celery_nor_redis():
    script = "import sys, dashboard.cli, dashboard.jobs.queue; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"celery", "redis", "kombu"} & set(loaded)


def test_the_edition_follows_the_code_and_not_the_packaging(tmp_path):
    def edition_with(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return settings.edition_on_disk(tmp_path)

    first = edition_with("core/tree/walk.py", "margin = 1")
    assert edition_with("dashboard/assets/job.css", "only in a wheel") == first
    assert edition_with("core/tree/__pycache__/walk.pyc", "compiled") == first
    assert edition_with("core/tree/walk.py", "margin = 2") != first


def test_without_a_stated_secret_each_user_has_a_private_one(tmp_path, monkeypatch):
    monkeypatch.delenv("VOLTLEAF_SECRET", raising=False)
    monkeypatch.delenv("VOLTLEAF_PASSWORD", raising=False)
    found = []
    for user in "aab":
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / user))
        found.append(settings.secret())
    assert found[0] == found[1] != found[2]
    assert (tmp_path / "a/voltleaf/secret").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("VOLTLEAF_PASSWORD", "the team's")
    assert settings.secret() == "the team's"
