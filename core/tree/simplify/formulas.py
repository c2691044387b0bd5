"""The plainest rounded formula that is proven to stay within the tolerance on one region."""

from collections.abc import Iterator
from math import ceil, floor, log10

import numpy as np

from core.arrays import Floats
from core.tree.model import Tree
from core.tree.simplify.draft import Rule
from core.tree.simplify.natural import around_one, quantities
from core.tree.simplify.overlay import SLACK, Overlay
from core.tree.simplify.patches import minimax

# Fits keep these shares of the tolerance, and of it from the limits, free for rounding.
FIT_LEVEL, LIMIT_GAP = 0.99, 0.005
_MORE_DIGITS = 6
_TANH_ROUNDS = 8


class Formulas:
    def __init__(self, tree: Tree, tolerance: float) -> None:
        self.tolerance, self.level = tolerance, FIT_LEVEL * tolerance
        self.frame, self.size, self.reach = (
            tree.domain.frame,
            tree.domain.dimension,
            tree.domain.reach,
        )
        self.limits, self.centre = (
            tree.limits,
            around_one(tree.signature, tree.domain.box).astype(float),
        )
        gaps = LIMIT_GAP * np.minimum(tolerance, np.ptp(tree.limits, axis=1, keepdims=True))
        self.inner_limits = np.ascontiguousarray(tree.limits + gaps * (1, -1))
        self.quantities = quantities(tree)

    def local(self, points: Floats) -> Floats:
        return (points - self.frame.origin) @ self.frame.inverse[: self.size].T

    def rule(self, overlay: Overlay, patch: Floats) -> Rule | Floats:
        """The region's rule or, if there is none, points that show why."""
        parts = []
        for output in range(len(self.limits)):
            part = self._shifted(overlay, output, np.zeros(len(self.centre)), 0)
            if part is None:
                slopes, evidence = self._best_slopes(overlay, output)
                if slopes is not None:
                    part = self._sloped(overlay, output, slopes, patch)
                if part is None:
                    return evidence
            parts.append(part)
        worst = max(parts, key=lambda part: part.error)
        # A point on the border may belong to the next rule.
        peak = worst.peak + 1e-9 * (overlay.inside - worst.peak)
        return Rule(np.array([part.formula for part in parts]), worst.error, peak)

    def _best_slopes(self, overlay: Overlay, output: int) -> tuple[Floats | None, Floats]:
        rows = np.column_stack([self.local(overlay.points), overlay.actions[:, output]])
        corners, turns = len(rows), np.empty((0, len(self.centre)))
        for _ in range(_TANH_ROUNDS):
            error, local, deciding = minimax(
                rows, self.size, self.size, self.inner_limits[output], self.level
            )
            slopes = local @ self.frame.inverse[: self.size]
            if error > self.level or not overlay.scales[output]:
                break
            low, high, places = overlay.residual(output, slopes)
            if high - low <= 2 * error + 1e-3 * self.level:
                break
            turns = np.vstack([turns, places])
            actions = np.array([low, high]) + places @ slopes
            rows = np.vstack([rows, np.column_stack([self.local(places), actions])])
        evidence = np.vstack([overlay.around(np.unique(deciding[deciding < corners])), turns])
        return (slopes if error <= self.level else None), evidence

    def _sloped(self, overlay: Overlay, output: int, best: Floats, patch: Floats) -> Rule | None:
        points = patch[:, : self.size] @ self.frame.lift[:-1, : self.size].T
        widths = np.maximum(np.ptp(points, axis=0), 1e-300)
        coarsest = np.ceil(np.log10(widths / (4 * self.tolerance))).clip(-100, 100).astype(int)
        alone = self._one_quantity(points, patch[:, self.size + output], output)
        for slopes, digits in [*((each, 2) for each in alone), (best, _MORE_DIGITS)]:
            places = coarsest if slopes is best else coarsest[slopes != 0].max(initial=-100)
            for rounded, decimals in _roundings(slopes, places, digits):
                if rule := self._shifted(overlay, output, rounded, decimals):
                    return rule
        return None

    def _one_quantity(self, points: Floats, actions: Floats, output: int) -> list[Floats]:
        """The slopes along the one quantity that is enough on these points, if there is one."""
        least, found = self.level, []
        for weights in self.quantities if self.size > 1 else ():
            rows = np.column_stack([points @ weights, actions])
            error, slope, _ = minimax(rows, 1, 1, self.inner_limits[output], self.level)
            if error < least:
                least, found = error, [slope * weights]
        return found

    def _shifted(self, overlay: Overlay, output: int, slopes: Floats, decimals: int) -> Rule | None:
        """These slopes with a round value at 1.0 p.u., if one keeps the tolerance and limits."""
        low, high, places = overlay.residual(output, slopes)
        own_rounding = 2 * SLACK * float(np.abs(slopes) @ self.reach[:-1])
        rounding = overlay.rounding + own_rounding
        room = self.tolerance - 2 * rounding
        if high - low > 2 * room:
            return None
        heights, (lowest, highest) = overlay.points @ slopes, self.limits[output]
        least = max(high - room, lowest - heights.min() + own_rounding)
        most = min(low + room, highest - heights.max() - own_rounding)
        if least > most:
            return None
        at_centre, near = float(slopes @ self.centre), 0.1 * self.tolerance
        first = ceil(log10(2 / self.tolerance))
        if np.isfinite(highest - lowest):
            first = max(first, ceil(log10(20 / (highest - lowest))))
        telling = [] if slopes.any() else [0.0, lowest, highest]
        choices = [each for each in telling if low - near <= each <= high + near]
        middle = min(max((low + high) / 2, least), most) + at_centre
        choices += [
            round(value - at_centre, max(digits, decimals))
            for value, digits in _near(middle, range(first, first + _MORE_DIGITS))
        ]
        for constant in choices:
            if least <= constant <= most:
                error = max(high - constant, constant - low) + rounding
                peak = places[int(high - constant > constant - low)]
                return Rule(np.append(slopes, constant) + 0.0, float(error), peak)
        return None


def _roundings(slopes: Floats, places: Floats, digits: int) -> Iterator[tuple[Floats, int]]:
    """Ever finer roundings. Those towards zero help a formula to stay within the limits."""
    for more in range(digits):
        decimals = np.broadcast_to(places + more, slopes.shape)
        for method in (np.rint, np.trunc):
            whole = method(slopes * 10.0**decimals)
            rounded = [float(f"{a:.0f}e{-b}") for a, b in zip(whole, decimals, strict=True)]
            yield np.array(rounded), int(decimals.max())


def _near(value: float, decimals: range) -> Iterator[tuple[float, int]]:
    """The round numbers on both sides of a value: the shorter first, and then the closer."""
    for digits in decimals:
        scaled = value * 10.0**digits
        for whole in sorted((floor(scaled), ceil(scaled)), key=lambda each: abs(each - scaled)):
            yield float(f"{whole}e{-digits}"), digits
