"""The rule table as one rectangular CSV, with the notes as rows of their own kind."""

import re

from core.report.exports import rule_table
from core.report.exports.digits import number_lines
from core.tree.model import Tree

# In much of Europe a spreadsheet splits at semicolons, where a formula could then start.
_AFTER_A_SEMICOLON = re.compile(r';(?=[ "]*[=+\-@])')


def write(tree: Tree) -> bytes:
    header, (texts, numbers) = rule_table.header(tree), rule_table.table(tree)
    notes = [["note", "", line] for line in rule_table.notes(tree)]
    lines = [_line(row, len(header)) for row in (header, *notes)]
    width = len(header) - numbers.shape[1]
    rows = zip(texts, number_lines(numbers), strict=True)
    lines += [f"{_line(row, width)},{digits}" for row, digits in rows]
    # Excel takes the file for UTF-8 only if it has a byte order mark.
    return _AFTER_A_SEMICOLON.sub(";'", "\r\n".join([*lines, ""])).encode("utf-8-sig")


def _line(cells: list[str], width: int) -> str:
    """The csv module reads every character, which takes longer than all the rest."""
    quoted = [
        '"' + cell.replace('"', '""') + '"'
        if "," in cell or '"' in cell or "\n" in cell or "\r" in cell
        else cell
        for cell in cells
    ]
    return ",".join(quoted) + "," * (width - len(cells))
