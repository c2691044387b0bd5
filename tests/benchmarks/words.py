"""The wording that a slider move waits for, and the start of the command line and the server."""

import json
import subprocess
import sys
from statistics import median
from time import perf_counter

from core.report import wording
from core.tree.build import build_tree
from core.tree.model import SPLIT
from core.tree.survey import survey
from core.tree.warmup import warm_up
from tests.dashboard.processes import fetch, running
from tests.nets import random_actor

VOLTLEAF = [sys.executable, "-m", "dashboard"]


def show(what, timed, target, repeats=7):
    print(f"{what:44} {1000 * median(timed() for _ in range(repeats)):8.1f} ms  target {target}")


def on_a_new_tree(actor, work):
    """Each tree is new, as after a drag. The survey is shared with the figures, so not counted."""

    def timed():
        tree = build_tree(actor, [(0.8, 1.2)] * 2)
        survey(tree)
        start = perf_counter()
        work(tree)
        return perf_counter() - start

    return timed


def labels_and_card(tree):
    for node in range(min(tree.node_count, 60)):
        (wording.test_text if tree.kinds[node] == SPLIT else wording.action_text)(tree, node)
    wording.card(tree, int(tree.leaf_nodes[-1]))


def help_text():
    start = perf_counter()
    subprocess.run([*VOLTLEAF, "--help"], capture_output=True, check=True)
    return perf_counter() - start


def first_page():
    start = perf_counter()
    with running([*VOLTLEAF, "--port", "0", "--no-browser", "--json"]) as process:
        assert fetch(json.loads(process.stdout.readline())["port"])[0] == 200
        return perf_counter() - start


def main():
    warm_up()
    for width, targets in (
        (8, ("part of 25 ms",) * 2),
        (256, ("20 ms per 37,000 leaves", "part of 150 ms")),
    ):
        actor = random_actor([2, width, width, 1], output="tanh")
        name = f"{build_tree(actor, [(0.8, 1.2)] * 2).leaf_count:,} leaves"
        show(f"summary, {name}", on_a_new_tree(actor, wording.summary), targets[0])
        show(f"60 labels and a card, {name}", on_a_new_tree(actor, labels_and_card), targets[1])
    show("voltleaf --help", help_text, "300 ms", 3)
    show("start to the first page", first_page, "3,000 ms", 3)


if __name__ == "__main__":
    main()
