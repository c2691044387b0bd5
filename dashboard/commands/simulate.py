"""voltleaf simulate"""

from pathlib import Path
from typing import Annotated

from typer import Option

from core.errors import InputError
from dashboard.commands.files import check_output, write_output
from dashboard.commands.frame import Outcome, progress
from dashboard.commands.options import ActorOptions, ScenarioFile

Side = Annotated[
    str | None,
    Option(
        metavar="POLICY",
        help="An actor's or a tree's file, volt_var, droop, integral or none. Else the scenario's.",
    ),
]


def simulate(
    scenario: ScenarioFile,
    *,
    attacker: Side = None,
    defender: Side = None,
    out: Annotated[Path, Option("-o", "--out", metavar="FILE", help="The log, as .csv.")],
    stated: ActorOptions,
) -> Outcome:
    """Run an attacker and a defender on a scenario's grid, and log it."""
    from core.actor.load import load_actor
    from core.grid.controllers import CONTROLLERS
    from core.grid.players import Choice
    from core.grid.scenario import load_scenario
    from core.grid.simulate import simulate as run_scenario
    from core.log.coverage import describe
    from core.log.writer import write_log
    from core.tree.storage import load_tree

    def policy(choice: str | None) -> Choice:
        if choice is None or choice in ("none", *CONTROLLERS):
            return choice
        if choice.lower().endswith(".json"):
            if stated.keywords():
                raise InputError(f"{choice} is a tree, which holds its meaning. Drop the options.")
            return load_tree(choice)
        return load_actor(choice, **stated.keywords())

    plan = load_scenario(scenario)
    named = [plan.grid.file, plan.attacker.file, plan.defender.file]
    named += [profile.file for profile in plan.profiles]
    check_output(out, [".csv"], [attacker, defender, stated.normalizer, *named])
    with progress("Simulating") as advance:
        log = run_scenario(plan, policy(attacker), policy(defender), advance)
    write_output(out, lambda draft: write_log(log, draft))
    data = describe(log)
    return Outcome([*data["lines"], f"Wrote {out}"], data | {"file": out})
