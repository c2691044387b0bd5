"""How long a report takes once the program is loaded, and how large it is."""

import re
from dataclasses import replace
from time import perf_counter

from core.report.document import WRITERS, Wishes, compose
from core.report.explanation import explain
from core.report.view import opening_view
from core.study.folder import load_study
from core.tree.warmup import warm_up
from dashboard.locations import STUDIES
from tests.nets import random_actor
from tests.report.samples import field_study, on_grid

MINUTES_IN_A_YEAR = 525_600


def measure(name, study, target):
    """Both formats share the content, so its time counts for each."""
    start = perf_counter()
    shown = explain(study, opening_view(study))
    document = compose([shown], Wishes())
    composed = perf_counter() - start
    for suffix, write in WRITERS.items():
        start = perf_counter()
        content = write(document)
        seconds = composed + perf_counter() - start
        pages = len(re.findall(rb"/Type\s*/Page\b", content))
        print(
            f"{name:14} {shown.tree.leaf_count:6,} leaves {suffix:5} {seconds:5.2f} s "
            f"(target {target}); {len(content) / 1e6:.1f} MB (target 15)"
            + f"; {pages} pages (target under 20)"
            * (suffix == ".pdf")
        )
    for each in document.findings:
        if each.verdict == "unknown":
            print(f"  unknown: {each.text}")


def main():
    warm_up()
    for key in ("duel", "paper"):
        measure(key, load_study(STUDIES / key), 3)
    actors = {"controller": on_grid(random_actor((2, 256, 256, 1)))}
    openings = {"controller": {"box": [(0.94, 1.06)] * 2}}  # about 38,000 leaves
    year = replace(field_study(MINUTES_IN_A_YEAR), actors=actors, openings=openings)
    measure("a year of logs", year, 15)


if __name__ == "__main__":
    main()
