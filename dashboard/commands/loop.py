"""voltleaf loop"""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from core.errors import InputError
from dashboard.commands.frame import Outcome, Status, progress
from dashboard.commands.options import RANGE, ActorOptions, read_range

if TYPE_CHECKING:
    from core.grid.loop.analysis import Analysis
    from core.grid.loop.replay import Replayed

STATUS = {"holds": Status.DONE, "violated": Status.VIOLATED, "undecided": Status.INCOMPLETE}


@dataclass(frozen=True)
class DefenderOptions(ActorOptions):
    mode: Annotated[
        str | None,
        Option(metavar="WORD", help="absolute (a setpoint) or incremental (a step added to it)."),
    ] = None


def loop(
    scenario: Annotated[
        str | None,
        Argument(metavar="[SCENARIO]", help="A TOML file, or a bundled one such as duel."),
    ] = None,
    *,
    defender: Annotated[
        str | None,
        Option(metavar="POLICY", help="An actor, a tree's .json, volt_var, droop or integral."),
    ] = None,
    load: Annotated[
        str | None,
        Option(
            metavar="CASE",
            help="all (the default), lightest, median, heaviest, '1 to 2 MW', or a time.",
        ),
    ] = None,
    band: Annotated[str, Option(metavar=RANGE, help="The voltage band in p.u.")] = "0.9:1.1",
    dv_dq: Annotated[
        str | None, Option(metavar="SLOPE", help="Instead of a scenario: p.u. per Mvar injected.")
    ] = None,
    voltage: Annotated[
        str | None, Option(metavar="PU", help="With --dv-dq: the voltage at Q = 0; by default 1.")
    ] = None,
    delay: Annotated[
        int | None, Option(metavar="STEPS", help="With --dv-dq: how late the voltage is seen.")
    ] = None,
    stated: DefenderOptions,
) -> Outcome:
    """See whether a defender settles, hunts or leaves the band."""
    from core.grid.loop.analysis import analyse
    from core.grid.loop.gridless import estimate
    from core.report.view import read_number
    from core.report.wording.loop import analysis_lines, estimate_lines

    limits = read_range("--band", band)
    mode = {"setpoint": "absolute", "step": "incremental"}.get(stated.mode or "", stated.mode)
    policy = _policy(defender, stated, mode)
    # The same network can settle in one mode and hunt in the other, so nothing is assumed.
    if hasattr(policy, "signature") and not (mode or policy.signature.meaning.mode):
        raise InputError(
            "The defender does not state whether it gives a setpoint or a step. Add "
            "--mode absolute or --mode incremental."
        )
    if scenario is not None:
        if (dv_dq, voltage, delay) != (None, None, None):
            raise InputError("--dv-dq, --voltage and --delay replace a scenario; give only one.")
        with progress("Closing the loop"):
            found = analyse(scenario, policy, mode, load or "all", limits)
        return Outcome(analysis_lines(found), _data(found), STATUS[found.verdict])
    if dv_dq is None or load is not None or policy is None or isinstance(policy, str):
        raise InputError(
            "Give a scenario, or else --dv-dq and the defender's file. --load and the built-in "
            "controllers need a scenario."
        )
    rough = estimate(
        policy, read_number(dv_dq), read_number(voltage or "1"), delay or 0, mode, limits
    )
    lines = estimate_lines(rough)
    data = {
        "verdict": rough.verdict,
        "basis": "linear model",
        "dynamics": rough.behaviour.name.lower(),
        "equilibria": [asdict(rest) for rest in rough.equilibria],
        "setpoints": [rough.run.min(), rough.run.max()],
        "lines": lines,
    }
    return Outcome(lines, data, STATUS[rough.verdict])


def _policy(defender: str | None, stated: DefenderOptions, mode: str | None) -> Any:
    from pathlib import Path

    from core.actor.load import load_actor
    from core.grid.controllers import CONTROLLERS
    from core.grid.loop.system import in_mode
    from core.tree.storage import load_tree

    keywords = replace(stated, mode=None).keywords()
    is_tree = defender is not None and defender.lower().endswith(".json")
    if defender is not None and defender not in ("none", *CONTROLLERS) and not is_tree:
        return in_mode(load_actor(defender, **keywords), mode)
    if keywords:
        option = next(iter(keywords)).replace("_", "-")
        raise InputError(f"--{option} describes an actor's file given as --defender. Leave it out.")
    return load_tree(Path(defender)) if defender and is_tree else defender


def _data(found: "Analysis") -> dict[str, Any]:
    from core.grid.loop.orbits import Behaviour
    from core.report.wording.loop import analysis_lines

    chart, (below, above) = found.map, found.loop.model.margins
    return {
        "verdict": found.verdict,
        "basis": "linear model",
        "dynamics": found.dynamics,
        "mode": "incremental" if found.loop.incremental else "absolute",
        "buses": found.grid.buses,
        "margin": {"below": below.tolist(), "above": above.tolist()},
        "band": {
            "verdict": found.band_verdict,
            "limits": found.band,
            "lowest": found.bounds.lowest.tolist(),
            "highest": found.bounds.highest.tolist(),
            "clearance": found.clearance,
            "worst_attack": _replayed(found, found.attack),
        },
        "cycles": [_replayed(found, each) for each in found.cycles],
        "equilibria": [_replayed(found, each) for each in found.equilibria],
        "leaves": [row._asdict() for row in found.by_leaf()],
        "map": {
            "load_mw": chart.load_mw.tolist(),
            "attacks": chart.attacks.tolist(),
            "behaviours": [[Behaviour(c).name.lower() for c in row] for row in chart.behaviours],
        },
        "reachable": found.loop.reach.conditions(found.loop.policy.signature),
        "lines": analysis_lines(found),
    }


def _replayed(found: "Analysis", replayed: "Replayed") -> dict[str, Any]:
    model = found.loop.model
    runs = {"predicted": replayed.predicted, "ac": replayed.ac}
    return {
        "time": found.grid.times[model.rows[replayed.case]].isoformat(),
        "load_mw": model.load_mw[replayed.case],
        "period": replayed.period or None,
        "leaves": replayed.leaves.tolist(),
        "confirmed": replayed.confirmed,
    } | {
        name: run and {field: rows.tolist() for field, rows in vars(run).items()}
        for name, run in runs.items()
    }
