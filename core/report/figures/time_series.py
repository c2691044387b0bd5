"""The log over time. The logged lines stay while bounds are dragged, so they are made apart."""

from functools import lru_cache
from typing import Any

import numpy as np

from core.actor.signature import Range
from core.arrays import Floats, Ints
from core.grid.statistics import EN_50160
from core.report.explanation import Explanation
from core.report.figures import style
from core.report.figures.series_lanes import VOLTAGE, Lane, Series, lanes_of
from core.report.figures.style import Figure, Trace, literal, packed
from core.report.figures.thinning import extremes_per_column
from core.report.ranges import takes_voltages
from core.report.record import Record, record_of
from core.report.view import Rows
from core.report.wording.numbers import span
from core.study.model import Study

_COLUMNS = 800
_MOST_PERIODS = 12
_LANE_GAP = 0.05
_BAND_COLOUR = "#b7791f"


def time_series(shown: Explanation) -> Figure | None:
    """None without a log."""
    lines = series_lines(shown)
    if lines is None:
        return None
    over = series_marks(shown)
    return {"data": lines["data"] + over["data"], "layout": lines["layout"] | over["layout"]}


def series_lines(shown: Explanation) -> Figure | None:
    """The part that depends only on the agent, the run and the time window."""
    view, record = shown.view, shown.record
    if record is None or not lanes_of(shown.study, view.agent, record):
        return None
    return _lines(shown.study, view.agent, record, view.window)


def log_alone(study: Study) -> Figure | None:
    """The log of a study that has no actor; None where it holds nothing to draw."""
    record = record_of(study, "")
    if record is None or not (lanes := lanes_of(study, "", record)):
        return None
    lines = _lines(study, "", record, None)
    titles = [_lane_title(lanes, index) for index in range(len(lanes))]
    return {"data": lines["data"], "layout": lines["layout"] | {"annotations": titles}}


@lru_cache(maxsize=8)
def _lines(study: Study, agent: str, record: Record, window: Rows | None) -> Figure:
    lanes, places = lanes_of(study, agent, record), record.shown_places(window)
    times = record.times[places]
    ends = _stamps(record, np.array([times.min(), times.max()]), (-0.5, 0.5))
    layout = style.layout(
        xaxis=style.axis(
            "" if record.dated else "Step",
            range=ends,
            automargin=False,
            anchor=f"y{_suffix(len(lanes) - 1)}",
            type="date" if record.dated else "linear",
            **{"showspikes": True, "spikemode": "across", "spikethickness": 1, "spikedash": "dot"},
        ),
        margin={"l": 104, "r": 196, "t": 16, "b": 34},
        legend={"x": 1.005, "y": 1, "yanchor": "top", "tracegroupgap": 0},
        showlegend=True,
        hovermode="x" if len(times) <= _COLUMNS else "closest",
        hoverdistance=-1,
    )
    data = []
    for index, lane in enumerate(lanes):
        layout[f"yaxis{_suffix(index)}"] = _lane_axis(lanes, index)
        logged = [(each, each.values) for each in lane.series if each.values is not None]
        data += [_line(record, places, index, lane, *each) for each in logged]
    # An agent has one colour in every lane, and so one entry in the legend.
    first = {each["name"]: each for each in reversed(data)}
    return {"data": [e | {"showlegend": first[e["name"]] is e} for e in data], "layout": layout}


def _suffix(index: int) -> str:
    return str(index + 1) if index else ""


def _domain(lanes: list[Lane], index: int) -> list[float]:
    heights = np.array([2.6 if lane.title == VOLTAGE else 1.0 for lane in lanes])
    edges = (1 + _LANE_GAP) * (1 - np.append(0, heights.cumsum()) / heights.sum())
    return [max(float(edges[index + 1]), 0.0), min(float(edges[index]) - _LANE_GAP, 1.0)]


def _lane_axis(lanes: list[Lane], index: int) -> dict[str, Any]:
    ticks = {"nticks": 5 if lanes[index].title == VOLTAGE else 4, "tickfont": {"size": 9}}
    return style.axis(domain=_domain(lanes, index), fixedrange=True, automargin=False) | ticks


def _lane_title(lanes: list[Lane], index: int) -> dict[str, Any]:
    """Written level, since the lanes are too low for a title on its side."""
    middle = sum(_domain(lanes, index)) / 2
    note = _note(lanes[index].title, style.INK, "paper", 0, "left", "paper", middle, "middle")
    return note | {"text": note["text"].replace("\n", "<br>"), "xshift": -94, "align": "left"}


def _stamps(record: Record, times: np.ndarray, shift: Any = 0.0) -> list[Any]:
    """Values for the time axis, `shift` steps on. Dates go as text: plotly.js would move numbers
    into the browser's time zone."""
    moved = times + record.interval * np.asarray(shift)
    return list((np.datetime_as_string(moved) if record.dated else moved).tolist())


def _line(
    record: Record, places: slice, index: int, lane: Lane, series: Series, values: Floats
) -> Trace:
    kept = places.start + extremes_per_column(values[places], _COLUMNS)
    # Rows that are missing break the line, unless they are too few to see at this scale.
    column = np.ptp(record.times[places]) / _COLUMNS
    gaps = record.gaps[record.times[record.gaps + 1] - record.times[record.gaps] > column]
    breaks = np.flatnonzero(np.diff(np.searchsorted(gaps, kept))) + 1
    y, kept = np.insert(values[kept], breaks, np.nan), np.insert(kept, breaks, kept[breaks - 1])
    missing = np.pad(np.isnan(y), 1, constant_values=True)
    alone = missing[:-2] & missing[2:] & ~missing[1:-1]
    trace = {
        "type": "scatter",
        "name": literal(series.group or series.name),
        "legendgroup": literal(series.group or series.name),
        "x": _stamps(record, record.times[kept]),
        "y": packed(y),
        "customdata": packed(record.rows[kept], "i4"),
        "meta": "steps",
        "yaxis": f"y{_suffix(index)}",
        "mode": "lines",
        "line": {
            **{
                "color": series.colour,
                "dash": series.dash,
                "shape": "hvh" if lane.held else "linear",
            },
            "width": series.width * (1.4 if len(kept) <= _COLUMNS else 0.8),
        },
        "hovertemplate": f"{literal(series.name)}: %{{y:.5~g}}<br>%{{x}}<extra></extra>",
    }
    if alone.any():
        trace |= {"mode": "lines+markers", "marker": {"size": (4 * alone).tolist()}}
    return trace


def series_marks(shown: Explanation) -> Figure:
    """What goes over `series_lines`: the band, the bounds, the selection and computed actions."""
    record, data = shown.record, []
    if record is None:
        return {"data": [], "layout": {}}
    lanes = lanes_of(shown.study, shown.view.agent, record)
    places = record.shown_places(shown.view.window)
    layout: dict[str, Any] = {"shapes": _selection(shown, record, places), "annotations": []}
    for index, lane in enumerate(lanes):
        layout["annotations"].append(_lane_title(lanes, index))
        if lane.title == VOLTAGE:
            reach, shapes, entries = _levels(shown, _extent(lane, places))
            layout["shapes"] += shapes
            data += entries
            layout["yaxis"] = _lane_axis(lanes, index) | {"range": reach}
        for each in lane.series:
            if (
                each.values is None
                and shown.step_actions is not None
                and not shown.view.before_limit
            ):
                data.append(_line(record, places, index, lane, each, shown.step_actions))
    for place, label in _periods(record, places):
        (x,) = _stamps(record, record.times[[place]], -0.5)
        layout["shapes"].append(_upright(x, style.MUTED, 0.7))
        layout["annotations"].append(
            _note(label, style.MUTED, "x", x, "left", "paper", 1, "bottom")
        )
    return {"data": data, "layout": layout}


def _extent(lane: Lane, places: slice) -> Range:
    values = [each.values[places] for each in lane.series if each.values is not None]
    low = np.fmin.reduce([np.fmin.reduce(each) for each in values])
    high = np.fmax.reduce([np.fmax.reduce(each) for each in values])
    return (float(low), float(high)) if np.isfinite([low, high]).all() else EN_50160


def _levels(shown: Explanation, extent: Range) -> tuple[list[float], list[Figure], list[Trace]]:
    """The voltage axis' range, the lines of the band and the bounds, and their legend entries.

    A level far from the voltages would flatten them, so it is only named in the legend.
    """
    pairs = zip(shown.tree.signature.inputs, shown.view.box, strict=True)
    bounds = sorted({end for each, ends in pairs if takes_voltages(each) for end in ends})
    slack = max(extent[1] - extent[0], 0.02) * 0.75
    near = [v for v in (*EN_50160, *bounds) if extent[0] - slack <= v <= extent[1] + slack]
    low, high = style.padded([min([*extent, *near]), max([*extent, *near])], 0.1)
    shapes, entries = [], []
    for name, levels, line in (
        ("EN 50160", EN_50160, {"color": _BAND_COLOUR, "width": 1}),
        ("Bounds", bounds, {"color": style.SELECTED, "width": 1, "dash": "5px,4px"}),
    ):
        within = [level for level in levels if low <= level <= high]
        across = {"type": "line", "name": name, "line": line, "xref": "paper", "x0": 0, "x1": 1}
        shapes += [across | {"yref": "y", "y0": level, "y1": level} for level in within]
        if levels:
            label = f"{name} {span(levels[0], levels[-1])}" + ("" if within else ", off scale")
            entry = {"type": "scatter", "name": label, "mode": "lines", "line": line}
            entries.append(entry | {"x": [None], "y": [None], "hoverinfo": "skip"})
    return [low, high], shapes, entries


def _note(text: str, colour: str, *position: object) -> dict[str, Any]:
    keys = ("xref", "x", "xanchor", "yref", "y", "yanchor")
    look = {"showarrow": False, "font": {"color": colour}}
    return {"text": literal(text), "borderpad": 0, **look, **dict(zip(keys, position, strict=True))}


def _upright(x: object, colour: str, width: float) -> dict[str, Any]:
    ends = {"xref": "x", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
    return {"type": "line", "opacity": 0.7, "line": {"color": colour, "width": width}, **ends}


def _periods(record: Record, places: slice) -> list[tuple[int, str]]:
    """Where each labelled period in the window starts, if there is room to name them."""
    starts, labels = record.periods
    first = max(int(np.searchsorted(starts, places.start, side="right")) - 1, 0)
    visible = range(first, int(np.searchsorted(starts, places.stop)))
    if len(visible) > _MOST_PERIODS:
        return []
    return [(max(int(starts[i]), places.start), labels[i]) for i in visible if labels[i]]


def _selection(shown: Explanation, record: Record, places: slice) -> list[dict[str, Any]]:
    """Strips behind the selection's steps, as one path, and a line at a selected step."""
    first, last = _stretches(places.start + np.flatnonzero(shown.lit_steps[places]), record, places)
    starts, ends = (
        _stamps(record, record.times[first], -0.5),
        _stamps(record, record.times[last], 0.5),
    )
    strips = "".join(f"M{a},0H{b}V1H{a}Z" for a, b in zip(starts, ends, strict=True))
    look = {
        "fillcolor": "rgba(11,87,208,0.13)",
        "line": {"color": style.SELECTED_WASH, "width": 0.5},
    }
    place = {"xref": "x", "yref": "paper", "layer": "below"}
    # In a path, plotly.js wants an underscore between date and time.
    path = {"type": "path", "name": "selection", "path": strips.replace("T", "_")}
    shapes = [path | look | place] if strips else []
    if strips:
        # Dense lines hide the shading, so a rail above them repeats it.
        rail = str(path["path"]).replace(",0H", ",0.985H")
        solid = {"fillcolor": style.SELECTED, "line": {"width": 0}, "layer": "above"}
        shapes.append(path | place | solid | {"name": "rail", "path": rail})
    if shown.view.step is not None and (chosen := shown.chosen_places) is not None:
        shapes.append(_upright(_stamps(record, record.times[chosen])[0], style.SELECTED, 1.5))
    return shapes


def _stretches(lit: Ints, record: Record, places: slice) -> tuple[Ints, Ints]:
    """The first and last place of each run of lit steps; runs less than a pixel apart join."""
    if not len(lit):
        return lit, lit
    apart = np.maximum(record.interval * 1.5, np.ptp(record.times[places]) / _COLUMNS)
    breaks = np.flatnonzero(np.diff(record.times[lit]) > apart)
    return lit[np.append(0, breaks + 1)], lit[np.append(breaks, -1)]
