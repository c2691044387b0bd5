"""voltleaf strategies"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from dashboard.commands.files import located
from dashboard.commands.frame import Outcome, Status
from dashboard.commands.options import (
    ActorFile,
    ActorOptions,
    Agent,
    LinkOptions,
    LogOptions,
    TreeOptions,
)

_MOST_LINES = 10


def strategies(
    actor: ActorFile,
    *,
    log: Annotated[
        Path | None, Option(metavar="FILE", help="The log to hold the actor against.")
    ] = None,
    domain: TreeOptions,
    agent: Agent = None,
    stated: ActorOptions,
    reading: LogOptions,
    link: LinkOptions,
) -> Outcome:
    """List what an actor does in its domain that its log never showed."""
    from core.report import captions
    from core.report.unlogged import unlogged
    from core.report.wording import findings as say
    from core.study.opening import open_files
    from dashboard.commands.building import build, requested_view
    from dashboard.commands.verdicts import domain_lines

    paths = [located(actor), *filter(None, [log])]
    study = open_files(paths, **stated.keywords(), **reading.keywords(), **link.keywords())
    shown = build(study, requested_view(study, agent, domain), domain)
    found, signature, view, record = (
        unlogged(shown),
        shown.actor.signature,
        shown.view,
        shown.record,
    )
    result, outputs = found.strategies, range(shown.actor.output_count)
    findings = [
        _plain(each)
        | {"title": say.finding_title(each), "sentence": say.finding_sentence(signature, each)}
        for each in result.findings
    ]
    failures = [
        _plain(each)
        | {"sentence": " ".join(say.failure_sentence(signature, each, o) for o in outputs)}
        for each in found.failures
    ]
    lines = [f"{say.strategies_sentence(result)} {captions.coverage(shown)}".strip(), ""]
    for rank, each in enumerate(findings[:_MOST_LINES], start=1):
        far = f" {say.far_note(signature)}" if each["far_from_log"] else ""
        lines.append(f"{rank}. {each['title']}. {each['sentence']}{far}")
    lines += [*_more(findings), *(each["sentence"] for each in failures)]
    outside = []
    if (rows := found.outside) is not None and record is not None:
        outside = [
            {
                "row": int(record.rows[place]),
                "when": record.when(place),
                "input": point,
                "action": action,
            }
            for place, point, action in zip(
                rows.rows, rows.points.tolist(), rows.actions.tolist(), strict=True
            )
        ]
        lines += ["", say.outside_sentence(rows)]
        for each in outside[:_MOST_LINES]:
            lines.append(
                f"{each['when']}: {say.point_sentence(signature, each['input'], each['action'])}"
            )
    lines += [*_more(outside), *domain_lines(signature, view.box, view.conditions)]
    data = {
        "summary": lines[0],
        "searched": not result.unsearched,
        "log_is_everything": result.log_is_everything,
        "findings": findings,
        "left_out": result.left_out,
        "sensor_failures": failures,
        "outside": outside,
        "box": view.box,
        "where": view.conditions,
    }
    return Outcome(lines, data, Status.INCOMPLETE if result.unsearched else Status.DONE)


def _plain(record: Any) -> dict[str, Any]:
    return {k: v.tolist() if hasattr(v, "tolist") else v for k, v in asdict(record).items()}


def _more(listed: list[Any]) -> list[str]:
    rest = len(listed) - _MOST_LINES
    return [f"--json lists {rest:,} more."] * (rest > 0) + [""] * bool(listed)
