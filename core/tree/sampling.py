"""Seeded points spread evenly over a domain, for estimates that are labelled as such."""

import numpy as np

from core.arrays import Floats
from core.tree.engine.carve import middle_of
from core.tree.frame import Frame

_SWEEPS = 12


def sample_frame(frame: Frame, count: int) -> Floats:
    """`count` points of the frame's set, as inputs."""
    rng = np.random.default_rng(0)
    points = rng.uniform(-1, 1, (count, frame.size))
    walls = frame.walls.rows
    if len(walls):
        inside = points[(points @ walls[:, :-1].T + walls[:, -1] <= 0).all(axis=1)]
        points = inside if len(inside) > count // 4 else _hit_and_run(frame, count // 4, rng)
    return frame.to_inputs(points)


def _hit_and_run(frame: Frame, count: int, rng: np.random.Generator) -> Floats:
    """For thin sets. Half the moves follow the line between two other points, and so its shape."""
    cube = np.vstack([np.eye(frame.size), -np.eye(frame.size)])
    normals = np.vstack([frame.walls.rows[:, :-1], cube]).T
    limits = np.concatenate([-frame.walls.rows[:, -1], np.ones(len(cube))])
    start = np.empty(frame.size)
    middle_of(next(filter(None, map(frame.first_cell, frame.rooms()))), start)
    points = np.tile(start, (count, 1))
    for move in range(_SWEEPS * min(frame.size, 16)):
        directions = rng.normal(size=points.shape)
        if move % 2:
            directions = directions * 1e-12 + rng.permutation(points) - rng.permutation(points)
        speeds = (directions @ normals) / np.maximum(limits - points @ normals, 1e-300)
        along = rng.uniform(1 / speeds.min(axis=1), 1 / speeds.max(axis=1))
        points += along[:, None] * directions
    return points
