"""A tree as flat tables and a loop over them, so that no size or depth is too much to compile."""

from math import isfinite
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from core.report.exports.digits import number_lines
from core.tree.model import ACTION, IN_OPEN_BRANCH, OPEN, OUTSIDE_DOMAIN, SPLIT, Tree

_FIRST_RULE = -3

TEMPLATES = Environment(
    loader=PackageLoader("core.report.exports"),
    autoescape=select_autoescape(["svg.jinja"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def walls(tree: Tree) -> list[tuple[list[float], float, bool]]:
    """The domain's walls without the box: a row, its margin, and whether it is strict."""
    own = (part[: len(tree.domain.walls)] for part in tree.domain.all_walls())
    return list(zip(*(part.tolist() for part in own), strict=True))


def _limits(tree: Tree) -> list[tuple[int, float, float, float]]:
    """Per limit: its output, its value, and the range that `tree.predict` rounds back to it."""
    return [
        (output, limit, min(limit, limit + beyond), max(limit, limit + beyond))
        for output, ends in enumerate(tree.limits.tolist())
        for limit, beyond in zip(ends, (-float(tree.tolerance), float(tree.tolerance)), strict=True)
        if isfinite(limit) and not tree.signature.categories
    ]


def tables(tree: Tree, separator: str) -> dict[str, Any]:
    """A link is a test's row from 0 up, -1 outside, -2 open, and -3 - r for rule r."""
    kinds, splits = tree.kinds, np.flatnonzero(tree.kinds == SPLIT)
    links = np.select(
        [kinds == SPLIT, kinds == ACTION, kinds == OPEN],
        [tree.slots, _FIRST_RULE - tree.slots, IN_OPEN_BRANCH],
        OUTSIDE_DOMAIN,
    )
    no, yes = links[splits + 1].tolist(), links[tree.ends[splits + 1]].tolist()
    squash = zip(map(float, tree.squash.offset), map(float, tree.squash.scale), strict=True)
    return {
        "signature": tree.signature,
        "box": tree.domain.box.tolist(),
        "walls": walls(tree),
        "root": int(links[0]),
        "tests": list(zip(number_lines(tree.tests, separator), no, yes, strict=True)),
        "rules": number_lines(tree.maps.reshape(-1, tree.tests.shape[1]), separator),
        "limits": _limits(tree),
        "squash": list(squash) if tree.squash.kind == "tanh" else [],
    }
