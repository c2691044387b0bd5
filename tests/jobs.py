"""Work for the tests of jobs, in a module that a job's process can import."""

import os
import pickle
import re
import resource
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from core.errors import InputError

# Fixed, so that saving a source file during a test run does not part a server from its workers.
EDITION = "tested"


def add(report, first, second):
    report("Adding", 0.5, {"first": first})
    return first + second


def refuse(report):
    raise InputError("The box is empty.")


def square(report, number):
    report("Squaring", 0.5)
    if number < 0:
        raise InputError(f"{number} is negative.")
    return number**2


def squares(report, numbers):
    return report.each(square, numbers)


def squares_of_rows(report, rows):
    return report.each(squares, rows)


def hog(report):
    """Holds the interpreter's lock for hours, as a compiled kernel may."""
    report("Hogging", live=os.getpid())
    time.sleep(0.4)
    re.match("(a+)+$", "a" * 60 + "b")


def wait_for(report, gate):
    """Notes each try beside the gate, which is the tests' own way to steer a job."""
    append(gate.with_suffix(".tries"), os.getpid())
    report("Waiting", live=os.getpid())
    while not gate.exists():
        time.sleep(0.02)
    return gate.name


def wait_for_all(report, gates):
    return report.each(wait_for, gates)


def die(report):
    os.kill(os.getpid(), signal.SIGKILL)


def zeros(report, count):
    return bytes(count)


def append(path, value):
    with path.open("a") as file:
        print(value, file=file)
    return f"stored {value}"


def die_storing(path, value):
    if not path.exists():
        path.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return append(path, value)


def _after_meeting(folder, work, report, part):
    (folder / Path.cwd().name).touch()
    while len(list(folder.iterdir())) < 2:
        report("Waiting for the other worker")
        time.sleep(0.02)
    return work(report, part)


def on_both_workers(report, folder, work, *arguments):
    """No part runs until two workers each hold one."""
    spread = report.spread
    report.spread = lambda each, *rest: spread(partial(_after_meeting, folder, each), *rest)
    return work(report, *arguments)


def in_turn(work, parts, enough=None):
    """A spread on one machine, whose parts and results are pickled as if they travelled."""
    results = [None] * len(parts)
    for place, part in enumerate(parts):
        result = work(lambda *_: None, pickle.loads(pickle.dumps(part)))
        results[place] = pickle.loads(pickle.dumps(result))
        if enough and enough(results):
            break
    return results


def eventually(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return found


def ended(jobs, job, seconds=40):
    return eventually(lambda: (status := jobs.status(job)).ended and status, seconds)


def is_gone(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


def fill_disk(report):
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, resource.RLIM_INFINITY))
    report("Filling", live=os.getpid())
    return "x" * 9000


def tree_of(report, actor, box, leaves):
    from core.tree.build import build_tree

    return build_tree(actor, box, (), leaves, spread=report.spread)


def briefly(work, report, part):
    from core.learn import train

    train.COMPARISON_DAYS = 1
    return work(report, part)


def sweep_briefly(report, *arguments):
    from dashboard.pages.lab.work import run_sweep

    spread = report.spread
    report.spread = spread and (lambda work, parts: spread(partial(briefly, work), parts))
    return run_sweep(report, *arguments)


def start_and_die(folder, gate, stored):
    """From a server process that is killed once the job runs. Returns the job."""
    command = [sys.executable, "-m", "tests.jobs", folder, gate, stored]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1]) as server:
        return server.stdout.readline().decode().strip()


def _serve_one_job(folder, gate, stored):
    from dashboard.jobs import settings
    from dashboard.jobs.queue import Jobs
    from tests import jobs as work

    settings.edition_on_disk = lambda: EDITION
    job = Jobs(folder).start(work.wait_for, gate, keep=partial(work.append, stored))
    eventually(lambda: Jobs(folder).status(job).live)
    print(job, flush=True)
    die(None)


if __name__ == "__main__":
    _serve_one_job(*map(Path, sys.argv[1:]))
