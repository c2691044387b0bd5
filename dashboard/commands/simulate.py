"""voltleaf simulate"""

from pathlib import Path
from typing import Annotated

from typer import Option

from dashboard.commands.files import check_output, write_output
from dashboard.commands.frame import Outcome, progress
from dashboard.commands.options import ActorOptions, ScenarioFile

Side = Annotated[
    str | None,
    Option(
        metavar="POLICY",
        help="An actor's file, volt_var, droop, integral or none. By default, as in the scenario.",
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

    def policy(choice: str | None) -> Choice:
        is_file = choice not in (None, "none", *CONTROLLERS)
        return load_actor(choice, **stated.keywords()) if is_file else choice

    plan = load_scenario(scenario)
    named = [plan.grid.file, plan.attacker.file, plan.defender.file]
    named += [profile.file for profile in plan.profiles]
    check_output(out, [".csv"], [attacker, defender, stated.normalizer, *named])
    with progress("Simulating") as advance:
        log = run_scenario(plan, policy(attacker), policy(defender), advance)
    write_output(out, lambda draft: write_log(log, draft))
    data = describe(log)
    return Outcome([*data["lines"], f"Wrote {out}"], data | {"file": out})
