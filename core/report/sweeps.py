"""A sweep by seeds in words, from the rows of `core.learn.sweep.row_of`."""

from collections.abc import Sequence
from statistics import median
from typing import Any

from core.report.training import shown_deviation

Rows = Sequence[dict[str, Any]]
_COLUMNS = {"random_attack": "Common random attack (p.u.)", "attacker": "Its attacker (p.u.)"}


def sweep_sentence(rows: Rows) -> str:
    """It ranks by the random attack alone, since each seed may train an attacker of its own."""
    known = {row["seed"]: row["random_attack"] for row in rows if row["random_attack"] is not None}
    if not known:
        return f"With all {len(rows)} seeds the power flow diverges under random attack."
    best, worst = min(known, key=known.__getitem__), max(known, key=known.__getitem__)
    low, middle, high = map(shown_deviation, (known[best], median(known.values()), known[worst]))
    text = (
        f"Over {len(known)} seeds, mean |V − 1| under one random attack runs from {low} p.u. (seed "
        f"{best}) to {high} (seed {worst}), with a median of {middle}."
    )
    if failed := len(rows) - len(known):
        text += f" With {failed} more, the power flow diverges."
    if "attacker" in rows[0]:
        swings = sum(row["attacker_oscillates"] for row in rows)
        text += f" The attacker oscillates in {swings or 'none'} of the {len(rows)} runs."
    return text


def sweep_table(rows: Rows) -> tuple[list[str], list[list[str]]]:
    """The headings, and a line of texts for each seed."""
    attacks, has_attacker = [key for key in _COLUMNS if key in rows[0]], "attacker" in rows[0]
    lines = [
        [str(row["seed"]), *(shown_deviation(row[key]) for key in attacks)]
        + ["yes" if row["attacker_oscillates"] else "no"] * has_attacker
        for row in rows
    ]
    return ["Seed", *map(_COLUMNS.__getitem__, attacks)] + ["Oscillates"] * has_attacker, lines
