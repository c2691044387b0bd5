"""Lines and planes through the input space: some axes vary, and the other coordinates are held."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from core.actor.network import Actor
from core.actor.signature import Input, Range
from core.arrays import Floats
from core.caching import cached_property
from core.errors import InputError
from core.report import wording
from core.report.ranges import takes_voltages
from core.report.record import Record
from core.tree.model import Tree
from core.tree.regions import Plane
from core.tree.slices import principal_plane

MEAN, DIFFERENCE = "mean", "difference"
PRINCIPAL = ("pc1", "pc2")
# Past this many, held coordinates are not set one by one, but follow the selected point.
MOST_HELD = 4
# A slice's points come out of a matrix inverse, so one on the box's side may miss it by this share.
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Axis:
    """The coordinate `weights` · inputs + `offset`. `label` is short; `title` has the unit too."""

    name: str
    label: str
    title: str
    unit: str
    weights: Floats
    offset: float = 0.0

    @property
    def brief(self) -> str:
        """The shortest title that has the unit."""
        name = self.label if self.name in (MEAN, DIFFERENCE, *PRINCIPAL) else self.name
        return f"{name} ({self.unit})" if self.unit else name

    def at(self, point: Floats) -> float:
        """The point's coordinate; zero where only rounding is left of a difference."""
        value = float(self.weights @ point + self.offset)
        return value if abs(value) > _ROUNDING * (np.abs(self.weights) @ np.abs(point)) else 0.0

    def extent(self, box: Floats) -> Range:
        lows, highs = box.T * self.weights
        ends = np.minimum(lows, highs).sum(), np.maximum(lows, highs).sum()
        return float(ends[0] + self.offset), float(ends[1] + self.offset)


@lru_cache(maxsize=32)
def _axes(inputs: tuple[Input, ...], free: tuple[bool, ...]) -> dict[str, Axis]:
    unit = np.eye(len(inputs))
    axes = {
        each.name: Axis(each.name, each.label or each.name, wording.input_title(each), each.unit, w)
        for each, w in zip(inputs, unit, strict=True)
    }
    voltages = [i for i, each in enumerate(inputs) if takes_voltages(each) and free[i]]
    if len(voltages) < 2 or axes.keys() & {MEAN, DIFFERENCE}:
        return axes
    known = all(inputs[i].kind == "voltage" for i in voltages)
    first, second, *others = voltages
    mean = unit[voltages].mean(axis=0)

    def add(name: str, label: str, weights: Floats) -> None:
        suffix = " (p.u.)" if known else ""
        axes[name] = Axis(name, label, label + suffix, "p.u." if known else "", weights)

    every = len(voltages) == sum(map(takes_voltages, inputs))
    names = ", ".join(inputs[i].name for i in voltages)
    names = names if len(voltages) <= MOST_HELD else f"{len(voltages)} inputs"
    add(MEAN, "Mean voltage" if known and every else f"Mean of {names}", mean)
    add(DIFFERENCE, f"{inputs[first].name} − {inputs[second].name}", unit[first] - unit[second])
    for other in others:
        add(f"{inputs[other].name}-mean", f"{inputs[other].name} − mean", unit[other] - mean)
    return axes


def axes_of(tree: Tree) -> dict[str, Axis]:
    """Every coordinate that can be an axis or be held, by name."""
    box = tree.domain.box
    return _axes(tree.signature.inputs, tuple((box[:, 1] > box[:, 0]).tolist()))


def axis_choices(tree: Tree) -> list[Axis]:
    """The axes along which the box has some width."""
    names = {MEAN, DIFFERENCE, *(each.name for each in tree.signature.inputs)}
    free = tree.domain.box[:, 1] > tree.domain.box[:, 0]
    return [a for a in axes_of(tree).values() if a.name in names and a.weights[free].any()]


@dataclass(frozen=True, eq=False)
class Slice:
    """`axes` vary over `ranges`, while each of the `held` coordinates keeps its value."""

    axes: tuple[Axis, ...]
    ranges: Floats
    held: tuple[tuple[Axis, float], ...]
    box: Floats

    @cached_property
    def plane(self) -> Plane:
        basis = [axis.weights for axis in self.axes] + [axis.weights for axis, _ in self.held]
        directions, count = np.linalg.inv(basis).T, len(self.axes)
        start = [-a.offset for a in self.axes] + [value - a.offset for a, value in self.held]
        origin = np.array(start) @ directions
        return Plane(origin, np.ascontiguousarray(directions[:count]), self.ranges)

    def points(self, coords: Floats) -> Floats:
        """The inputs at these coordinates; one that misses the box by rounding is put on it."""
        # A row per input, since numpy is slow along a short last axis.
        inputs = self.plane.directions.T @ np.atleast_2d(coords).T + self.plane.origin[:, None]
        for values, (low, high) in zip(inputs, self.box.tolist(), strict=True):
            values[(values < low) & (values >= low - _ROUNDING * abs(low))] = low
            values[(values > high) & (values <= high + _ROUNDING * abs(high))] = high
        return np.asarray(inputs.T if coords.ndim == 2 else inputs[:, 0])

    def grid(self, size: int, centred: bool = False) -> Floats:
        """Coordinates of shape (size², 2), the first axis fastest; of cells' centres or corners."""
        shares = (np.arange(size) + 0.5) / size if centred else np.linspace(0, 1, size)
        across, up = (low + (high - low) * shares for low, high in self.ranges)
        return np.column_stack([np.tile(across, size), np.repeat(up, size)])

    def coords(self, points: Floats) -> Floats:
        """Where points fall on the axes, whatever their held coordinates are."""
        weights = np.array([axis.weights for axis in self.axes])
        return np.asarray(points @ weights.T + [axis.offset for axis in self.axes])

    def holds(self, point: Floats) -> bool:
        """Whether the point lies on the slice, up to the digits that a selection keeps."""
        nearest = self.points(self.coords(point))
        return bool((np.abs(nearest - point) <= 1e-5 * np.abs(self.box).max(axis=1)).all())

    @property
    def is_principal(self) -> bool:
        return bool(self.axes) and self.axes[0].name in PRINCIPAL

    @property
    def is_adjustable(self) -> bool:
        """Whether the held coordinates can be set one by one."""
        free = [axis for axis, _ in self.held if np.ptp(axis.extent(self.box)) > 0]
        return len(free) <= MOST_HELD and not self.is_principal

    @property
    def held_values(self) -> tuple[tuple[str, float], ...]:
        """What a view has to hold for this slice to stay."""
        return tuple((a.name, value) for a, value in self.held) if self.is_adjustable else ()

    @property
    def held_text(self) -> str:
        if self.is_principal or len(self.held) > MOST_HELD:
            return f"fixed values of {wording.counted(len(self.held), 'other coordinate')}"
        labels: dict[str, list[str]] = {}
        for axis, value in self.held:
            labels.setdefault(wording.number(value, axis.unit, 3), []).append(axis.label)
        return ", ".join(" = ".join([*names, value]) for value, names in labels.items())

    def outline(self, tree: Tree, node: int) -> Floats:
        """The corners of a node's cell in this slice, in order; none where it misses the slice."""
        box, unit = self.box, np.eye(len(self.box))
        sides = np.block([[unit, -box[:, 1:]], [-unit, box[:, :1]]])
        sides[:, -1] -= _ROUNDING * (1 + np.abs(sides[:, -1]))
        walls = np.vstack([sides, tree.domain.walls, tree.walls(node)])
        slopes = walls[:, :-1] @ self.plane.directions.T
        offsets = walls[:, :-1] @ self.plane.origin + walls[:, -1]
        corners = self.ranges.T
        if len(self.axes) == 2:
            corners = corners[[[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]]
        cutting = (corners @ slopes.T + offsets > 0).any(axis=0)
        for slope, offset in zip(slopes[cutting], offsets[cutting], strict=True):
            corners = _cut(corners, corners @ slope + offset)
        return corners


def _cut(corners: Floats, heights: Floats) -> Floats:
    """The part of a convex polygon, or of a segment, where the height is at most 0."""
    if (heights <= 0).all():
        return corners
    kept = []
    for here in range(len(corners)):
        after = (here + 1) % len(corners)
        if heights[here] <= 0:
            kept.append(corners[here])
        if heights[here] * heights[after] < 0:
            share = heights[here] / (heights[here] - heights[after])
            kept.append(corners[here] + share * (corners[after] - corners[here]))
    return np.array(kept).reshape(-1, corners.shape[1])


@lru_cache(maxsize=64)
def _independent(candidates: tuple[Axis, ...], most: int) -> list[Axis]:
    """The first axes of which none is determined by those before it."""
    chosen: list[Axis] = []
    basis = np.empty((0, len(candidates[0].weights) if candidates else 0))
    for axis in candidates:
        rest = axis.weights - (basis @ axis.weights) @ basis
        if len(chosen) < most and (length := np.linalg.norm(rest)) > 1e-6:
            chosen.append(axis)
            basis = np.vstack([basis, rest / length])
    return chosen


def slice_through(
    tree: Tree,
    point: Floats,
    names: Sequence[str],
    count: int,
    held: Mapping[str, float],
    zoom: Mapping[str, Range],
) -> Slice:
    """A slice with up to `count` axes, those in `names` first, through `point` unless `held`."""
    every, box = axes_of(tree), tree.domain.box
    choices = {axis.name: axis for axis in axis_choices(tree)}
    wanted = [choices[name] for name in names if name in choices]
    combined = any(axis.name in (MEAN, DIFFERENCE) for axis in wanted)
    inputs = {each.name for each in tree.signature.inputs}
    # Beside a mean, hold differences: then all voltages move together along it.
    order = sorted(every.values(), key=lambda axis: (axis.name in inputs) == combined)
    axes = _independent((*wanted, *(axis for axis in order if axis.name in choices)), count)
    fixed = _independent((*axes, *order), len(box))[len(axes) :]
    values = [
        np.clip(held[a.name], *a.extent(box)) if a.name in held else a.at(point) for a in fixed
    ]
    ranges = [_narrowed(axis.extent(box), zoom.get(axis.name)) for axis in axes]
    return Slice(
        tuple(axes),
        np.array(ranges).reshape(-1, 2),
        tuple(zip(fixed, map(float, values), strict=True)),
        box,
    )


@lru_cache(maxsize=8)
def principal_axes(actor: Actor, record: Record) -> tuple[Axis, ...]:
    """The log's first two principal components, then coordinates that are constant on their plane.

    Empty where the log spans no plane, or the inputs are one already.
    """
    if record.observations is None or actor.input_count < 3:
        return ()
    try:
        plane = principal_plane(actor, record.observations)
    except InputError:
        return ()
    if len(plane.axes) < 2:
        return ()
    weights = [*np.linalg.pinv(plane.directions).T, *np.linalg.svd(plane.directions)[2][2:]]
    notes = [f" ({wording.percent(share)} of logged variance)" for share in plane.explained]
    notes += [""] * (len(weights) - 2)
    return tuple(
        Axis(
            f"pc{n}", f"Component {n}", f"Component {n}{note}", "", row, -float(row @ plane.origin)
        )
        for n, (row, note) in enumerate(zip(weights, notes, strict=True), 1)
    )


def principal_slice(
    tree: Tree,
    record: Record,
    axes: Sequence[Axis],
    point: Floats | None,
    zoom: Mapping[str, Range],
) -> Slice:
    """The plane of the first two components, through `point` or else the log's mean."""
    first, second, *others = axes
    box, seen, ranges = tree.domain.box, np.asarray(record.observations)[record.seen], []
    for axis in (first, second):
        values = seen @ axis.weights + axis.offset
        margin = 0.25 * np.ptp(values)
        logged = _narrowed(axis.extent(box), (values.min() - margin, values.max() + margin))
        ranges.append(_narrowed(logged, zoom.get(axis.name)))
    held = tuple((axis, 0.0 if point is None else axis.at(point)) for axis in others)
    return Slice((first, second), np.array(ranges), held, box)


def _narrowed(extent: Range, zoom: Range | None) -> Range:
    low, high = extent if zoom is None else (max(extent[0], zoom[0]), min(extent[1], zoom[1]))
    return (low, high) if low < high else extent
