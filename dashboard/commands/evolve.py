"""voltleaf evolve"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from core.errors import InputError
from dashboard.commands.files import write_output
from dashboard.commands.frame import Outcome, progress
from dashboard.commands.options import ScenarioFile


def evolve(
    scenario: ScenarioFile,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="By default, the scenario's own.")
    ] = None,
    generations: Annotated[int | None, Option(metavar="N", help="By default 4.")] = None,
    population: Annotated[
        int | None, Option(metavar="N", help="Candidates in a generation; by default 4.")
    ] = None,
    updates: Annotated[
        int | None, Option(metavar="N", help="Training for each candidate; by default 1,000.")
    ] = None,
    opponent: Annotated[
        str | None,
        Option(metavar="ACTOR", help="The other side: a file, volt_var, integral or none."),
    ] = None,
    out: Annotated[
        Path | None,
        Option("-o", "--out", metavar="DIR", help="A new folder for the best trade-offs, as ONNX."),
    ] = None,
) -> Outcome:
    """Evolve a learner's widths and depth for a high reward and few rules."""
    from core.actor.writer import save_actor
    from core.learn.evolve import MOST_RULES, TEST_DAYS
    from core.learn.evolve import evolve as run_search
    from core.report.wording import number

    if out and (out.exists() or not out.parent.is_dir()):
        raise InputError(f"Cannot make the folder {out}. Name a new one, in a folder that exists.")
    budget = {"generations": generations, "population": population, "updates": updates}
    stated: dict[str, Any] = {name: value for name, value in budget.items() if value is not None}
    with progress("Evolving") as advance:
        search = run_search(scenario, seed, opponent=opponent, progress=advance, **stated)

    front, against = search.front, "random attack" if search.attack == "random" else "its opponent"
    lines = [
        f"{len(search.candidates)} networks were trained as the {search.role}. No other beats the "
        f"{len(front)} marked * in both reward and rules.",
        f"The reward is the mean per step over {TEST_DAYS} days against {against}.",
        "",
        f"  {'Network':<16}{'Rules':>10}{'Reward':>12}{'Generation':>12}",
    ]
    for each in sorted(search.candidates, key=lambda candidate: candidate.costs):
        rules = f"{each.rules:,}" if each.rules else f">{MOST_RULES:,}"
        reward = "diverges" if each.reward is None else number(each.reward)
        mark = "*" if each in front else " "
        lines.append(f"{mark} {each.actor.shape:<16}{rules:>10}{reward:>12}{each.generation:>12}")
    if out:
        try:
            out.mkdir()
        except OSError as error:
            raise InputError(f"Cannot make the folder {out}: {error.strerror}.") from error
        for each in front:
            name = f"{search.role}-{each.actor.shape}.onnx"
            write_output(out / name, partial(save_actor, each.actor))
        lines += ["", f"Wrote the marked networks to {out}."]
    return Outcome(lines, search.to_dict())
