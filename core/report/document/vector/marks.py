"""SVG for plotly's arrays, lines, markers, text and colour scales."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from html import escape, unescape
from typing import Any

import numpy as np

from core.arrays import Floats
from core.report.exports.about import one_line
from core.report.figures.style import INK, MUTED, Trace

SHADES = 64
_DASHES = {"solid": None, "dot": "1.5 2.5", "dash": "6 4", "dashdot": "6 3 1.5 3"}
_SYMBOLS = {
    "square": "m-{r} -{r}h{d}v{d}h-{d}z",
    "diamond": "m0 -{r}l{r} {r}l-{r} {r}l-{r} -{r}z",
    "x": "m-{r} -{r}l{d} {d}m0 -{d}l-{d} {d}",
    "line": "m0 -{r}v{d}",
    "circle": "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0 -{d} 0z",
}


def tag(name: str, inside: str = "", /, **attributes: object) -> str:
    pairs = (
        f' {key.replace("_", "-")}="'
        f'{escape(str(round(value, 2) if isinstance(value, float) else value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{''.join(pairs)}>{inside}</{name}>"


def numbers(values: Any) -> Floats:
    """Packed or listed values. Dates become milliseconds, and None becomes NaN."""
    if isinstance(values, dict):
        array = np.frombuffer(b64decode(values["bdata"]), f"<{values['dtype']}").astype(float)
        return array.reshape([*map(int, values.get("shape", "-1").split(","))])
    if len(values) and isinstance(values[0], str):
        return np.array(values, "datetime64[ms]").astype(float)
    return np.array(values, float)


def letters(label: str) -> int:
    return max(map(len, unescape(label).split("<br>")))


def text(
    x: float, y: float, label: str, anchor: str = "middle", size: float = 10, **look: Any
) -> str:
    """`label` is plotly's `literal` text, and y the middle of its lines."""
    lines, look = label.split("<br>"), {"fill": MUTED, "text_anchor": anchor} | look
    top = y + size * (0.35 - 0.6 * (len(lines) - 1))
    return "".join(
        tag(
            "text",
            escape(one_line(unescape(line))).replace("  ", "&#160;&#160;"),
            x=float(x),
            y=float(at),
            font_size=size,
            **look,
        )
        for line, at in zip(lines, top + 1.2 * size * np.arange(len(lines)), strict=True)
    )


def stroke(line: dict[str, Any]) -> dict[str, Any]:
    dash = line.get("dash") or "solid"
    return {
        "stroke": line.get("color", INK),
        "stroke_width": line.get("width", 1),
        "stroke_dasharray": _DASHES.get(dash, dash.replace("px", "")),
        "stroke_linejoin": "round",
    }


def polyline(points: Floats) -> str:
    """Path data that breaks at NaN."""
    drawn = np.asarray(np.isfinite(points).all(axis=1))
    follows = np.append(False, drawn[:-1])[drawn] if len(points) else drawn
    pairs = zip(follows.tolist(), points[drawn].tolist(), strict=True)
    return "".join(f"{'ML'[joined]}{x:.2f} {y:.2f}" for joined, (x, y) in pairs)


def scatter(trace: Trace, points: Floats, weight: float = 1.0) -> Iterator[str]:
    """`points` are in pixels, and `weight` scales the lines."""
    mode, line = trace.get("mode", "lines"), trace.get("line", {})
    if "lines" in mode:
        along = points
        if line.get("shape") == "hvh" and len(points) > 1:
            along = np.repeat(points, 2, axis=0)
            along[1:-1, 0] = np.repeat((points[1:, 0] + points[:-1, 0]) / 2, 2)
        fill = trace["fillcolor"] if trace.get("fill") == "toself" else "none"
        look = stroke(line | {"width": weight * line.get("width", 1)})
        yield tag("path", d=polyline(along), fill=fill, **look)
    if "markers" in mode:
        yield _markers(trace.get("marker", {}), line.get("color", INK), points)


def _markers(marker: dict[str, Any], colour: str, points: Floats) -> str:
    symbol, colour = marker.get("symbol", "circle"), marker.get("color", colour)
    shape = _SYMBOLS.get(symbol.partition("-")[0], _SYMBOLS["circle"])
    sizes = np.broadcast_to(marker.get("size", 6), len(points))
    drawn = np.isfinite(points).all(axis=1) & (sizes > 0)
    data = "".join(
        f"M{x:.2f} {y:.2f}{shape.format(r=size / 2, d=size)}"
        for (x, y), size in zip(points[drawn].tolist(), sizes[drawn].tolist(), strict=True)
    )
    hollow = symbol.endswith("open")
    edge = stroke({"color": colour, "width": int(hollow)} | marker.get("line", {}))
    return tag(
        "path", d=data, fill="none" if hollow else colour, opacity=marker.get("opacity"), **edge
    )


def palette(stops: Sequence[tuple[float, str]]) -> list[str]:
    """A colour scale in SHADES even steps."""
    places, colours = zip(*stops, strict=True)
    if len(set(colours)) == 1:
        return [colours[0]] * SHADES
    channels = np.array([list(bytes.fromhex(each[1:])) for each in colours]).T
    middles = (np.arange(SHADES) + 0.5) / SHADES
    mixed = np.array([np.interp(middles, places, each) for each in channels]).round()
    return ["#" + bytes(each).hex() for each in mixed.T.astype(int).tolist()]


def shades(values: Floats, low: float, high: float) -> np.ndarray:
    """Places in a `palette`, and -1 for NaN."""
    places = np.clip((values - low) / (high - low or 1) * SHADES, 0, SHADES - 1)
    return np.asarray(np.nan_to_num(places, nan=-1).astype(int))
