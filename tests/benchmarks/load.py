"""Ten signed-in users drag sliders on the bundled studies, served by the Procfile's web line."""

import gzip
import random
import re
import secrets
import subprocess
from argparse import ArgumentParser
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from urllib.parse import parse_qs

import numpy as np
import orjson

from core.tree.warmup import warm_up
from dashboard.catalog import Catalog, bundled_titles
from tests.dashboard.processes import fetch, free_port, web_line

REPORT_SECONDS, TARGET_MS = 30, 300
# Memory has levelled off if the run's second half adds at most this share.
MOST_GROWTH = 0.05


class User:
    """Asks as assets/gate.js does: one question at a time, with the stamps of what it shows."""

    def __init__(self, port, password, query, seed):
        self.connection = HTTPConnection("127.0.0.1", port, timeout=60)
        self.query, self.stamps, self.random = query, {}, random.Random(seed)
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        response, _ = self.post("/login", f"password={password}", form)
        cookies = [each.partition(";")[0] for each in response.headers.get_all("Set-Cookie")]
        self.headers = {
            "Content-Type": "application/json",
            "Accept-Encoding": "gzip",
            "Cookie": "; ".join(cookies),
            "Origin": f"http://127.0.0.1:{port}",
        }
        self.ask()
        box = parse_qs(self.query)["box"][0].split(",")
        self.box = [[float(end) for end in each.split(":")] for each in box]

    def post(self, path, body, headers):
        self.connection.request("POST", path, body, headers)
        response = self.connection.getresponse()
        return response, response.read()

    def ask(self, *edits):
        question = orjson.dumps({"query": self.query, "edits": edits, "stamps": self.stamps})
        response, body = self.post("/explain/answer", question, self.headers)
        if response.status != 200:
            raise HTTPException(f"status {response.status}")
        answer = orjson.loads(
            gzip.decompress(body) if response.getheader("Content-Encoding") else body
        )
        if problem := answer["failure"] or answer["notice"]:
            raise HTTPException(problem)
        self.query = answer["query"]
        self.stamps |= {name: part["stamp"] for name, part in answer["parts"].items()}

    def move(self):
        """To bounds that nobody has asked for, within a quarter of the opening range's width."""
        index = self.random.randrange(len(self.box))
        low, high = self.box[index]
        ends = [end + (high - low) * self.random.uniform(-0.25, 0.25) for end in (low, high)]
        self.ask({"do": "bounds", "index": index, "value": [round(end, 6) for end in ends]})

    def drag(self, until, pause, times, errors):
        while (start := perf_counter()) < until:
            try:
                self.move()
                times.append(perf_counter() - start)
            except (OSError, HTTPException) as error:
                errors.append(repr(error))
                self.connection.close()
            sleep(pause)


def worker_megabytes(master):
    """The resident memory of each of gunicorn's workers."""
    table = subprocess.check_output(["ps", "-A", "-o", "ppid=,rss="], text=True)
    rows = (map(int, line.split()) for line in table.splitlines())
    return [kilobytes / 1024 for parent, kilobytes in rows if parent == master]


def summary(times, errors, seconds):
    p50, p95, p99 = 1000 * np.percentile(times or [np.nan], [50, 95, 99])
    return (
        f"{errors} errors (target 0); p50 {p50:.0f} ms, p95 {p95:.0f} (target {TARGET_MS}), "
        f"p99 {p99:.0f}; {len(times) / seconds:.1f} answers/s"
    )


def answers_by_worker(log, path):
    return Counter(re.findall(rf'<(\d+)> \S+ "\w+ {path}"', log.read_text()))


def await_workers(server, port, log):
    while server.poll() is None:
        with suppress(ConnectionError):
            fetch(port, "/health")
            if len(answers_by_worker(log, "/health")) == len(worker_megabytes(server.pid)):
                return
        sleep(0.1)
    raise SystemExit("The web line did not start.")


def measure(users, master, seconds, pause):
    times, errors, memory, start = [], [], [], perf_counter()
    with ThreadPoolExecutor(len(users)) as pool:
        drags = [pool.submit(user.drag, start + seconds, pause, times, errors) for user in users]
        for begin in range(0, seconds, REPORT_SECONDS):
            end, answered, failed = min(begin + REPORT_SECONDS, seconds), len(times), len(errors)
            sleep(max(start + end - perf_counter(), 0))
            memory.append(sum(worker_megabytes(master)))
            period = summary(times[answered:], len(errors) - failed, end - begin)
            print(f"{end:4} s  {period}; workers {memory[-1]:.0f} MB", flush=True)
        for drag in drags:
            drag.result()
    print(f"In all  {summary(times, len(errors), perf_counter() - start)}")
    if len(memory) > 1:
        growth = memory[-1] / memory[(len(memory) - 1) // 2] - 1
        print(f"Memory grew by {growth:.1%} in the second half (target {MOST_GROWTH:.0%} at most)")
    for error, count in Counter(errors).items():
        print(f"{count} times: {error}")


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--users", type=int, default=10)
    parser.add_argument("--pause", type=float, default=0, help="seconds between a user's moves")
    asked = parser.parse_args()
    warm_up()
    agents = [(key, agent) for key in bundled_titles() for agent in Catalog().study(key).actors]
    views = islice(cycle(f"study={key}&agent={agent}" for key, agent in agents), asked.users)
    port, password = free_port(), secrets.token_hex()
    with TemporaryDirectory() as folder, (log := Path(folder, "requests.log")).open("w") as lines:
        stated = {"PORT": str(port), "VOLTLEAF_PASSWORD": password, "VOLTLEAF_WORKSPACE": folder}
        with web_line(stated, stdout=lines, stderr=None) as server:
            await_workers(server, port, log)
            with ThreadPoolExecutor(asked.users) as pool:
                users = list(
                    pool.map(lambda v, n: User(port, password, v, n), views, range(asked.users))
                )
            measure(users, server.pid, asked.seconds, asked.pause)
        print("Answers by worker:", *answers_by_worker(log, "/explain/answer").values())


if __name__ == "__main__":
    main()
