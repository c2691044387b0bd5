"""Find the column names among the first rows of a text file or a spreadsheet."""

import re
from dataclasses import dataclass

from core.errors import InputError
from core.log.names import names_voltage
from core.log.numbers import GAP_WORDS, is_number
from core.log.times import is_clock, is_date

HEAD_ROWS = 200
_UNIT = re.compile(
    r"[\[(].*[\])]|-?|units?|einheit|p\.? ?u\.?|[km]?(v|w|wh|var|va|a)|%|s|h|min|hz|°c?|deg|utc"
    r"|[-./: dmyhstj]{5,}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    """`start` counts the rows above the data. A column without a name is called "column N"."""

    names: list[str]
    start: int
    notes: tuple[str, ...]


def find_header(rows: list[list[str]]) -> Header:
    """The last row of names above the first row of data, with its units and group names."""
    width = max(map(len, rows), default=0)
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows]
    counts = [sum(_is_value(row[column]) for row in rows) for column in range(width)]
    if not any(counts):
        raise InputError(
            "There is no table of numbers. A log needs a row of column names and rows of data "
            "below it, with commas, semicolons or tabs between the cells."
        )
    valued = [column for column, count in enumerate(counts) if count >= max(counts) / 2]
    labelled: list[int] = []
    for index, row in enumerate(rows):
        cells = [row[column] for column in valued]
        follows_names = labelled[-1:] == [index - 1]
        if follows_names and all(re.search(r"\d[.,．，]\d\d", cell) for cell in cells):
            break  # data, however badly typed
        if _are_names(cells) or (follows_names and _are_units(row)):
            labelled.append(index)
        elif _are_data(cells) and (labelled or all(map(_is_value, cells))):
            break
    if not labelled:
        raise InputError(
            "The columns have no names. Add a row above the data, such as time, V4, V5."
        )
    start = labelled[-1] + 1
    units = [""] * width
    if len(labelled) > 1 and _are_units(rows[labelled[-1]]):
        units = [unit.strip("[]()-") for unit in rows[labelled.pop()]]
    top = labelled[-1]
    names = rows[top]
    if top and _are_groups(rows[top - 1], names):
        top -= 1
        groups = list(rows[top])
        for column in range(1, width):  # a merged cell has its text in the first column only
            groups[column] = groups[column] or groups[column - 1]
        names = [f"{group} {name}".strip() for group, name in zip(groups, names, strict=True)]
    if not names[valued[0]]:
        names[valued[0]] = "index"  # as pandas leaves it
    names = [
        " ".join(f"{name} [{unit}]".split()) if name and unit else name or f"column {index}"
        for index, (name, unit) in enumerate(zip(names, units, strict=True), start=1)
    ]
    above = any(map(any, rows[:top]))
    return Header(names, start, (f"The table starts in row {top + 1}.",) if above else ())


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell) or is_clock(cell)


def _are_names(cells: list[str]) -> bool:
    """Words, or bus numbers after a first cell that is no value, as pandapower writes them."""
    names = [cell for cell in cells if cell.lower() not in GAP_WORDS]
    values = list(filter(_is_value, names))
    if values and (_is_value(cells[0]) or len(set(values)) < len(values)):
        return False
    enough = len(names) > len(cells) / 2 or len(names) == len(cells) - 1 > 0
    return enough and all(map(str.isdecimal, values))


def _are_data(cells: list[str]) -> bool:
    values = sum(map(_is_value, cells))
    words = sum(cell.lower() not in GAP_WORDS for cell in cells) - values
    return values > words and any(map(is_number, cells))


def _are_units(row: list[str]) -> bool:
    return any(row) and all(map(_UNIT.fullmatch, row))


def _are_groups(above: list[str], names: list[str]) -> bool:
    """Whether the row above is needed to tell the columns apart, as in Voltage over Bus 4."""
    given = list(filter(None, names))
    is_title = not any(above[1:])
    tells = any(names_voltage(cell) is not None for cell in above[1:])
    silent = all(names_voltage(name) is None for name in given)
    return not is_title and (len(set(given)) < len(given) or (tells and silent))
