"""A log's voltage quality in words."""

import numpy as np

from core.grid import statistics
from core.report.wording.numbers import counted, listed, number, percent, span


def statistics_lines(found: statistics.Statistics) -> list[str]:
    """Time outside the band, the weeks, the largest gradient and the swing alarm."""
    if np.isnan(found.outside_share).all():
        return ["The log has no voltage values."]
    band, worst = span(*found.band, "p.u."), int(np.nanargmax(found.outside_share))
    values = "10-minute means" if found.basis == "means" else "rows"
    lines = [
        f"{found.buses[worst]} is outside {band} the most: in "
        f"{percent(found.outside_share[worst])} of its {values}."
        if found.outside_share[worst]
        else f"All {values} are within {band}"
    ]
    if found.basis == "untimed":
        lines.append("The log has no times, so EN 50160's weeks cannot be counted.")
    else:
        verdicts = [week.verdict for week in found.weeks]
        words = {"met": "met in", "missed": "missed in", "incomplete": "open for lack of data in"}
        parts = [f"{words[v]} {counted(verdicts.count(v), 'week')}" for v in words if v in verdicts]
        lines.append(f"The rule of 95 % of each week is {listed(parts)}.")
    if found.basis == "rows":
        lines[-1] += (
            f" Rows are {number(found.step_minutes or 0)} minutes apart, so each stands in for "
            "EN 50160's 10-minute means."
        )
    if not np.isnan(found.gradient).all():
        bus, unit = int(np.nanargmax(found.gradient)), "%/min" if found.step_minutes else "% a step"
        lines.append(
            f"The largest gradient between two rows is {number(found.gradient[bus], unit, 3)}, "
            f"at {found.buses[bus]}."
        )
    swings = (
        f"{statistics.ALARM_SWINGS} swings of {number(found.swing_size)} p.u. in quick succession"
    )
    buses = [bus for bus, swinging in zip(found.buses, found.swinging, strict=True) if swinging]
    alarm = (
        f"Swing alarm in {percent(found.alarm.mean())} of the rows: {swings}, at {listed(buses)}."
    )
    return [*lines, alarm if buses else f"No swing alarm: no bus makes {swings}."]
