"""A three-dimensional figure, in parallel projection from its own camera."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from core.arrays import Floats
from core.report.document.vector import marks
from core.report.document.vector.axes import Axis
from core.report.document.vector.marks import numbers, polyline, tag, text
from core.report.figures.style import Figure, Trace

_MARGINS = np.array([[56, 8], [44, 40]])  # left and top; right and bottom
_GRID = "#d5dae0"


class _Camera:
    def __init__(self, figure: Figure, width: int, height: int) -> None:
        settings = figure["layout"]["scene"]
        self.halves = np.array([settings["aspectratio"][key] for key in "xyz"]) / 2
        self.axes = [
            Axis(own := settings[f"{key}axis"], own["range"][0], own["range"][1], -half, half)
            for key, half in zip("xyz", self.halves, strict=True)
        ]
        eye = np.array([settings["camera"]["eye"][key] for key in "xyz"])
        right = np.cross([0, 0, 1], eye)
        basis = np.array([right, np.cross(right, eye), eye])
        self.basis = basis / np.linalg.norm(basis, axis=1, keepdims=True)
        self.near = np.sign(eye) * self.halves
        reach = np.abs(self.basis[:2]) @ self.halves
        room = np.array([width, height]) - _MARGINS.sum(axis=0)
        self.scale, self.centre = (room / 2 / reach).min(), _MARGINS[0] + room / 2

    def pixels(self, places: Floats) -> Floats:
        return np.asarray(places @ self.basis[:2].T * self.scale + self.centre)

    def places(self, trace: Trace) -> Floats:
        pairs = zip(self.axes, "xyz", strict=True)
        return np.column_stack([axis(numbers(trace[key])) for axis, key in pairs])


def scene(figure: Figure, width: int, height: int) -> Iterator[str]:
    camera = _Camera(figure, width, height)
    traces = [each for each in figure["data"] if each.get("visible", True)]
    yield from _walls(camera)
    faces = [f for each in traces if each["type"] == "mesh3d" for f in _faces(camera, each)]
    yield tag(
        "g", "".join(svg for _, svg in sorted(faces)), stroke_width=0.5, stroke_linejoin="round"
    )
    for trace in traces:
        if trace["type"] != "mesh3d":
            yield from marks.scatter(trace, camera.pixels(camera.places(trace)), 0.35)


def _faces(camera: _Camera, mesh: Trace) -> Iterator[tuple[float, str]]:
    """Each triangle, with how near it is."""
    corners = np.column_stack([numbers(mesh[key]) for key in "ijk"]).astype(int)
    places = camera.places(mesh)[corners]
    colours = [mesh.get("color")] * len(corners)
    if "intensity" in mesh:
        values, shades = (
            numbers(mesh["intensity"])[corners].mean(axis=1),
            marks.palette(mesh["colorscale"]),
        )
        colours = [shades[each] for each in marks.shades(values, mesh["cmin"], mesh["cmax"])]
    nearness, outlines = places.mean(axis=1) @ camera.basis[2], camera.pixels(places).reshape(-1, 6)
    for near, outline, colour in zip(
        nearness.tolist(), outlines.round(1).tolist(), colours, strict=True
    ):
        data = " ".join(map(str, outline))
        yield near, f'<path d="M{data}z" fill="{colour}" stroke="{colour}"/>'


def _walls(camera: _Camera) -> Iterator[str]:
    """Grid lines on the floor and the two far walls, with labels along three outer edges."""
    near, far = camera.near, -camera.near
    edges = [(0, near[1], far[2]), (near[0], 0, far[2]), (far[0], near[1], 0)]
    shifts = [(-4, 11), (16, 5), (-16, 0)]
    for index, axis in enumerate(camera.axes):
        others, shift = [each for each in range(3) if each != index], np.array(shifts[index])
        ticks = [(float(axis(value)), label) for value, label in axis.ticks(4)]
        for (at, _), other in product([*ticks, (axis.start, ""), (axis.end, "")], others):
            ends = np.array([far, far])
            ends[:, index], ends[1, other] = at, near[other]
            yield tag("path", d=polyline(camera.pixels(ends)), stroke=_GRID, stroke_width=0.6)
        edge, along = np.array(edges[index]), np.eye(3)[index]
        for at, label in ticks:
            x, y = camera.pixels(edge + at * along) + shift
            yield text(x, y, label, size=9)
        x, y = camera.pixels(edge) + 2.6 * shift
        run, rise = camera.basis[:2, index]
        turn = -90 if index == 2 else np.degrees(np.arctan(rise / run))
        yield text(x, y, axis.title, transform=f"rotate({turn:.1f} {x:.1f} {y:.1f})")
