"""A node's rule: the tests on its path that are needed to describe its region."""

import numpy as np

from core.tree.engine.carve import clip
from core.tree.frame import Walls
from core.tree.model import Tree


def needed_tests(tree: Tree, node: int) -> list[tuple[int, bool]]:
    """`tree.path(node)` without the tests that the remaining ones and the domain imply."""
    path = tree.path(node)
    frame = tree.domain.frame
    rows, margins, _ = Walls.closed(tree.walls(node), tree.domain.reach)
    rows = rows @ frame.lift
    for room in frame.rooms():
        needed = np.ones(len(path), dtype=bool)
        for index in range(len(path)):
            needed[index] = False
            cells = frame.first_cell(room)
            order = np.array([*np.flatnonzero(needed)[::-1], index])
            blur = margins * room.extra_margin
            if cells is None:
                break
            _, high, fits = clip(cells, rows[order], blur[order])
            if not fits:
                break
            needed[index] = high > blur[index]
        else:
            return [step for step, keep in zip(path, needed, strict=True) if keep]
    raise AssertionError("rooms never end")
