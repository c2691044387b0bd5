"""The rule table as one rectangular CSV, with the notes as rows of their own kind."""

import csv
import re
from io import StringIO
from itertools import chain

from core.report.exports import rule_table
from core.tree.model import Tree

# In much of Europe a spreadsheet splits at semicolons, where a formula could then start.
_AFTER_A_SEMICOLON = re.compile(r';(?=[ "]*[=+\-@])')


def write(tree: Tree) -> bytes:
    header, text = rule_table.header(tree), StringIO()
    notes = (["note", None, line] for line in rule_table.notes(tree))
    csv.writer(text).writerows(
        [*row, *[None] * (len(header) - len(row))]
        for row in chain([header], notes, rule_table.rows(tree))
    )
    # Excel takes the file for UTF-8 only if it has a byte order mark.
    return _AFTER_A_SEMICOLON.sub(";'", text.getvalue()).encode("utf-8-sig")
