"""The look that all figures share, and plotly's wire format."""

from base64 import b64encode
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from core.actor.signature import Range
from core.report import wording
from core.report.explanation import Explanation

Figure = dict[str, Any]
Trace = dict[str, Any]

FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
INK, MUTED, GRID = "#1f2933", "#5f6b7a", "#e6e9ed"
SELECTED, SELECTED_WASH = "#0b57d0", "rgba(11,87,208,0.20)"
OPEN_COLOUR, EXCLUDED_COLOUR = "#f3d9a4", "#ffffff"
# ColorBrewer's PRGn (Cynthia Brewer), lightened to carry text.
# Red and amber are kept for what is abnormal.
_DIVERGING = ("#a984bb", "#d0badb", "#f1f1ee", "#b0dfab", "#6bb872")
# From Paul Tol's light scheme, without its blues: blue is the selection.
_CATEGORIES = (
    "#c9b0d5",
    "#44bb99",
    "#eedd88",
    "#ffaabb",
    "#bbcc33",
    "#ddd0c0",
    "#a8a8a8",
    "#bfe6d8",
)

# Without showSendToCloud, plotly.js offers a button that uploads the figure to Plotly.
CONFIG = {
    "showSendToCloud": False,
    "displaylogo": False,
    "displayModeBar": False,
    "showTips": False,
    "responsive": True,
}


def packed(values: ArrayLike, dtype: str = "f4") -> dict[str, str]:
    """An array as plotly's base64 typed array, a third the size of decimal text."""
    array = np.ascontiguousarray(values, dtype=f"<{dtype}")
    spec = {"dtype": dtype, "bdata": b64encode(array.tobytes()).decode()}
    return spec | {"shape": ",".join(map(str, array.shape))} if array.ndim > 1 else spec


def literal(text: str) -> str:
    """Text in which plotly finds no tags, entities, templates or TeX."""
    return escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    return {
        "title": {"text": literal(title), "standoff": 6, "font": {"size": 11}},
        "gridcolor": GRID,
        "zeroline": False,
        "automargin": True,
        **settings,
    }


def layout(**settings: Any) -> dict[str, Any]:
    return {
        "font": {"family": FONT, "size": 10, "color": MUTED},
        "paper_bgcolor": "#ffffff",
        "plot_bgcolor": "#ffffff",
        "margin": {"l": 46, "r": 12, "t": 8, "b": 34},
        "showlegend": False,
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#ffffff", "bordercolor": MUTED, "font": {"color": INK}},
        **settings,
    }


def padded(bounds: ArrayLike, share: float = 0.05) -> list[float]:
    low, high = np.asarray(bounds, dtype=float).tolist()
    margin = (high - low) * share or abs(low) * share or 1.0
    return [low - margin, high + margin]


@dataclass(frozen=True)
class Scale:
    """The colours of an action, from `low` to `high`: what the actuator can do, where known."""

    low: float
    high: float
    stops: list[tuple[float, str]]
    title: str
    categories: tuple[str, ...] = ()

    def colour(self, value: float) -> str:
        share = min(max(float(value - self.low) / (self.high - self.low), 0.0), 1.0)
        (start, first), (end, last) = next(p for p in pairwise(self.stops) if share <= p[1][0])
        part = (share - start) / (end - start) if end > start else 0.0
        channels = zip(bytes.fromhex(first[1:]), bytes.fromhex(last[1:]), strict=True)
        return "#" + bytes(round(a + part * (b - a)) for a, b in channels).hex()

    @property
    def ticks(self) -> dict[str, Any]:
        """Axis settings that name the categories, if there are any."""
        names = [literal(name) for name in self.categories]
        return {"tickvals": list(range(len(names))), "ticktext": names} if names else {}


def scale_of(shown: Explanation) -> Scale:
    signature, output = shown.tree.signature, shown.view.output
    title = wording.action_title(signature, output)
    if count := len(signature.categories):
        colours = [_CATEGORIES[i % len(_CATEGORIES)] for i in range(count)]
        bands = [((i + end) / count, each) for i, each in enumerate(colours) for end in (0, 1)]
        return Scale(-0.5, count - 0.5, bands, title, signature.categories)
    low, high = _span(shown)
    # Zero is neutral, and equal amounts either side of it are equally strong.
    reach = max(-low, high)
    palette = _DIVERGING[::-1] if signature.meaning.sign == "absorbs" else _DIVERGING
    whole = Scale(-reach, reach, list(zip((0, 0.25, 0.5, 0.75, 1), palette, strict=True)), title)
    if shown.view.before_limit and low * high > 0:
        # Far from zero, the shape would be all one colour.
        pale, strong = (whole.colour(np.copysign(reach, low) * part) for part in (0.15, 1))
        return Scale(
            low, high, list(enumerate((pale, strong) if low > 0 else (strong, pale))), title
        )
    values = [low, *(v for v in (-reach / 2, 0, reach / 2) if low < v < high), high]
    return Scale(low, high, [((v - low) / (high - low), whole.colour(v)) for v in values], title)


def _span(shown: Explanation) -> Range:
    """The actuator's range, widened to hold every action. Without one, from zero to them."""
    tree, output = shown.tree, shown.view.output
    stated = tree.signature.outputs[output].range or tree.limits[output]
    ends = np.array([*stated, *shown.action_range])
    known = ends[np.isfinite(ends)].tolist()
    # The output before the limit is shown for its shape, however far from zero it lies.
    if not (np.isfinite(stated).all() or (shown.view.before_limit and known)):
        known.append(0.0)
    low, high = min(known), max(known)
    return (low, high) if low < high else (low - 1, high + 1)
