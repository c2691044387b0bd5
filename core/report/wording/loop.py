"""What Voltleaf says about a closed loop, and about the voltage quality of a log."""

import numpy as np

from core.arrays import Floats
from core.grid.loop.analysis import Analysis, LeafRest
from core.grid.loop.gridless import Estimate, Rest
from core.grid.loop.linear import SAFETY
from core.grid.loop.orbits import Behaviour
from core.grid.loop.portrait import Portrait
from core.grid.loop.replay import Replayed, Steps
from core.report.wording.numbers import (
    counted,
    fixed,
    listed,
    number,
    round_down,
    round_up,
    span,
)

LABEL = "on the linear model"


def headline(found: Analysis) -> str:
    return f"{dynamics_text(found)} {band_text(found)}"


def dynamics_text(found: Analysis) -> str:
    chart, loop = found.map, found.loop
    points = f"{chart.swings.size} sampled operating points"
    if found.dynamics == "hunts":
        cycle = found.cycles[0]
        return (
            f"The defender hunts: {_place(found, cycle.case, cycle.ac)}, it keeps swinging "
            f"{_between(cycle.ac.setpoints)} in the AC power flow."
        )
    if found.dynamics == "settles":
        demand = loop.model.load_mw
        loads = f"every load of the scenario from {span(demand[0], demand[-1], 'MW')}"
        loads = loads if len(demand) > 1 else f"a load of {number(demand[0], 'MW', 3)}"
        return (
            f"The defender settles {LABEL}, from every start, at {loads} and every constant "
            "attacker setpoint."
        )
    if found.cycles:
        cause = f"it hunts {LABEL}, but the AC power flow did not confirm that"
    elif (chart.behaviours == Behaviour.UNDECIDED).any():
        cause = f"some runs at the {points} neither rested nor repeated"
    else:
        cause = f"it settled in simulation {LABEL}, from many starts at {points}, but {_gap(found)}"
    return f"Whether the defender always settles is undecided: {cause}."


def _gap(found: Analysis) -> str:
    loop = found.loop
    if loop.actuators > 1:
        return "with several actuators nothing is shown for other points"
    if not loop.covered:
        return "its tree does not cover all reachable voltages"
    if loop.model.failed or not loop.model.every_load:
        return "the model does not cover every load"
    if not all(each.confirmed for each in found.equilibria):
        return "the AC power flow did not confirm an equilibrium"
    return "its steep rules or jumps leave room for a cycle between them"


def band_text(found: Analysis) -> str:
    band = f"band of {number(found.band[0])} to {number(found.band[1])} p.u."
    ends = round_down(found.bounds.lowest.min(), 3), round_up(found.bounds.highest.max(), 3)
    limits = f"{fixed(ends[0], 3)} to {fixed(ends[1], 3)} p.u."
    if found.band_verdict == "holds":
        return (
            f"The {band} holds {LABEL} under every attack sequence: with the error margin, all "
            f"buses stay within {limits}, leaving {number(round_down(found.clearance, 4))} p.u."
        )
    if not np.isfinite(found.attack.ac.voltages).all() and not found.attack.confirmed:
        return f"The {band} is undecided: the AC power flow diverges under the worst attack found."
    bus, voltage = _worst(found, found.attack.ac)
    if found.band_verdict == "broken":
        return (
            f"The {band} can be broken: an attack of "
            f"{counted(len(found.attack.ac.attacks) - 1, 'step')} takes {bus} to {voltage} in the "
            "AC power flow."
        )
    return (
        f"The {band} is undecided: the bound {LABEL} is {limits} with the error margin, and the "
        f"worst attack found takes {bus} to {voltage} in the AC power flow."
    )


def model_text(found: Analysis) -> str:
    model = found.loop.model
    below, above = (number(float(side.max()), digits=2) for side in model.margins)
    slopes = model.per_setpoint[:, model.sensors].mean(axis=1)
    loads = counted(len(model.base), "load case" if model.every_load else "sampled load case")
    demand = span(model.load_mw[0], model.load_mw[-1], "MW")
    failed = f" {counted(model.failed, 'power flow')} did not converge." if model.failed else ""
    return (
        f"Linear model: {loads}, {demand}; the defender's dV/dQ is "
        f"{listed([number(slope, digits=3) for slope in slopes])} p.u./Mvar. The AC voltage may "
        f"lie {below} p.u. below it and {above} above. This margin is sampled: {SAFETY} times the "
        f"largest error in {counted(len(model.errors), 'AC power flow')}, which include the "
        f"extreme loads and the setpoints' limits.{failed}"
    )


def map_text(found: Analysis) -> str:
    chart = found.map
    counts = np.bincount(chart.behaviours.ravel(), minlength=len(Behaviour))
    words = ("settles", "saturates", "is undecided", "hunts")
    parts = [f"{word} at {count}" for word, count in zip(words, counts, strict=True) if count]
    text = (
        f"Of {counted(len(chart.cases), 'load')} × {len(chart.attacks)} attacker setpoints"
        f" sampled {LABEL}, the defender {listed(parts)}."
    )
    hunts = chart.behaviours == Behaviour.HUNTS
    if hunts.any():
        totals = chart.attacks[hunts.any(axis=0)].sum(axis=1)
        text += f" Those that hunt have attacks of {span(totals.min(), totals.max(), 'Mvar')}."
    if both := int((hunts & chart.can_rest).sum()):
        text += f" At {both} of them a stable equilibrium exists too, so the start decides."
    return text


def leaf_text(row: LeafRest) -> str:
    kind = ("stable" if row.stable else "not stable") + (", saturated" if row.saturated else "")
    place = f"Leaf {row.leaf}" if row.leaf >= 0 else "Outside the tree"
    return (
        f"{place}: {counted(row.points, 'equilibrium', 'equilibria')} at "
        f"{span(*row.setpoints, 'Mvar')}, {kind}; a disturbance is multiplied by up to "
        f"{fixed(row.multiplier, 2)} a step."
    )


def replay_table(found: Analysis, replayed: Replayed) -> tuple[str, str, list[list[str]]]:
    """A title, a bus, and per run its name, both sides' Mvar and that bus's voltages."""
    runs = [("linear model", replayed.predicted), ("pandapower", replayed.ac)]
    column = int(found.loop.model.sensors[0])
    if replayed.kind == "attack":
        column = _worst_place(found, replayed.predicted or replayed.ac)[1]
        title = f"Worst attack found, {_load(found, replayed.case)}, from rest"
        rows = slice(1, None)
    else:
        kind = f"Cycle of {replayed.period} steps" if replayed.period else "Irregular oscillation"
        kind, rows = (kind, slice(replayed.period or 8))
        if replayed.kind == "equilibrium":
            kind, rows = "Equilibrium", slice(-1, None)
        leaves = " → ".join(map(str, replayed.leaves[:8]))
        title = f"{kind} {_load(found, replayed.case)}"
        title += (
            f", in {'leaf' if len(replayed.leaves) == 1 else 'leaves'} {leaves}" if leaves else ""
        )
        title += "" if replayed.confirmed else ", not confirmed in AC"
    table = [
        [
            name,
            _series(run.attacks[rows] if replayed.kind == "attack" else run.attacks[:1], 3),
            _series(run.setpoints[rows], 3),
            _series(run.voltages[rows, column, None], 4),
        ]
        for name, run in runs
        if run is not None
    ]
    return title, _bus(found, column), table


def replay_lines(found: Analysis, replayed: Replayed) -> list[str]:
    title, bus, table = replay_table(found, replayed)
    return [f"{title}:"] + [
        f"  {name:<12}  attacker {attacks} Mvar; defender {setpoints} Mvar; {bus} {voltages} p.u."
        for name, attacks, setpoints, voltages in table
    ]


def point_text(found: Analysis, point: Portrait) -> str:
    """What the defender does at one load and one constant attack."""
    attack = f"the attacker at {_series(point.attack[None], 3)} Mvar"
    where = f"A{_load(found, point.case)[1:]} with {attack if point.attack.any() else 'no attack'}"
    rests = point.equilibria.taken(point.equilibria.stable)
    places = [
        _series(q[None], 3) + (f" to {_series(up_to[None], 3)}" if (up_to > q).any() else "")
        for q, up_to in zip(rests.setpoints, rests.up_to, strict=True)
    ]
    rest = f"at {listed(places, 'or')} Mvar"
    if point.cycles:
        cycle = point.cycles[0]
        leaves = " → ".join(
            map(str, [*cycle.leaves[:8], cycle.leaves[0] if 0 < cycle.period <= 8 else "…"])
        )
        also = f" From other starts it rests {rest}." if places else ""
        return (
            f"{where}, it hunts {LABEL} {_between(cycle.setpoints)}, through leaves {leaves}.{also}"
        )
    if point.behaviour == Behaviour.UNDECIDED or not places:
        return f"{where}, some runs {LABEL} neither rested nor repeated."
    return f"{where}, it {point.behaviour.name.lower()} {LABEL} {rest}."


def analysis_lines(found: Analysis, most_leaves: int = 8) -> list[str]:
    rows = found.by_leaf()
    lines = [dynamics_text(found), band_text(found), *found.notes, "", map_text(found)]
    lines += [f"  {leaf_text(row)}" for row in rows[:most_leaves]]
    if len(rows) > most_leaves:
        lines.append(f"  And {counted(len(rows) - most_leaves, 'more row')}.")
    lines.append("")
    for replayed in (*found.cycles, *found.equilibria, found.attack):
        lines += replay_lines(found, replayed)
    return [*lines, "", model_text(found)]


def estimate_lines(found: Estimate) -> list[str]:
    starts = f"in simulation from {counted(found.starts, 'start')}"
    if found.behaviour == Behaviour.HUNTS:
        first = (
            f"The defender hunts {LABEL}: it swings {_between(found.run[:, None])}, and the "
            f"voltage spans {number(found.voltages.min())} to "
            f"{number(found.voltages.max())} p.u."
        )
    elif found.behaviour == Behaviour.UNDECIDED:
        first = f"Whether the defender settles is undecided: {starts}, some runs kept moving."
    else:
        first = f"The defender settles {LABEL}, {starts}."
    if found.leaves_band:
        first += f" It can come to rest outside {span(*found.band, 'p.u.')}"
    last = (
        f"Every sensor was taken to see the same voltage, with a delay of "
        f"{counted(found.delay, 'step')}. Without a grid, nothing was replayed in an AC power flow."
    )
    return [first, *map(_rest_text, found.equilibria), last, *found.notes]


def _rest_text(rest: Rest) -> str:
    where = f"Equilibrium at {fixed(rest.setpoint, 3)} Mvar and {number(rest.voltage, 'p.u.')}"
    if rest.up_to > rest.setpoint:
        return f"Dead band: every setpoint of {span(rest.setpoint, rest.up_to, 'Mvar')} rests."
    state = ("stable" if rest.stable else "unstable") + (", saturated" if rest.saturated else "")
    if np.isinf(rest.gain_margin):
        return f"{where}: {state}. Q does not follow the voltage here, so no gain limit applies."
    return (
        f"{where}: {state}. The loop gain is {number(rest.loop_gain, digits=3)}, and the gain "
        f"margin {number(round_down(rest.gain_margin, 2))} (above 1 is stable)."
    )


def _bus(found: Analysis, column: int) -> str:
    return found.grid.label(found.grid.buses[column])


def _worst_place(found: Analysis, run: Steps) -> tuple[int, int]:
    inside = np.minimum(run.voltages - found.band[0], found.band[1] - run.voltages)
    return divmod(int(np.nanargmin(inside)), inside.shape[1])


def _worst(found: Analysis, run: Steps) -> tuple[str, str]:
    step, column = _worst_place(found, run)
    return _bus(found, column), number(run.voltages[step, column], "p.u.")


def _load(found: Analysis, case: int) -> str:
    return f"at a load of {number(found.loop.model.load_mw[case], 'MW', 3)}"


def _place(found: Analysis, case: int, run: Steps) -> str:
    attack = f"the attacker at {_series(run.attacks[:1], 3)} Mvar"
    return f"{_load(found, case)} with {attack if run.attacks.any() else 'no attack'}"


def _between(setpoints: Floats) -> str:
    widest = setpoints[:, np.ptp(setpoints, axis=0).argmax()]
    decimals = 3 if np.ptp(widest) > 0.01 else 5
    return f"between {fixed(widest.min(), decimals)} and {fixed(widest.max(), decimals)} Mvar"


def _series(rows: Floats, decimals: int, most: int = 10) -> str:
    texts = ["/".join(fixed(value, decimals) for value in row) for row in rows]
    texts = [text.replace("nan", "diverged") for text in texts]
    return ", ".join(texts if len(texts) <= most else [*texts[:3], "…", *texts[-3:]])
