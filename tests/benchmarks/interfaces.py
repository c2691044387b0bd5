"""Each feature through the Python API and as a whole command, at three sizes.

Run as `python -m tests.benchmarks.interfaces [--seed N] [SIZE...]`. A new seed gives actors that
nothing was tuned to.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import core
from core.actor.writer import save_actor
from core.log.writer import write_log
from core.proof.findings.search import hidden_strategies
from core.report.exports import FORMATS
from core.tree.warmup import warm_up
from tests.nets import random_actor
from tests.report.samples import field_study, on_grid

VOLTLEAF = Path(sys.executable).with_name("voltleaf")
# Layer widths, and rows of the log
SIZES = {
    "small": ((2, 12, 10, 1), 2_688),
    "large": ((2, 200, 160, 1), 52_560),
    "tenfold": ((2, 600, 500, 1), 525_600),
    "four-inputs": ((4, 24, 20, 1), 52_560),
}


def seconds_of(work):
    """The best of up to three runs, as many as fit in two seconds."""
    times = []
    while len(times) < 3 and sum(times) < 2:
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return min(times)


def command_seconds(folder, words):
    def run():
        done = subprocess.run([VOLTLEAF, *words], cwd=folder, capture_output=True, text=True)
        assert done.returncode in (0, 1, 3), done.stderr

    return seconds_of(run)


def features(folder, widths, rows, seed):
    """Per feature, its call in Python and its command; either may be missing."""
    actor, other = (on_grid(random_actor(widths, seed + each)) for each in (0, 1))
    log, box = field_study(rows, buses=4).log, [(0.9, 1.1)] * widths[0]
    save_actor(actor, folder / "a.onnx")
    save_actor(other, folder / "b.onnx")
    write_log(log, folder / "log.csv")
    tree = core.build_tree(actor, box)
    seen = log.voltages.iloc[:, : widths[0]].dropna().clip(0.9, 1.1).to_numpy()
    actions = actor.predict(seen)
    within, limit = round(float(actions.std()), 3), f"act_0 <= {actions.max() + 5:.2f}"
    print(f"{actor.shape}, {tree.leaf_count:,} leaves, {rows:,} rows")
    on = ["a.onnx", "--box", "0.9:1.1"]
    yield "load an actor", lambda: core.load_actor(folder / "a.onnx"), None
    yield "log", lambda: core.load_log(folder / "log.csv"), ["log", "log.csv"]
    yield "actor.predict", lambda: actor.predict(seen), None
    yield "tree.predict", lambda: tree.predict(seen), None
    yield "tree", lambda: core.build_tree(actor, box), ["tree", *on]
    yield "simplify", lambda: core.simplify(tree, within), ["tree", *on, f"--within={within}"]
    yield "check", lambda: core.check(actor, box, limit), ["check", *on, "--require", limit]
    yield "certify", lambda: core.certify(actor, tree), ["certify", *on]
    yield "compare", lambda: core.compare(other, actor, box), ["compare", "b.onnx", *on]
    logged = [*on, "--log", "log.csv"]
    yield "strategies", lambda: hidden_strategies(actor, tree, seen), ["strategies", *logged]
    for suffix in (".json", ".c", ".csv"):
        write = FORMATS[suffix].write
        yield f"export {suffix}", lambda write=write: write(tree), ["tree", *on, "-o", f"t{suffix}"]
    yield "report", None, ["report", *logged, "-o", "report.pdf"]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=41)
    parser.add_argument("sizes", nargs="*", default=list(SIZES))
    asked = parser.parse_args()
    warm_up()
    with TemporaryDirectory() as name:
        folder = Path(name)
        print(f"voltleaf --help: {command_seconds(folder, ['--help']):.2f} s (target 0.3)")
        print("Target for the command `tree` on the small actor: 1.5 s")
        for size in asked.sizes:
            for feature, call, words in features(folder, *SIZES[size], asked.seed):
                python = f"{seconds_of(call):9.4f} s" if call else ""
                command = f"{command_seconds(folder, words):6.2f} s" if words else ""
                print(f"  {feature:14} Python {python:11}   command {command}", flush=True)


if __name__ == "__main__":
    main()
