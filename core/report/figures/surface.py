"""The action over the slice, in 3D."""

from typing import NamedTuple

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.report.explanation import Explanation
from core.report.figures import marks, style
from core.report.figures.region_map import MOST_EDGED_CELLS
from core.report.figures.style import Figure, Trace, literal, packed
from core.tree.model import ACTION, OPEN

_GRID = 72
_MOST_EDGED_CELLS = 300
_CURVED_EDGE_PIECES = 8
# A click reports the nearest corner, so corners are drawn this share inside their own leaf.
_INSET = 2e-3


class _Mesh(NamedTuple):
    coords: Floats
    nodes: Ints
    faces: Ints


def surface(shown: Explanation) -> Figure | None:
    """Exact facets; a grid for a tanh or many leaves. None without two free inputs."""
    cut = shown.slice
    if len(cut.axes) < 2:
        return None
    sheet, tree = shown.sheet, shown.sheet.tree
    scale, curved = style.scale_of(shown), tree.squash.kind == "tanh"
    faceted = not curved and len(shown.regions.nodes) <= MOST_EDGED_CELLS
    mesh = _facets(shown) if faceted else _grid(shown)
    heights = sheet.actions(mesh.coords, mesh.nodes)
    corners = heights[mesh.faces]
    drawn = np.isfinite(corners.sum(axis=1))
    if scale.categories:
        drawn &= np.ptp(corners, axis=1) == 0
    lit = _faces_within(mesh, shown.lit_on(sheet, mesh.nodes))
    unbuilt = _faces_within(mesh, (mesh.nodes >= 0) & (tree.kinds[mesh.nodes] == OPEN))
    titles = [*(each.brief for each in cut.axes), scale.title]
    hover = {"hovertemplate": marks.hover_text([literal(title) for title in titles])}
    action = _part(mesh, heights, drawn & ~lit, "action") | hover
    colours = {"cmin": scale.low, "cmax": scale.high, "colorscale": scale.stops, "showscale": False}
    data = [
        action | colours | {"intensity": action["z"]},
        _part(mesh, heights, drawn & lit, "selection") | hover | {"color": "#5b93ea"},
        _part(mesh, np.full(len(heights), scale.low), unbuilt, "open: not built")
        | {"color": style.OPEN_COLOUR, "hoverinfo": "name"},
        *_edges(shown, _CURVED_EDGE_PIECES if curved else 1),
        *marks.logged_steps(shown, cut, True),
        *marks.selected_point(shown, cut, True),
        *marks.largest_error(shown, cut, True),
    ]
    ranges = [*cut.ranges.tolist(), style.padded([scale.low, scale.high], 0.02)]
    scene: dict[str, dict[str, object]] = {
        f"{key}axis": {
            "title": {"text": literal(title), "font": {"size": 10}},
            **{"range": bounds, "nticks": 4, "tickfont": {"size": 9}, "gridcolor": "#d5dae0"},
            **{"showspikes": False, "zeroline": False},
        }
        for key, title, bounds in zip("xyz", titles, ranges, strict=True)
    }
    scene["zaxis"] |= scale.ticks
    camera = {"eye": {"x": 0.9, "y": -2.0, "z": 1.15}, "center": {"x": 0, "y": 0, "z": -0.33}}
    shape = {"aspectmode": "manual", "aspectratio": {"x": 1, "y": 1, "z": 0.65}, "camera": camera}
    return {
        "data": data,
        "layout": style.layout(
            scene=scene | shape, margin=dict.fromkeys("lrtb", 0), uirevision="keep the camera"
        ),
    }


def _faces_within(mesh: _Mesh, corners: Bools) -> Bools:
    return np.asarray(corners[mesh.faces].all(axis=1))


def _facets(shown: Explanation) -> _Mesh:
    """A fan of triangles in each cell."""
    cells = shown.regions
    sums = [np.bincount(cells.owners, each, len(cells.nodes)) for each in cells.coords.T]
    centres = (np.column_stack(sums) / np.diff(cells.offsets)[:, None])[cells.owners]
    first = cells.offsets[cells.owners]
    third = np.flatnonzero(np.arange(len(first)) - first >= 2)
    faces = np.column_stack([first[third], third - 1, third])
    coords = cells.coords + _INSET * (centres - cells.coords)
    return _Mesh(coords, cells.nodes[cells.owners], faces)


def _grid(shown: Explanation) -> _Mesh:
    coords = shown.slice.grid(_GRID)
    coords += 1e-9 * (shown.slice.ranges.mean(axis=1) - coords)
    squares = np.arange(_GRID**2).reshape(_GRID, _GRID)[:-1, :-1].reshape(-1, 1, 1)
    faces = (squares + np.array([[0, 1, _GRID + 1], [0, _GRID + 1, _GRID]])).reshape(-1, 3)
    return _Mesh(coords, shown.sheet.nodes_at(coords), faces)


def _part(mesh: _Mesh, heights: Floats, chosen: Bools, name: str) -> Trace:
    faces = mesh.faces[chosen]
    used = np.bincount(faces.ravel(), minlength=len(heights)) > 0
    renumbered = (np.cumsum(used) - 1)[faces]
    return {
        "type": "mesh3d",
        "name": name,
        "visible": bool(len(faces)),
        "x": packed(mesh.coords[used, 0], "f8"),
        "y": packed(mesh.coords[used, 1], "f8"),
        "z": packed(heights[used]),
        **{key: packed(each, "u2") for key, each in zip("ijk", renumbered.T, strict=True)},
        "lighting": {"ambient": 0.88, "diffuse": 0.2, "specular": 0, "fresnel": 0},
    }


def _edges(shown: Explanation, pieces: int) -> list[Trace]:
    cells, sheet, tree = shown.regions, shown.sheet, shown.sheet.tree

    def lifted(coords: Floats, nodes: Ints) -> Floats:
        return np.column_stack([coords, sheet.actions(coords, nodes)])

    lines = []
    if len(cells.nodes) <= _MOST_EDGED_CELLS:
        edges = lifted(*marks.rings(cells, tree.kinds[cells.nodes] == ACTION, pieces))
        lines.append(marks.line(edges, "edges", "#7b8794", 1))
    if len(corners := shown.outline):
        coords = marks.ring(corners + _INSET * (corners.mean(axis=0) - corners), 24)[:-1]
        outline = lifted(coords, sheet.nodes_at(coords))
        lines.append(marks.line(outline, "outline", style.SELECTED, 4))
    return lines
