"""How much a log shows, and what was understood of it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from core.log.episodes import default_run, run_starts, runs
from core.log.model import Log
from core.log.names import listed


@dataclass(frozen=True)
class Coverage:
    """`steps` counts the rows that have a value and are not training rows.

    `days` is their simulated or measured time, so two episodes of one day make two days.
    """

    steps: int
    days: float | None
    voltage_range: tuple[float, float] | None
    step_seconds: float | None
    training_steps: int
    empty_steps: int

    @property
    def sentence(self) -> str:
        if not self.steps:
            cause = (
                "only training steps, which do not count" if self.training_steps else "no values"
            )
            return f"The log has {cause}."
        text = f"The log covers {_counted(self.steps, 'step')}"
        if self.days is not None:
            hours = round(self.days * 24, 1)
            span = _counted(round(self.days, 1), "day") if hours >= 24 else _counted(hours, "hour")
            text += f" ({span})"
        if self.voltage_range:
            text += " with voltages from {:.3f} to {:.3f} p.u.".format(*self.voltage_range)
        if self.training_steps:
            text += f", not counting {_counted(self.training_steps, 'training step')}"
        return text.removesuffix(".") + "."


def coverage(log: Log) -> Coverage:
    training = log.steps["training"].to_numpy(dtype=bool)
    filled = np.zeros(len(training), dtype=bool)
    for frame in (log.voltages, *(trace.observations for trace in log.traces.values())):
        filled |= frame.notna().any(axis=1).to_numpy()
    steps, seconds = int((filled & ~training).sum()), _step_seconds(log)
    voltages = log.voltages[~training] if training.any() else log.voltages
    low, high = voltages.min().min(), voltages.max().max()
    return Coverage(
        steps=steps,
        days=None if seconds is None else steps * seconds / 86400,
        voltage_range=None if pd.isna(low) else (float(low), float(high)),
        step_seconds=seconds,
        training_steps=int((filled & training).sum()),
        empty_steps=int((~filled & ~training).sum()),
    )


def describe(log: Log) -> dict[str, Any]:
    """JSON values; under "lines" is the same in plain words."""
    covered, times = coverage(log), log.steps.get("time")
    summary: dict[str, Any] = {
        "rows": len(log.steps),
        "coverage": asdict(covered),
        "start": None if times is None else str(times.min()),
        "end": None if times is None else str(times.max()),
        "voltages": list(log.voltages),
        "gaps": {name: int(n) for name, n in log.voltages.isna().sum().items() if n},
        "agents": {
            agent: {
                "observations": list(trace.observations),
                "actions": [] if trace.actions is None else list(trace.actions),
            }
            for agent, trace in log.traces.items()
        },
        "signals": [] if log.signals is None else list(log.signals),
        "runs": [asdict(run) for run in runs(log)],
        "opens_on": asdict(default_run(log)),
        "notes": list(log.notes),
    }
    return summary | {"lines": [covered.sentence, *_details(log, summary), *log.notes]}


def _details(log: Log, summary: dict[str, Any]) -> list[str]:
    lines = ["Time: not in the file, so steps are counted"]
    if summary["start"]:
        seconds = summary["coverage"]["step_seconds"]
        every = (
            "" if not seconds else f"{seconds / 60:g} min" if seconds >= 60 else f"{seconds:g} s"
        )
        lines = [f"Time: {summary['start']} to {summary['end']}" + (every and f", every {every}")]
    lines.append(f"Voltages: {listed(summary['voltages']) or 'none'}")
    if summary["gaps"]:
        lines.append(
            f"Steps without a value: {listed(f'{k} {n:,}' for k, n in summary['gaps'].items())}"
        )
    for agent, columns in summary["agents"].items():
        answers = listed(columns["actions"]) or "nothing that was logged"
        lines.append(f"Agent {agent}: sees {listed(columns['observations'])} and sets {answers}")
    if summary["signals"]:
        lines.append(f"Other columns: {listed(summary['signals'], 6)}")
    if len(summary["runs"]) > 1:
        episodes = pd.DataFrame(summary["runs"]).groupby("phase", sort=False).size()
        phases = listed(f"{phase} ({_counted(n, 'episode')})" for phase, n in episodes.items())
        lines.append(f"Phases: {phases}; opens on {default_run(log).label}")
    return lines


def _step_seconds(log: Log) -> float | None:
    if "time" not in log.steps:
        return None
    advances = log.steps["time"].diff()[~run_starts(log.steps)].dropna()
    return advances.median().total_seconds() if len(advances) else None


def _counted(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"
