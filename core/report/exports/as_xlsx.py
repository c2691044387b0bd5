"""The rule table as a workbook: what the tree is on one sheet, and its rules on another."""

from io import BytesIO
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from core.errors import InputError
from core.report.exports import rule_table
from core.report.exports.about import wrapped
from core.tree.model import Tree

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384


def write(tree: Tree) -> bytes:
    header, rows = rule_table.header(tree), list(rule_table.rows(tree))
    longest = max(len(cell) for row in rows for cell in row if isinstance(cell, str))
    if len(rows) >= MOST_ROWS or len(header) > MOST_COLUMNS or longest > rule_table.CELL_CHARACTERS:
        raise InputError("This rule table is larger than Excel can hold. Export it as CSV.")
    book = Workbook(write_only=True)
    about, rules = book.create_sheet("About"), book.create_sheet("Rules")
    about.column_dimensions["A"].width = 140
    for line in wrapped(rule_table.notes(tree), 1000):
        about.append([_cell(about, line)])

    rules.freeze_panes = "C2"
    rules.auto_filter.ref = f"A1:{get_column_letter(len(header))}{len(rows) + 1}"
    texts = range(3, 4 + len(tree.signature.outputs))
    for column in range(3, len(header) + 1):
        rules.column_dimensions[get_column_letter(column)].width = 80 if column in texts else 24
    titles = [_cell(rules, title) for title in header]
    for title in titles:
        title.font = Font(bold=True)
    rules.append(titles)
    for row in rows:
        rules.append([_cell(rules, value) for value in row])
    book.save(file := BytesIO())
    return file.getvalue()


def _cell(sheet: Any, value: rule_table.Cell) -> Any:
    """Left to itself, openpyxl drops a number's 17th digit, and takes "=…" for a formula."""
    if value is None:
        return None
    cell = WriteOnlyCell(sheet, str(value))
    cell.data_type = "s" if isinstance(value, str) else "n"
    return cell
