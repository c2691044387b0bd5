"""A two-dimensional figure: lanes that share one horizontal axis."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from core.arrays import Floats
from core.report.document.vector import marks
from core.report.document.vector.axes import Axis
from core.report.document.vector.marks import letters, numbers, stroke, tag, text
from core.report.figures.style import GRID, INK, MUTED, Figure, Trace, padded

_LETTER = 5.4
_ANCHORS = {"left": "start", "right": "end"}
_MOST_IN_LEGEND = 18


class _Frame:
    """The plot's area in pixels, and its axes by plotly's names."""

    def __init__(self, figure: Figure, width: int, height: int) -> None:
        layout = self.layout = figure["layout"]
        self.data = [each for each in figure["data"] if each.get("visible", True)]
        self.bar = next((each for each in self.data if "colorbar" in each), None)
        self.keys = [e for e in self.data if e["type"] == "scatter" and e.get("showlegend", True)]
        self.keys *= bool(layout.get("showlegend"))
        self.beside = layout.get("legend", {}).get("orientation") != "h"
        margin = layout["margin"]
        self.left, self.bottom = max(margin["l"], 52), height - max(margin["b"], 38)
        self.top = max(margin["t"], 48 if self.bar else 32 * bool(self.keys and not self.beside), 8)
        self.right = width - (170 if self.keys and self.beside else 18)
        self.x = self._axis("x", self.left, self.right)
        self.paper = Axis({}, 0, 1, self.left, self.right), Axis({}, 0, 1, self.bottom, self.top)
        self.lanes = {
            (name := key.replace("axis", "")): self._axis(
                name, *self.paper[1](settings.get("domain", (0, 1))).tolist()
            )
            for key, settings in layout.items()
            if key.startswith("yaxis")
        }

    def _axis(self, name: str, start: float, end: float) -> Axis:
        settings = self.layout[f"{name[0]}axis{name[1:]}"]
        if "range" in settings:
            low, high = numbers(settings["range"]).tolist()
            return Axis(settings, low, high, start, end)
        own = [e for e in self.data if e.get(f"{name[0]}axis", name[0]) == name and name[0] in e]
        values = np.concatenate([[], *(numbers(each[name[0]]) for each in own)])
        values = values[np.isfinite(values)]
        low, high = padded([values.min(), values.max()] if len(values) else [0, 1], 0.08)
        return Axis(settings, low, high, start, end)

    def axes_of(self, item: dict[str, Any]) -> tuple[Axis, Axis]:
        across, up = item.get("xref", "x"), item.get("yref", item.get("yaxis", "y"))
        return self.x if across == "x" else self.paper[0], self.lanes.get(up, self.paper[1])

    def points(self, item: dict[str, Any], x: Any, y: Any) -> Floats:
        across, up = self.axes_of(item)
        return np.column_stack([across(numbers(x)), up(numbers(y))])


def flat(figure: Figure, width: int, height: int) -> Iterator[str]:
    frame = _Frame(figure, width, height)
    shapes = frame.layout.get("shapes", ())
    yield from _axes(frame)
    area = {"x": frame.left, "y": frame.top, "width": frame.right - frame.left}
    yield tag("clipPath", tag("rect", height=frame.bottom - frame.top, **area), id="area")
    inside = [_shape(frame, each) for each in shapes if each.get("layer") == "below"]
    above: list[str] = []
    for trace in frame.data:
        if trace["type"] == "scatter":
            drawn = marks.scatter(trace, frame.points(trace, trace["x"], trace["y"]))
            (above if trace.get("mode") == "markers" and "line" not in trace else inside).extend(
                drawn
            )
        else:
            inside += {"heatmap": _heatmap, "contour": _contour}[trace["type"]](frame, trace)
    inside += [_shape(frame, each) for each in shapes if each.get("layer") != "below"]
    yield tag("g", "".join(inside), clip_path="url(#area)")
    yield from above
    yield from _legend(frame)
    if frame.bar:
        yield from _colour_bar(frame, frame.bar)
    for note in frame.layout.get("annotations", ()):
        yield from _annotation(frame, note)


def _rule(x0: Any, y0: Any, x1: Any, y1: Any, colour: str, width: float = 0.7) -> str:
    return tag("path", d=f"M{x0:.2f} {y0:.2f}L{x1:.2f} {y1:.2f}", stroke=colour, stroke_width=width)


def _axes(frame: _Frame) -> Iterator[str]:
    for value, label in frame.x.ticks(7):
        x = float(frame.x(value))
        yield _rule(x, frame.top, x, frame.bottom + 3, GRID)
        yield text(x, frame.bottom + 11 + 6 * label.count("<br>"), label)
    yield text((frame.left + frame.right) / 2, frame.bottom + 28, frame.x.title, size=11)
    for lane in frame.lanes.values():
        most = int(np.clip((lane.start - lane.end) / 14, 3, 7))
        # One tick alone gives no scale.
        ticks = lane.ticks(most) if len(lane.ticks(most)) > 1 else lane.ticks(most + 2)
        if len(ticks) > 2 and abs(lane(ticks[0][0]) - lane(ticks[1][0])) < 10:
            ticks = [ticks[0], ticks[-1]]
        for value, label in ticks:
            y = float(lane(value))
            yield _rule(frame.left - 3, y, frame.right, y, GRID if value else "#b8c0ca")
            yield text(frame.left - 5, y, label, "end", 9)
        middle = (lane.start + lane.end) / 2
        yield text(9, middle, lane.title, size=11, transform=f"rotate(-90 9 {middle})")


def _edges(trace: Trace, key: str, count: int) -> Floats:
    if key not in trace:
        return np.asarray(trace[f"{key}0"] + trace[f"d{key}"] * (np.arange(count + 1) - 0.5))
    middles = numbers(trace[key])
    halves = np.diff(middles) / 2 if count > 1 else np.ones(1)
    return np.concatenate(
        [middles[:1] - halves[0], middles + np.append(halves, halves[-1])[:count]]
    )


def _cells(frame: _Frame, trace: Trace) -> tuple[Floats, Floats, Floats]:
    z, (across, up) = numbers(trace["z"]), frame.axes_of(trace)
    return z, across(_edges(trace, "x", z.shape[1])), up(_edges(trace, "y", z.shape[0]))


def _heatmap(frame: _Frame, trace: Trace) -> Iterator[str]:
    """One path for each colour, with a stroke as high as a row for each run of that colour."""
    z, xs, ys = _cells(frame, trace)
    shades = marks.shades(z, trace.get("zmin", 0), trace.get("zmax", 1))
    rows, starts = np.nonzero(np.diff(shades, prepend=-2))
    ends = np.roll(starts, -1)
    ends[ends == 0] = z.shape[1]
    colours, paths = marks.palette(trace["colorscale"]), defaultdict(list)
    # Opaque runs overlap a little, which closes the seams that viewers leave between neighbours.
    lap = -0.7 if trace.get("ygap") else 0.6 * colours[0].startswith("#")
    reach = max(lap, 0) / 2
    lefts, rights = ([f"{x:.1f}" for x in (xs + by).tolist()] for by in (-reach, reach))
    middles = [f"{y:.2f}" for y in ((ys[:-1] + ys[1:]) / 2).tolist()]
    runs = np.column_stack([shades[rows, starts], rows, starts, ends])
    for shade, row, start, end in runs[runs[:, 0] >= 0].tolist():
        paths[colours[shade]].append(f"M{lefts[start]} {middles[row]}H{rights[end]}")
    height = float(np.abs(np.diff(ys)).max())
    width = max(height + lap, height / 2)
    for colour, strokes in paths.items():
        yield tag("path", d="".join(strokes), fill="none", stroke=colour, stroke_width=width)


def _contour(frame: _Frame, trace: Trace) -> Iterator[str]:
    """A dot wherever two neighbouring pixels lie either side of the level."""
    z, xs, ys = _cells(frame, trace)
    sides = np.sign(z - trace["contours"]["start"])
    crossed = (sides[:-1, :-1] * sides[1:, :-1] < 0) | (sides[:-1, :-1] * sides[:-1, 1:] < 0)
    rows, columns = np.nonzero(crossed)
    dots = {"mode": "markers", "marker": {"size": 1, "color": trace["line"]["color"]}}
    return marks.scatter(dots, np.column_stack([xs[columns + 1], ys[rows + 1]]))


def _shape(frame: _Frame, shape: dict[str, Any]) -> str:
    look = stroke(shape.get("line", {})) | {"opacity": shape.get("opacity")}
    if shape["type"] == "line":
        ends = frame.points(shape, [shape["x0"], shape["x1"]], [shape["y0"], shape["y1"]])
        return tag("path", d=marks.polyline(ends), **look)
    strips = []
    for x0, y0, x1, y1 in re.findall(r"M(.*?),(.*?)H(.*?)V(.*?)H", shape["path"]):
        x = [each.replace("_", "T") if "_" in each else float(each) for each in (x0, x1)]
        (left, low), (right, high) = frame.points(shape, x, [float(y0), float(y1)])
        strips.append(f"M{left:.2f} {low:.2f}H{right:.2f}V{high:.2f}H{left:.2f}z")
    return tag("path", d="".join(strips), fill=shape["fillcolor"], **look)


def _legend(frame: _Frame) -> Iterator[str]:
    x, y = (frame.right + 8, frame.top + 6) if frame.beside else (frame.left, 8)
    for key in frame.keys[:_MOST_IN_LEGEND]:
        length = 28 + _LETTER * letters(key["name"])
        if not frame.beside and x + length > frame.right and x > frame.left:
            x, y = frame.left, y + 13
        dotted = key.get("mode") == "markers"
        sample = np.array([[x + 7, y]] if dotted else [[x, y], [x + 14, y]], float)
        yield from marks.scatter(key if dotted else {"line": key["line"]}, sample)
        yield text(x + 19, y, key["name"], "start", 9.5)
        x, y = (x, y + 14) if frame.beside else (x + length, y)
    if (more := len(frame.keys) - _MOST_IN_LEGEND) > 0:
        yield text(x, y, f"and {more} more", "start")


def _colour_bar(frame: _Frame, trace: Trace) -> Iterator[str]:
    """Always above the plot."""
    bar, y = (
        Axis(trace["colorbar"], trace["zmin"], trace["zmax"], frame.left, frame.right),
        frame.top,
    )
    step = (frame.right - frame.left) / marks.SHADES
    for place, colour in enumerate(marks.palette(trace["colorscale"])):
        yield tag(
            "rect", x=frame.left + place * step, y=y - 27, width=step + 0.5, height=7, fill=colour
        )
    yield from (text(float(bar(value)), y - 12, label, size=9) for value, label in bar.ticks(7))
    yield text((frame.left + frame.right) / 2, y - 38, bar.title, size=11)


def _annotation(frame: _Frame, note: dict[str, Any]) -> Iterator[str]:
    font = {"size": 10, "color": MUTED} | note.get("font", {})
    (x, y), label = frame.points(note, [note["x"]], [note["y"]])[0].tolist(), note["text"]
    x += note.get("xshift", 0)
    y -= note.get("yshift", 0) + 0.6 * font["size"] * (note.get("yanchor") == "bottom")
    if note.get("showarrow", True):
        tip, (x, y) = (x, y), (x + note["ax"], y + note["ay"])
        yield _rule(*tip, x, y, note.get("arrowcolor", INK), 1.2)
    if "bgcolor" in note:
        half = 3 + _LETTER * letters(label) / 2
        look = {"fill": note["bgcolor"], "stroke": note.get("bordercolor"), "rx": 2}
        yield tag("rect", x=x - half, y=y - 7, width=2 * half, height=14, **look)
    anchor = _ANCHORS.get(note.get("xanchor", ""), "middle")
    yield text(x, y, label, anchor, font["size"], fill=font["color"])
