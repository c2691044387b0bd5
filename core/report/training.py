"""What the Lab shows of a run: its reward curves, its checkpoints and its baselines."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from core.errors import InputError
from core.learn.history import Checkpoint
from core.learn.train import COMPARISON_DAYS, Deviations
from core.report.edits.selection import node
from core.report.explanation import Explanation, explain
from core.report.figures import style
from core.report.figures.style import SELECTED, Figure
from core.report.view import opening_view
from core.report.wording.numbers import fixed, listed
from core.study.model import Study

DEFENDERS = {
    "defender": "This defender",
    "integral": "Integral controller",
    "droop": "Droop",
    "undefended": "No defender",
}
ATTACKS = {"random_attack": "Random attack", "attacker": "This attacker"}
BASELINE_CAPTION = (
    f"Mean |V − 1| in p.u. at the defender's sensors over {COMPARISON_DAYS} days. Lower is better, "
    "and the best of a column is bold."
)
_RIVALS = {
    "integral": "the integral controller",
    "droop": "the droop",
    "undefended": "doing nothing",
}
_DECIMALS = 4
SIDE_COLOURS = {"attacker": "#9c6234", "defender": "#17707c"}

Curves = Mapping[str, Sequence[float]]


def curves_of(history: Sequence[Checkpoint]) -> dict[str, list[float]]:
    """The updates, and each side's mean reward; as JSON, so that a job can report it."""
    rewards = {str(role): [each.rewards[role] for each in history] for role in history[0].rewards}
    return {"updates": [each.update for each in history], **rewards}


def reward_curves(curves: Curves, total: int, at: int | None = None) -> Figure:
    """A lane for each side, since their rewards have scales of their own. `at` marks an update."""
    data, axes = [], {}
    for (role, colour), lane, domain in zip(
        SIDE_COLOURS.items(), ("2", ""), ([0.54, 1], [0, 0.46]), strict=True
    ):
        data.append(
            {
                "x": list(curves.get("updates", ())),
                "y": list(curves.get(role, ())),
                "name": role,
                "yaxis": f"y{lane}",
                "mode": "lines+markers",
                "line": {"color": colour, "width": 1.6},
                "hovertemplate": "Update %{x}: %{y:.4~g}<extra></extra>",
            }
        )
        axes[f"yaxis{lane}"] = style.axis(role.title(), domain=domain, fixedrange=True)
    mark = {"type": "line", "x0": at, "x1": at, "yref": "paper", "y0": 0, "y1": 1}
    shapes = [] if at is None else [mark | {"line": {"color": SELECTED, "width": 1.5}}]
    across = style.axis("Updates", range=[0, total * 1.02], fixedrange=True)
    return {"data": data, "layout": style.layout(xaxis=across, shapes=shapes, **axes)}


def explain_checkpoint(
    study: Study, checkpoint: Checkpoint, agent: str, path: str = ""
) -> Explanation:
    """On the box that the study opens on, so that all checkpoints share their axes.

    `path` leads to a node that is selected, and so opened.
    """
    actors = {str(role): actor for role, actor in checkpoint.actors.items()}
    opening = {k: v for k, v in study.openings.get(agent, {}).items() if k in ("box", "axes")}
    then = Study(study.title, actors, openings={agent: opening})
    view = opening_view(then, agent)
    if path:
        with suppress(InputError):  # a sliver has no point to select
            view = node(then, view, path)
    return explain(then, view)


def shown_deviation(value: float | None) -> str:
    return "diverges" if value is None else fixed(value, _DECIMALS)


def best_of(column: Mapping[str, float | None]) -> list[str]:
    """The defenders with the lowest deviation, as far as the shown digits tell."""
    known = {name: round(value, _DECIMALS) for name, value in column.items() if value is not None}
    return [name for name in DEFENDERS if name in known and known[name] == min(known.values())]


def verdict(deviations: Deviations) -> str:
    """How the defender did, and which baselines did better."""
    sentences = []
    for attack, column in deviations.items():
        own, alone = column.get("defender"), column["undefended"]
        under = f"Under {ATTACKS[attack].lower()}"
        if "defender" not in column:
            sentences.append(f"{under} and with no defender, mean |V − 1| is {_pu(alone)}.")
            continue
        text = f"{under} the defender leaves a mean |V − 1| of {_pu(own)}, "
        text += f"against {_pu(alone)} undefended"
        better = [
            f"{words} ({shown_deviation(value)})"
            for name, words in _RIVALS.items()
            if (value := column[name]) is not None
            and (own is None or round(value, _DECIMALS) < round(own, _DECIMALS))
        ]
        if better:
            text += f"; {listed(better)} {'does' if len(better) == 1 else 'do'} better"
        sentences.append(f"{text}.")
    return " ".join(sentences).replace("p.u..", "p.u.")


def _pu(value: float | None) -> str:
    return "no value (the flow diverges)" if value is None else f"{shown_deviation(value)} p.u."
