"""How long it takes to compare two wide actors.

python -m tests.benchmarks.compare [--width 256]
"""

import argparse
import time

import core
from tests.nets import random_actor

BOX = [(0.8, 1.2)] * 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=256)
    width = parser.parse_args().width
    core.compare(*(random_actor([2, 8, 1], seed) for seed in (0, 1)), BOX).share_changed(0.1)
    for output in ("plain", "clip", "tanh"):
        a, b = (random_actor([2, width, width, 1], seed, output) for seed in (0, 1))
        start = time.perf_counter()
        result = core.compare(a, b, BOX)
        compared = time.perf_counter()
        result.share_changed(0.1)
        print(
            f"two {a.shape} {output}, {result.overlay.tree.leaf_count:,} cells: "
            f"{compared - start:.2f} s{'' if output == 'tanh' else '; target 1 s'}. "
            f"Bound {result.upper_bound - result.max_difference:.1e} above the peak; "
            f"share changed in {time.perf_counter() - compared:.2f} s"
        )


if __name__ == "__main__":
    main()
