"""How many rules `core.simplify` needs, and how long it takes, for actors clipped to ±1.5."""

from time import perf_counter

import core
from tests.conftest import SPECIMENS
from tests.nets import random_actor

MOST_RULES = {0.15: 14, 0.06: 35}


def actors():
    for path in sorted(SPECIMENS.glob("nets/v[234]_*.onnx")):
        yield path.stem, core.load_actor(path, squash="clip", action_range=[(-1.5, 1.5)])
    for output in ("clip", "tanh"):
        yield f"seeded, {output}", random_actor((2, 256, 256, 1), 42, output, limit=1.5)


def main():
    core.simplify(core.build_tree(random_actor((2, 8, 8, 1), output="tanh"), [(0, 2)] * 2), 0.5)
    for name, actor in actors():
        tree = core.build_tree(actor, [(0.8, 1.2)] * actor.input_count)
        for tolerance, most in MOST_RULES.items():
            started = perf_counter()
            rules = core.simplify(tree, tolerance).leaf_count
            seconds = perf_counter() - started
            target = f"(target {most} rules, 2 s)" if name.startswith("v2") else ""
            print(
                f"{name:14}{tree.leaf_count:8,} leaves, within {tolerance}:{rules:4} rules"
                f"{seconds:6.2f} s {target}"
            )


if __name__ == "__main__":
    main()
