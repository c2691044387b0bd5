"""VNN-LIB verdicts and times, beside Marabou's on the same instances.

python -m tests.benchmarks.check [--suite rl_benchmarks|acasxu] [--every 1] [--no-marabou]
"""

import argparse
import csv
import time
from collections import Counter

from core.actor.load import load_actor
from core.proof.vnnlib import check_vnnlib
from tests.conftest import SPECIMENS

VERDICTS = {"unsat": "proven", "sat": "violated"}


def instances(folder):
    with (folder / "verdicts.csv").open() as file:
        return [
            (folder / row["network"], folder / "vnnlib" / row["property"], VERDICTS[row["verdict"]])
            for row in csv.DictReader(file)
        ]


def voltleaf(network, spec, seconds):
    return check_vnnlib(load_actor(network), spec, seconds).verdict


def marabou(network, spec, seconds):
    from maraboupy import Marabou

    options = Marabou.createOptions(verbosity=0, timeoutInSeconds=int(seconds))
    net = Marabou.read_onnx(str(network))
    answer = net.solve(propertyFilename=str(spec), options=options, verbose=False)[0]
    return VERDICTS.get(answer, "unknown")


def run(tool, chosen, seconds):
    counts, total = Counter(right=0, unknown=0, wrong=0), 0.0
    for network, spec, expected in chosen:
        start = time.perf_counter()
        verdict = tool(network, spec, seconds)
        took = time.perf_counter() - start
        total += took
        counts[
            "right" if verdict == expected else "unknown" if verdict == "unknown" else "wrong"
        ] += 1
        if verdict != expected or took > 1:
            print(f"  {network.stem} {spec.stem}: {verdict} ({expected} expected), {took:.1f} s")
    print(f"{tool.__name__}: {dict(counts)} in {total:.1f} s")
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", default="rl_benchmarks", choices=["rl_benchmarks", "acasxu"])
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--no-marabou", action="store_true")
    options = parser.parse_args()
    chosen = instances(SPECIMENS / "public" / options.suite)[:: options.every]
    ours = run(voltleaf, chosen, options.seconds)
    print("target: none wrong" + ", none unknown" * (options.suite == "rl_benchmarks"))
    if options.suite == "rl_benchmarks" and not options.no_marabou:
        theirs = run(marabou, chosen, options.seconds)
        print(f"share of Marabou's time: {ours / theirs:.3f} (target: at most 0.5)")


if __name__ == "__main__":
    main()
