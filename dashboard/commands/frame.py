"""What every command has in common: shared options, --json, the exit status and progress."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass
from enum import IntEnum
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer


class Status(IntEnum):
    DONE = 0
    VIOLATED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    CRASHED = 70


@dataclass(frozen=True)
class Outcome:
    """A command's answer, as `lines` for a reader and as `data` for a program.

    `afterwards` runs once the answer is printed.
    """

    lines: Sequence[str]
    data: dict[str, Any]
    status: Status = Status.DONE
    afterwards: Callable[[], None] | None = None


_JSON = Parameter(
    "as_json",
    Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, typer.Option("--json", help="Print the answer as one JSON object.")],
)


def as_command(function: Callable[..., Outcome]) -> Callable[..., Status]:
    """Adapt a function for typer. A parameter that is a dataclass stands for all its fields."""
    own = signature(function).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    members = {name: signature(group).parameters for name, group in groups.items()}

    @wraps(function)
    def command(as_json: bool, **values: Any) -> Status:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in members[name]})
        outcome = function(**values)
        if as_json:
            print_json(outcome.data)
        else:
            typer.echo("\n".join(map(_printable, outcome.lines)))
        if outcome.afterwards:
            outcome.afterwards()
        return outcome.status

    flat = [each for name in own for each in members.get(name, {name: own[name]}).values()]
    parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in (*flat, _JSON)]
    command.__signature__ = signature(function).replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _printable(line: str) -> str:
    """Names come from users' files, and must not carry control codes to the terminal."""
    return "".join(each if each.isprintable() else " " for each in line)


def print_json(data: dict[str, Any]) -> None:
    # The round trip turns NaN and infinity, which JSON lacks, into null.
    plain = json.loads(json.dumps(data, default=str), parse_constant=lambda _: None)
    typer.echo(json.dumps(plain))


@contextmanager
def progress(doing: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar on a terminal, and nothing elsewhere. Yields a function of the work done and in all."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), "{task.fields[count]}", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(doing, total=None, count="")

        def advance(done: int, total: int | None) -> None:
            count = f"{done / total:.0%}" if total else f"{done:,}"
            bar.update(task, completed=done, total=total, count=count)

        yield advance
