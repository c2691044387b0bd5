"""The rule table as a workbook: what the tree is on one sheet, and its rules on another."""

from io import BytesIO
from math import isfinite

from xlsxwriter import Workbook

from core.errors import InputError
from core.report.exports import rule_table
from core.report.exports.about import wrapped
from core.tree.model import Tree

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384
_RULE = 1  # the column of the rule's number


class _EveryDigit(float):
    """XlsxWriter formats a number to 16 digits, and a double needs up to 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def write(tree: Tree) -> bytes:
    header, (rows, numbers) = rule_table.header(tree), rule_table.table(tree)
    longest = max(len(cell) for row in rows for cell in row)
    if len(rows) >= MOST_ROWS or len(header) > MOST_COLUMNS or longest > rule_table.CELL_CHARACTERS:
        raise InputError("This rule table is larger than Excel can hold. Export it as CSV.")
    with Workbook(file := BytesIO(), {"constant_memory": True}) as book:
        about, rules = book.add_worksheet("About"), book.add_worksheet("Rules")
        # write_string, since write takes "=…" for a formula and an address for a link.
        about.set_column(0, 0, 140)
        for place, line in enumerate(wrapped(rule_table.notes(tree), 1000)):
            about.write_string(place, 0, line)
        last_text, bold = 2 + len(tree.signature.outputs), book.add_format({"bold": True})
        rules.set_column(2, last_text, 80)
        rules.set_column(last_text + 1, len(header) - 1, 24)
        rules.freeze_panes(1, 2)
        rules.autofilter(0, 0, len(rows), len(header) - 1)
        for column, title in enumerate(header):
            rules.write_string(0, column, title, bold)
        for place, (row, values) in enumerate(zip(rows, numbers.tolist(), strict=True), start=1):
            for column, text in enumerate(row):
                if column != _RULE:
                    rules.write_string(place, column, text)
                elif text:
                    rules.write_number(place, column, int(text))
            for column, value in enumerate(values, start=last_text + 1):
                if isfinite(value):
                    rules.write_number(place, column, _EveryDigit(value))
    return file.getvalue()
