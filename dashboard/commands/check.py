"""voltleaf check and voltleaf gate"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from core.errors import InputError
from dashboard.commands.frame import Outcome
from dashboard.commands.options import RANGE, ActorFile, ActorOptions, Agent

if TYPE_CHECKING:
    from dashboard.catalog import Catalog

Seconds = Annotated[
    float, Option(metavar="S", help="The time for each proof, past which it ends as unknown.")
]


@dataclass(frozen=True)
class DomainOptions:
    box: Annotated[
        list[str] | None,
        Option(metavar=RANGE, help=f"For all voltages, for each input, or NAME={RANGE} for one."),
    ] = None
    where: Annotated[
        list[str] | None, Option(metavar="FORMULA", help="A condition that narrows the domain.")
    ] = None


@dataclass(frozen=True)
class Requirements:
    require: Annotated[
        list[str] | None,
        Option(metavar="FORMULA", help="What must hold, such as 'V4 > 1.02 implies act_0 <= 0'."),
    ] = None
    properties: Annotated[
        Path | None, Option(metavar="FILE", help="A list of properties, as TOML.")
    ] = None

    def listed(self) -> list[Any]:
        from core.proof.properties import load_properties

        filed = load_properties(self.properties) if self.properties else []
        if self.properties and not filed:
            raise InputError(f"{self.properties.name} lists no property; add at least one.")
        return [*filed, *(self.require or ())]


def check(
    actor: ActorFile,
    *,
    asked: Requirements,
    vnnlib: Annotated[
        Path | None, Option(metavar="FILE", help="A VNN-LIB file, which has its own domain.")
    ] = None,
    domain: DomainOptions,
    seconds: Seconds = 60,
    agent: Agent = None,
    stated: ActorOptions,
) -> Outcome:
    """Prove that an actor meets requirements, or find where it does not."""
    from core.proof.vnnlib import check_vnnlib
    from dashboard.commands import verdicts as say

    if vnnlib and any((asked.require, asked.properties, domain.box, domain.where)):
        raise InputError("A VNN-LIB file has its own domain and requirement. Give --vnnlib alone.")
    if not (vnnlib or asked.require or asked.properties):
        raise InputError(
            "Say what to check: --require FORMULA, --properties FILE or --vnnlib FILE."
        )
    subject = say.chosen(actor, agent, domain.box, **stated.keywords())
    if not vnnlib:
        return say.verdicts(subject, domain.where or (), asked.listed(), seconds)
    with say.shares("Checking") as advance:
        result = check_vnnlib(subject.policy, vnnlib, seconds, advance)  # type: ignore[arg-type]
    answer = {"proven": "unsat", "violated": "sat", "unknown": "unknown"}[result.verdict]
    lines = [f"{result.verdict} ({answer}): {result.sentence}", result.reason]
    if result.worst and result.counterexample:
        lines.append(f"X = {list(result.worst.input)}, Y = {list(result.worst.action)}")
    data = result.to_dict() | {"vnnlib": answer}
    return Outcome([*filter(None, lines)], data, say.STATUS[result.verdict])


def gate(
    study: Annotated[
        str, Argument(metavar="STUDY", help="A bundled or stored study's name, a folder or a file.")
    ],
    *,
    actor: Annotated[
        Path | None, Option(metavar="FILE", help="A new actor, to check in the agent's place.")
    ] = None,
    agent: Annotated[
        str | None, Option(metavar="NAME", help="One agent; by default all that have a list.")
    ] = None,
    workspace: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for what you store.")
    ] = None,
    seconds: Seconds = 60,
    stated: ActorOptions,
) -> Outcome:
    """Check the properties that were saved with a study, as a release gate."""
    from core.actor.load import load_actor
    from core.proof.flips import on_terms_of
    from core.report.view import opening_view
    from dashboard.checklists import saved_checklist
    from dashboard.commands import verdicts as say

    catalog, key = _found(study, workspace, {} if actor else stated.keywords())
    actors = catalog.study(key).actors
    agents = [opening_view(catalog.study(key), agent).agent] if agent else list(actors)
    lists = {name: saved for name in agents if (saved := saved_checklist(catalog, key, name))}
    if not lists:
        raise InputError(
            f"No properties are saved for {agent or study} in {catalog.workspace.folder}. "
            "Save a list on the Verify page, or use voltleaf check --properties FILE."
        )
    if actor and len(lists) > 1:
        raise InputError(f"Say whose place the new actor takes: --agent {' or '.join(lists)}.")
    lines: list[str] = []
    answers: dict[str, dict[str, Any]] = {}
    for name, saved in lists.items():
        subject = say.Chosen(name, actors[name], saved.box)
        notes: tuple[str, ...] = ()
        if actor:
            new = load_actor(actor, **stated.keywords())
            matched, notes = on_terms_of(actors[name], new)
            subject = say.Chosen(actor.stem, matched, saved.box)
        outcome = say.verdicts(subject, saved.conditions, saved.properties, seconds)
        lines += [*outcome.lines, *notes, ""]
        answers[name] = outcome.data | {"notes": notes}
        if actor:
            answers[name]["actor"]["sha256"] = new.digest
    found = {each["verdict"] for each in answers.values()}
    verdict = next(word for word in ("violated", "unknown", "proven") if word in found)
    lines.append("The gate is passed." if verdict == "proven" else "The gate is not passed.")
    return Outcome(lines, {"verdict": verdict, "agents": answers}, say.STATUS[verdict])


def _found(name: str, workspace: Path | None, options: dict[str, Any]) -> tuple["Catalog", str]:
    """A catalog that has the study, and its key there."""
    from core.study.opening import open_files
    from dashboard.catalog import OPENED, Catalog

    if Path(name).exists():
        return Catalog(open_files([name], **options), workspace), OPENED
    if options:
        raise InputError("Options that describe an actor's file need --actor FILE.")
    catalog = Catalog(None, workspace)
    keys = [key for key, title in catalog.titles().items() if name in (key, title)]
    if len(keys) > 1:
        raise InputError(f"Several studies are named {name!r}. Give one of {', '.join(keys)}.")
    if not keys:
        raise InputError(f"{name!r} is no file, and no study in {catalog.workspace.folder}.")
    return catalog, keys[0]
