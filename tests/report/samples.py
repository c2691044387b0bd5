"""Studies with every kind of actor and log that the Explain page has to draw."""

from base64 import b64decode
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from core.actor.signature import Input, Meaning, Output, Signature
from core.log.model import Log
from core.study.model import Study
from tests.nets import random_actor

MARKUP = "<b>A</b> & <img src=x onerror=alert(1)> $x$"


def on_grid(actor, sign="injects", label=""):
    """The actor with voltages for inputs, and a setpoint in Mvar for its output."""
    inputs = tuple(
        Input(f"V{i + 1}", label or f"Bus {i + 1}", "voltage", "p.u.")
        for i in range(actor.input_count)
    )
    outputs = tuple(Output(f"Q{i + 1}") for i in range(actor.output_count))
    return replace(actor, signature=Signature(inputs, outputs, Meaning("Mvar", sign, "setpoint")))


@cache
def zoo():
    """Actors of every kind, with no log."""
    car = random_actor((2, 8, 8, 1), seed=5, output="tanh")
    ranged = (Input("position", range=(-1.2, 1.6)), Input("speed", range=(0.7, 1.3)))
    actors = {
        "plain": random_actor((2, 8, 8, 1), seed=1),
        "one": on_grid(random_actor((1, 8, 8, 1), seed=2)),
        "three": on_grid(random_actor((3, 6, 6, 1), seed=3)),
        "four": on_grid(random_actor((4, 5, 5, 1), seed=4)),
        "tanh": on_grid(random_actor((2, 8, 8, 1), seed=1, output="tanh"), "absorbs"),
        "outputs": on_grid(random_actor((2, 8, 8, 3), seed=6, output="clip")),
        "argmax": random_actor((2, 8, 8, 3), seed=8, output="argmax"),
        "ranged": replace(car, signature=replace(car.signature, inputs=ranged)),
        "wide": on_grid(random_actor((2, 256, 256, 1), seed=0)),
        "partial": on_grid(random_actor((9, 32, 32, 1), seed=0)),
        "markup": on_grid(random_actor((2, 4, 1), seed=1), label=MARKUP),
    }
    return Study("Every kind of actor", actors)


def field_study(rows=600, buses=3, dated=True, phases=("test",)):
    """Voltages only. Each phase repeats the same times. Bus 1 dips to 0.85 for one step, a third
    of the way through, and is missing for 20 steps from half way."""
    rng = np.random.default_rng(0)
    total = rows * len(phases)
    voltages = 1 + 0.04 * np.sin(np.arange(total) / 17)[:, None]
    voltages = voltages + rng.normal(0, 0.004, (total, buses))
    voltages[rows // 3 :: rows, 0] = 0.85
    voltages[rows // 2 : rows // 2 + 20, 0] = np.nan
    phase = np.repeat(phases, rows)
    steps = pd.DataFrame({"phase": phase, "episode": 0, "training": phase == "train"})
    if dated:
        steps["time"] = np.tile(pd.date_range("2024-01-01", periods=rows, freq="min"), len(phases))
    log = Log(steps, pd.DataFrame(voltages, columns=[f"V{i + 1}" for i in range(buses)]))
    actor = on_grid(random_actor((2, 8, 8, 1), seed=1))
    return Study("Field log", {"controller": actor}, log)


@cache
def large_study(widths=(14, 64, 64, 1), rows=400, output="plain"):
    """An actor whose tree cannot be completed, and a log whose buses mostly move together."""
    rng, buses = np.random.default_rng(0), widths[0]
    swing = np.round(0.04 * np.sin(np.arange(rows) / 17), 2)[:, None] * np.linspace(0.5, 1, buses)
    voltages = 1 + swing + rng.normal(0, 0.001, (rows, buses)) * (np.arange(rows) % 2)[:, None]
    times = pd.date_range("2024-01-01", periods=rows, freq="15min")
    steps = pd.DataFrame({"phase": "test", "episode": 0, "training": False, "time": times})
    log = Log(steps, pd.DataFrame(voltages, columns=[f"V{i + 1}" for i in range(buses)]))
    return Study("Large", {"large": on_grid(random_actor(widths, output=output))}, log)


def unpacked(array):
    """A plotly typed array as numpy's."""
    values = np.frombuffer(b64decode(array["bdata"]), array["dtype"])
    return values.reshape([int(n) for n in array.get("shape", "-1").split(",")])


def trace(figure, name):
    return next(each for each in figure["data"] if each["name"] == name)


def points(figure, name):
    """The points of a named trace, one in each row."""
    found = trace(figure, name)
    return np.column_stack([unpacked(found[key]) for key in "xyz" if key in found]).astype(float)


def raster(figure, name="action"):
    """The centres of a heatmap's pixels, one in each row, and their values."""
    found = trace(figure, name)
    values = unpacked(found["z"])
    rows, columns = np.indices(values.shape).reshape(2, -1)
    x, y = found["x0"] + columns * found["dx"], found["y0"] + rows * found["dy"]
    return np.column_stack([x, y]), values.ravel()


def inside_polygon(point, ring):
    """Whether a point is within a convex, closed outline."""
    corners = ring[np.isfinite(ring).all(axis=1)] - point
    turns = corners[:-1, 0] * corners[1:, 1] - corners[:-1, 1] * corners[1:, 0]
    return len(turns) > 2 and bool((turns >= -1e-9).all() or (turns <= 1e-9).all())
