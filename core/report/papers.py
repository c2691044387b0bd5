"""The papers' results in words and in one figure, ours beside theirs."""

from collections.abc import Sequence

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from core.learn.papers import STUDENT_RULES, Result
from core.report.figures import style
from core.report.training import SIDE_COLOURS
from core.report.wording.numbers import at_most, counted, number

# Logemann (2023), table 8.1.
THEIR_NODES, THEIR_SECONDS, THEIR_UNCOMPRESSED = 83, 9.75, 262_143
_GOAL_POSITION, _STEPS_PER_HOUR = 0.45, 4


def result_lines(results: Result) -> list[str]:
    sections = {
        "XOR (figures 6.1 and 6.2)": _xor(results["xor"]),
        "MountainCarContinuous (table 8.1)": _car(results["mountain_car"]),
        "The attacker's single leaf (figures 8.4 and 8.5)": _attacker(results["attacker"]),
        "Rewards (figures 7.3 and 7.7)": _rewards(results["rewards"]),
        "The oscillating attack (section 7.5)": _oscillation(results["oscillation"]),
    }
    lines = []
    for title, section in sections.items():
        lines += [title, *(f"  {line}" for line in section), ""]
    return lines[:-1]


def _sum(slopes: Sequence[float]) -> str:
    """A formula of the XOR network, whose slopes are −1, 0 or 1."""
    terms = [f"{'−' if w < 0 else '+'} x{i}" for i, w in enumerate(slopes[:2]) if w]
    return " ".join(sorted(terms)).removeprefix("+ ") or "0"


def _xor(xor: Result) -> list[str]:
    def leaf(path: Result) -> str:
        first, second = (">" if on else "≤" for on in path["active"])
        outcome = "unreachable" if path["dimension"] is None else _sum(path["slopes"])
        note = ", on the line x0 = x1 only" * (path["dimension"] == 1)
        return f"  x0 − x1 {first} 0 and x1 − x0 {second} 0: {outcome}{note}"

    otherwise, then = map(_sum, xor["leaves"])
    return [
        f"Before compression: {xor['uncompressed_nodes']} nodes, as in figure 6.1.",
        *map(leaf, xor["paths"]),
        f"Without the unreachable path: {xor['reachable_nodes']} nodes, as in figure 6.2.",
        f"Ours: {xor['nodes']} nodes, since a line on which both sides agree needs no leaf.",
        f"  if {_sum(xor['tests'][0])} > 0 then {then} else {otherwise}",
    ]


def _driving(run: Result) -> str:
    return (
        f"reaches the goal in {run['arrivals']} of {run['episodes']} episodes of "
        f"{min(run['steps'])} to {max(run['steps'])} steps, with a mean return of "
        f"{number(run['mean_return'], digits=3)}."
    )


def _car(car: Result) -> list[str]:
    rows = [
        ("", "Ours", "Theirs"),
        ("Nodes", f"{car['nodes']:,}", str(THEIR_NODES)),
        ("Uncompressed nodes", f"{car['uncompressed_nodes']:,}", f"{THEIR_UNCOMPRESSED:,}"),
        ("Build time", number(car["seconds"] * 1000, "ms", 2), f"{THEIR_SECONDS} s"),
    ]
    lines = [
        *(f"{name:<20}{ours:>10}{theirs:>10}" for name, ours, theirs in rows),
        f"Both students are {car['shape']}, with other weights, and the machines differ.",
        f"Ours had neurons switched off until it had at most their {STUDENT_RULES} rules.",
        "Their uncompressed count has 18 levels. Ours has 17: one per neuron, and the leaves.",
        f"The tree itself {_driving(car)}",
    ]
    if "teacher" in car:
        lines += [
            f"The {car['teacher']['shape']} teacher {_driving(car['teacher'])}",
            f"The student differs from it by at most {at_most(car['difference']['upper_bound'])}, "
            f"and by over 0.1 in about {car['share_beyond_a_tenth']:.0%} of the box.",
        ]
    return lines


def _range(ends: Sequence[float], unit: str = "") -> str:
    return " to ".join(dict.fromkeys(number(end) for end in ends)) + f" {unit}".rstrip()


def _attacker(rows: list[Result]) -> list[str]:
    def tree(found: Result, unit: str) -> str:
        return f"{counted(found['leaves'], 'leaf', 'leaves')}, {_range(found['range'], unit)}"

    return [
        "Theirs: 1 leaf from 0.92 to 1.02 p.u., with an output below −5, clipped to −1.5 Mvar.",
        *(
            f"Ours from {_range(row['box'], 'p.u.')}: {tree(row['limited'], 'Mvar')}. "
            f"Before the clip: {tree(row['unlimited'], '')}."
            for row in rows
        ),
    ]


def _rewards(rewards: Result) -> list[str]:
    return [
        "The objectives are the thesis' bell curves. The loads differ, so the levels do too.",
        *(
            f"The {role}'s mean reward goes from {number(earned[0], digits=3)} to "
            f"{number(earned[-1], digits=3)} in {rewards['updates'][-1]:,} updates."
            for role, earned in rewards["earned"].items()
        ),
    ]


def _oscillation(studies: Result) -> list[str]:
    return [
        "Theirs: the attacker learned one setpoint, and no oscillation.",
        *(
            f"Ours in the study {name}: {attack['reversals_per_day']:.0f} reversals a day, with "
            f"voltages from {_range(attack['voltage_range'], 'p.u.')}"
            for name, attack in studies.items()
        ),
    ]


def result_figure(results: Result) -> go.Figure:
    car, rewards, studies = (results[key] for key in ("mountain_car", "rewards", "oscillation"))
    panels = [
        ("The tree drives the car", "Step", "Position"),
        ("The objectives", "Mean voltage (p.u.)", "Reward"),
        ("Rewards while learning, study paper", "Updates", "Mean reward"),
        *((f"Setpoints, study {name}", "Hours of attack", "Q (Mvar)") for name in studies),
        ("Voltage under attack", "Hours of attack", "Mean at the sensors (p.u.)"),
    ]
    figure = make_subplots(2, 3, subplot_titles=[panel[0] for panel in panels])
    named: set[str] = set()

    def draw(panel: int, x: Sequence[float], y: Sequence[float], name: str, **line: str) -> None:
        row, column = divmod(panel, 3)
        look = {"color": SIDE_COLOURS.get(name, style.INK), "width": 1.6, **line}
        trace = go.Scatter(x=x, y=y, name=name, mode="lines", line=look, legendgroup=name)
        figure.add_trace(
            trace.update(showlegend=panel > 0 and name not in named), row + 1, column + 1
        )
        figure.update_xaxes(title=panels[panel][1], row=row + 1, col=column + 1)
        figure.update_yaxes(title=panels[panel][2], row=row + 1, col=column + 1)
        named.add(name)

    draw(0, list(range(len(car["positions"]))), car["positions"], "car")
    figure.add_hline(
        _GOAL_POSITION,
        row=1,
        col=1,
        line={"dash": "dot", "width": 1},
        opacity=1,
        annotation_text="goal",
    )
    for role in rewards["earned"]:
        draw(1, rewards["voltages"], rewards["objective"][role], role)
        draw(2, rewards["updates"], rewards["earned"][role], role)
    for panel, (name, attack) in enumerate(studies.items(), start=3):
        hours = [step / _STEPS_PER_HOUR for step in range(len(attack["voltages"]))]
        for role, setpoints in attack["setpoints"].items():
            draw(panel, hours, setpoints, role, shape="hv")
        draw(5, hours, attack["voltages"], name, dash="dot" if panel == 3 else "solid")
    return figure.update_layout(
        template="simple_white", font={"family": style.FONT}, margin={"t": 40}
    )
