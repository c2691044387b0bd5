"""What the Lab shows of the ARL agent's run and of an architecture search. Both come as JSON."""

from typing import Any

import numpy as np
import pandas as pd

from core.report.figures import style
from core.report.figures.style import MUTED, SELECTED, Figure
from core.report.wording.numbers import counted, number

_ADAPTIVE, _RULES = "#9c6234", "#17707c"
_ACTORS = {"R": ("Rules", _RULES), "A": ("Learner", _ADAPTIVE), "-": ("Nobody", "#c3cad3")}
_LEGEND = {"showlegend": True, "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"}}


def trust_series(steps: pd.DataFrame, most: int = 5000) -> dict[str, Any]:
    """Trust, and the percentage of runs in which each acted. Past `most` steps, means of `size`."""
    size = max(-(-len(steps) // most), 1)
    acted = steps["acted"].str
    table = steps[["adaptive_trust", "rules_trust"]].astype(float)
    table = table.assign(**{who: 100 * acted.count(who) / acted.len() for who in _ACTORS})
    means = table.groupby(np.arange(len(steps)) // size).mean()
    columns = means.astype(object).where(means.notna(), None).to_dict("list")
    return {"step": steps["step"].tolist()[::size], "size": size, **columns}


def trust_figure(series: dict[str, Any], approvals: list[int]) -> Figure:
    """`approvals` are the steps at which new rules came into force."""
    data = [
        {
            "x": series["step"],
            "y": series[column],
            "name": _ACTORS[who][0],
            "yaxis": "y2",
            "mode": "lines",
            "showlegend": False,
            "line": {"color": _ACTORS[who][1], "width": 1.6},
            "hovertemplate": "Step %{x}: trust %{y:.4~g}",
        }
        for who, column in (("R", "rules_trust"), ("A", "adaptive_trust"))
    ] + [
        {
            "x": series["step"],
            "y": series[who],
            "name": name,
            "stackgroup": "acted",
            "mode": "lines",
            "fillcolor": colour,
            "line": {"width": 0, "shape": "hv", "color": colour},
            "hovertemplate": "Step %{x}: acted in %{y:.0f} % of runs",
        }
        for who, (name, colour) in _ACTORS.items()
    ]
    line = {"type": "line", "yref": "paper", "y0": 0.42, "y1": 1}
    line["line"] = {"color": SELECTED, "width": 1, "dash": "dot"}
    means = f" (means of {series['size']})" * (series["size"] > 1)
    layout = style.layout(
        xaxis=style.axis(f"Step{means}. A dotted line marks newly approved rules."),
        yaxis=style.axis("Acted (% of runs)", domain=[0, 0.36], range=[0, 100], fixedrange=True),
        yaxis2=style.axis("Trust (reward)", domain=[0.42, 1], fixedrange=True),
        shapes=[line | {"x0": step, "x1": step} for step in approvals],
        **_LEGEND,
    )
    return {"data": data, "layout": layout}


def network_title(candidate: dict[str, Any]) -> str:
    rules, reward = candidate["rules"], candidate["reward"]
    size = counted(rules, "rule") if rules else "too many rules to count"
    earned = "the power flow fails" if reward is None else f"reward {number(reward)}"
    return f"{candidate['shape']}: {size}, {earned}"


def search_sentence(search: dict[str, Any]) -> str:
    found, front = search["candidates"], search["front"]
    trained = f"Of {counted(len(found), 'network')} trained as the {search['role']}"
    if not front:
        return f"{trained}, none kept the power flow converging."
    text = f"{trained}, the best reward is that of {network_title(found[front[-1]])}."
    if len(front) > 1:
        text += f" The fewest rules are those of {network_title(found[front[0]])}."
    if missing := sum(not _is_drawn(each) for each in found):
        text += f" Not drawn, for lack of a reward or a count: {counted(missing, 'network')}."
    return text


def _is_drawn(candidate: dict[str, Any]) -> bool:
    return bool(candidate["rules"]) and candidate["reward"] is not None


def front_figure(search: dict[str, Any], chosen: int | None = None) -> Figure:
    """Each point's `customdata` is its place among the candidates."""
    found, front = search["candidates"], search["front"]

    def points(name: str, places: list[int], **looks: Any) -> dict[str, Any]:
        drawn = {place: found[place] for place in places if _is_drawn(found[place])}
        return {
            "name": name,
            "x": [each["rules"] for each in drawn.values()],
            "y": [each["reward"] for each in drawn.values()],
            "text": [each["shape"] for each in drawn.values()],
            "customdata": list(drawn),
            "mode": "markers",
            "textposition": "top center",
            "cliponaxis": False,
            "hovertemplate": "%{text}: %{x:,} rules, reward %{y:.4~g}<extra></extra>",
            **looks,
        }

    others = [place for place in range(len(found)) if place not in front]
    ring = {"color": SELECTED, "size": 17, "symbol": "circle-open", "line": {"width": 2}}
    data = [
        points("Beaten in both", others, marker={"color": MUTED, "size": 8}),
        points(
            "Pareto front: no other has fewer rules and more reward",
            front,
            mode="lines+markers+text",
            marker={"color": _RULES, "size": 13},
            line={"color": _RULES, "shape": "hv"},
        ),
        points("Chosen", [] if chosen is None else [chosen], marker=ring),
    ]
    against = "random attack" if search["attack"] == "random" else "its opponent"
    layout = style.layout(
        xaxis=style.axis("Rules in the exact tree", type="log", dtick="D2", tickformat=",~g"),
        yaxis=style.axis(f"Mean reward per step against {against}"),
        **_LEGEND,
    )
    return {"data": data, "layout": layout}
