"""The voltage quality of one run of a log, with the times at which to look."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from core.grid.statistics import log_statistics
from core.log.model import Log
from core.report.record import Record
from core.report.wording.numbers import number
from core.report.wording.statistics import statistics_lines
from core.study.model import Study

_MOST_ALARMS = 3


@dataclass(frozen=True)
class Remark:
    """`moments` are labels, each with the row of the log that shows it."""

    text: str
    abnormal: bool = False
    moments: tuple[tuple[str, int], ...] = ()


@lru_cache(maxsize=8)
def quality(study: Study, record: Record) -> tuple[Remark, ...]:
    """Time outside the band, the largest gradient and the swing alarm. Empty without voltages."""
    steps, voltages = (
        table.iloc[record.rows].reset_index(drop=True)
        for table in (record.log.steps, record.log.voltages)
    )
    values = voltages.to_numpy(float)
    if np.isnan(values).all():
        return ()
    found = log_statistics(Log(steps, voltages))
    names = tuple(study.bus_labels.get(bus, bus) for bus in found.buses)
    band, weeks, *gradient, swings = statistics_lines(replace(found, buses=names))

    def moment(label: str, place: int) -> tuple[str, int]:
        return f"{label}: {record.when(place)}", int(record.rows[place])

    extremes = tuple(
        moment(f"{word}, {number(values.flat[at], 'p.u.')}", at // values.shape[1])
        for word, at in (("Lowest", np.nanargmin(values)), ("Highest", np.nanargmax(values)))
    )
    remarks = [Remark(f"{band} {weeks}", bool(np.nanmax(found.outside_share)), extremes)]
    for text in gradient:
        steepest = found.gradient_row[np.nanargmax(found.gradient)]
        remarks.append(Remark(text, False, (moment("Steepest", steepest),)))
    spans = found.alarm_spans
    longest = np.sort(spans[np.argsort(spans[:, 0] - spans[:, 1])[:_MOST_ALARMS], 0])
    word = "Alarm from" if len(spans) <= _MOST_ALARMS else f"A long one of {len(spans):,} alarms"
    return (*remarks, Remark(swings, bool(len(spans)), tuple(moment(word, at) for at in longest)))
