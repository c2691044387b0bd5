"""The rule table as one rectangular CSV, with the notes as rows of their own kind."""

import csv
import re
from io import StringIO

from core.report.exports import rule_table
from core.tree.model import Tree

# In much of Europe a spreadsheet splits at semicolons, where a formula could then start.
_AFTER_A_SEMICOLON = re.compile(r';(?=[ "]*[=+\-@])')


def write(tree: Tree) -> bytes:
    header, text = rule_table.header(tree), StringIO()
    writer = csv.DictWriter(text, range(len(header)))  # which fills up short rows
    writer.writerow(dict(enumerate(header)))
    writer.writerows({0: "note", 2: line} for line in rule_table.notes(tree))
    writer.writerows(dict(enumerate(row)) for row in rule_table.rows(tree))
    # Excel takes the file for UTF-8 only if it has a byte order mark.
    return _AFTER_A_SEMICOLON.sub(";'", text.getvalue()).encode("utf-8-sig")
