"""How long a certificate takes.

python -m tests.benchmarks.certificate [--quick]
"""

import argparse
import time

import core
from tests.nets import random_actor

# Widths, the kind of output, and the target in seconds.
CASES = [
    ([2, 8, 8, 1], "clip", None),
    ([2, 64, 64, 1], "plain", 5),
    ([2, 256, 256, 1], "plain", 120),
    ([2, 256, 256, 1], "clip", 120),
    ([2, 256, 256, 1], "tanh", 120),
    ([3, 32, 32, 1], "plain", None),
    ([4, 16, 16, 1], "plain", None),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the two smallest actors")
    for widths, output, target in CASES[: 2 if parser.parse_args().quick else None]:
        actor = random_actor(widths, output=output)
        tree = core.build_tree(actor, [(0.8, 1.2)] * widths[0])
        start = time.perf_counter()
        certificate = core.certify(actor, tree)
        took = time.perf_counter() - start
        print(
            f"{actor.shape} {output}, {tree.leaf_count:,} leaves: {certificate.verdict} within "
            f"{certificate.tolerance} by {certificate.method} in {took:.2f} s"
            + (f"; target {target} s" if target else "")
        )


if __name__ == "__main__":
    main()
