"""Fewer points that draw the same picture, with every extreme kept."""

import numpy as np

from core.arrays import Floats, Ints


def extremes_per_column(values: Floats, columns: int) -> Ints:
    """The places of the lowest and highest value in each of `columns` stretches, ascending.

    A stretch with only gaps keeps one of them, so that the line breaks there.
    """
    if len(values) <= 2 * columns:
        return np.arange(len(values))
    size = -(-len(values) // columns)
    stretches = np.append(values, np.full(-len(values) % size, np.nan)).reshape(-1, size)
    missing, starts = np.isnan(stretches), np.arange(len(stretches)) * size
    lowest = np.where(missing, np.inf, stretches).argmin(axis=1)
    highest = np.where(missing, -np.inf, stretches).argmax(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], starts + lowest, starts + highest]))


def spread_points(points: Floats, most: int) -> Ints:
    """The places of about `most` points: one from each occupied cell of a grid over the first
    two columns, so that a lone point stays, and the extremes of every column."""
    if len(points) <= most:
        return np.arange(len(points))
    columns = np.ascontiguousarray(points.T)
    across, up = ((each - each.min()) / (np.ptp(each) or 1.0) for each in columns[:2])
    kept, size = np.arange(len(points)), 256
    while len(kept) > most:
        cells = np.full((size + 1, size + 1), -1)
        cells[(across[kept] * size).astype(int), (up[kept] * size).astype(int)] = kept
        kept, size = cells[cells >= 0], size * 2 // 3
    return np.unique(np.concatenate([kept, columns.argmin(axis=1), columns.argmax(axis=1)]))
