import os
import signal
import time
from pathlib import Path

import pytest

from core.errors import InputError
from dashboard.jobs.queue import Jobs
from tests import jobs as work


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return found


def ended(jobs, job):
    eventually(lambda: jobs.status(job).ended)
    return jobs.status(job)


def test_any_server_process_can_fetch_a_result(tmp_path):
    job = Jobs(tmp_path).start(work.add, 2, 3)
    other = Jobs(tmp_path)
    assert ended(other, job).live == {"first": 2}
    assert other.result(job) == 5


def test_a_refusal_reaches_the_user(tmp_path):
    jobs = Jobs(tmp_path)
    job = jobs.start(work.refuse)
    assert ended(jobs, job).state == "failed"
    with pytest.raises(InputError, match="The box is empty"):
        jobs.result(job)


def test_a_cancel_stops_the_work_and_lets_the_next_job_run(tmp_path):
    jobs = Jobs(tmp_path, limit=1)
    first = jobs.start(work.spin)
    process = eventually(lambda: jobs.status(first).live)
    second = jobs.start(work.add, 1, 1)
    eventually(lambda: "Waiting" in jobs.status(second).message)
    jobs.cancel(first)
    assert jobs.status(first).state == "cancelled"
    assert ended(jobs, second).state == "done"
    assert eventually(lambda: not Path(f"/proc/{process}").exists())


def test_a_killed_job_has_failed(tmp_path):
    jobs = Jobs(tmp_path)
    job = jobs.start(work.spin)
    os.kill(eventually(lambda: jobs.status(job).live), signal.SIGKILL)
    assert "stopped before it finished" in ended(Jobs(tmp_path), job).message


@pytest.mark.parametrize("job", ["..", "0" * 32, None, "/etc"])
def test_an_id_from_the_browser_names_no_path(tmp_path, job):
    jobs = Jobs(tmp_path / "jobs")
    jobs.cancel(job)
    assert jobs.status(job).state == "failed"
    assert list(tmp_path.iterdir()) == []
