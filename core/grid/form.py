"""A scenario as a form: typed text for each key of the TOML file, under its dotted path."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from core.errors import InputError
from core.grid.files import with_files
from core.grid.form_fields import LISTS, SECTIONS, Field
from core.grid.scenario import Scenario, parse_scenario

Form = dict[str, str]
MOST_ROWS = 64


@dataclass(frozen=True)
class Group:
    """A section's own fields, or one row of a list, in which case `row` is the row's path."""

    title: str
    fields: tuple[Field, ...]
    row: str = ""


def row_count(form: Mapping[str, str], rows: str) -> int:
    first = LISTS[rows].fields[0].path
    return next((i for i in range(MOST_ROWS) if f"{rows}.{i}.{first}" not in form), MOST_ROWS)


def groups(form: Mapping[str, str], section: str) -> list[Group]:
    title, own, rows = SECTIONS[section]
    found = [Group(title, _under(section, own))]
    for index in range(row_count(form, rows) if rows else 0):
        name, row = f"{LISTS[rows].noun.capitalize()} {index + 1}", f"{rows}.{index}"
        found.append(Group(name, _under(row, LISTS[rows].fields), row))
    return found


def _under(parent: str, fields: tuple[Field, ...]) -> tuple[Field, ...]:
    return tuple(replace(each, path=f"{parent}.{each.path}".lstrip(".")) for each in fields)


def fields_of(form: Mapping[str, str]) -> list[Field]:
    return [field for name in SECTIONS for group in groups(form, name) for field in group.fields]


def applies(field: Field, form: Mapping[str, str]) -> bool:
    """Whether the choices beside a field give it a meaning. If not, it is hidden and left out."""
    parent = field.path.rpartition(".")[0]
    return field.when(lambda sibling: form.get(f"{parent}.{sibling}", ""))


def form_of(fields: dict[str, Any]) -> Form:
    """From a scenario's plain fields, whose files are references. Defaults are filled in."""
    references: list[str] = []

    def stand_in(reference: str) -> str:
        references.append(reference)
        return str(len(references) - 1)

    whole = parse_scenario(with_files(fields, stand_in)).model_dump(mode="json", exclude_none=True)
    whole = with_files(whole, lambda path: references[int(Path(path).name)])

    def value_at(path: str) -> Any:
        def into(part: Any, key: str) -> Any:
            return part[int(key)] if isinstance(part, list) else part.get(key)

        return reduce(into, path.split("."), whole)

    rows = {
        f"{name}.{index}.{listed.fields[0].path}": ""
        for name, listed in LISTS.items()
        for index in range(len(value_at(name)))
    }
    if len(whole["profiles"]) > MOST_ROWS or len(whole["test"]["periods"]) > MOST_ROWS:
        raise InputError(f"The form holds {MOST_ROWS} rows in a list. Use voltleaf train instead.")
    values = {field: value_at(field.path) for field in fields_of(rows)}
    return {f.path: "" if value is None else f.kind.write(value) for f, value in values.items()}


def with_row_added(form: Form, rows: str) -> Form:
    row = f"{rows}.{row_count(form, rows)}"
    return form | {field.path: field.start for field in _under(row, LISTS[rows].fields)}


def with_row_removed(form: Form, row: str) -> Form:
    rows, _, removed = row.rpartition(".")
    kept = {}
    for path, text in form.items():
        match = re.fullmatch(rf"{re.escape(rows)}\.(\d+)\.(.+)", path)
        if not match or int(match[1]) < int(removed):
            kept[path] = text
        elif int(match[1]) > int(removed):
            kept[f"{rows}.{int(match[1]) - 1}.{match[2]}"] = text
    return kept


def scenario_of(form: Mapping[str, str], path_of: Callable[[str], Path]) -> Scenario:
    """`path_of` turns a file's reference into its path; no other text becomes one."""
    fields: dict[str, Any] = {name: {} for name in SECTIONS if name and name not in LISTS}
    for name in LISTS:
        _put(fields, name, [{} for _ in range(row_count(form, name))])
    for field in fields_of(form):
        text = form.get(field.path, "").strip()
        if not applies(field, form) or not (text or field.needed):
            continue
        try:
            if field.holds:
                value = str(path_of(text))
            elif text:
                value = field.kind.read(text)
            else:
                raise InputError("fill this in")
        except InputError as error:
            raise InputError(f"{_place(form, field.path)}: {str(error).rstrip('.')}.") from error
        _put(fields, field.path, value)
    for actuator in (*fields["attacker"]["actuators"], *fields["defender"]["actuators"]):
        actuator["limits"] = [actuator["limits"][end] for end in "01"]
    try:
        return parse_scenario(fields)
    except InputError as error:
        assert isinstance(error.__cause__, ValidationError)
        fault = error.__cause__.errors()[0]
        message = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        message = message.replace("Tuple should", "it must").replace(" after validation", "")
        place = _place(form, ".".join(map(str, fault["loc"])))
        raise InputError(f"{place}: {message}.") from error


def _put(fields: dict[str, Any], path: str, value: Any) -> None:
    *parents, last = path.split(".")
    part: Any = fields
    for key in parents:
        part = part[int(key)] if isinstance(part, list) else part.setdefault(key, {})
    part[last] = value


def _place(form: Mapping[str, str], path: str) -> str:
    """A path in the form's own words, such as Defender, Actuator 2, Bus."""
    section = path.partition(".")[0]
    section = section if section in SECTIONS else ""
    words = [SECTIONS[section].title]
    for group in groups(form, section):
        words += [group.title] * bool(group.row and f"{path}.".startswith(f"{group.row}."))
        words += [f.label for f in group.fields if f"{path}.".startswith(f"{f.path}.")]
    return ", ".join(words)
