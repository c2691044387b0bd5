"""`core.build_tree` beside its peers, on one thread: python -m tests.benchmarks.engine [NET...]

Each time is the best of several runs, from the weights in memory to all regions. The peers get
their input formats ready-made, and Voltleaf an actor that it has seen before, as under a slider.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import numpy as np

import core
from core.actor.writer import save_actor
from tests.conftest import SPECIMENS
from tests.nets import random_actor

BOX = (0.8, 1.2)
# Widths, the specimen of that shape, the peer, and how many times as fast Voltleaf must be.
ROWS = [
    ((2, 8, 8, 1), "v2_8x8", "affinitree", 10),
    ((2, 64, 64, 1), "v2_64x64", "regioncam", 5),
    ((2, 256, 256, 1), "v2_256x256", "regioncam", 20),
    ((2, 400, 300, 1), "v2_400x300", "regioncam", 20),
    ((3, 64, 64, 1), "v3_64x64", None, None),
    ((4, 32, 32, 1), "v4_32x32", "affinitree", 400),
    ((6, 16, 16, 1), "v6_16x16", "affinitree", 50),
    ((14, 8, 8, 1), "v14_8x8", "affinitree", 15),
]
MILLION_LEAVES = [(3, 110, 110, 1), (4, 48, 48, 1), (6, 22, 21, 1)]


def best_time(run, seconds=1.5):
    times, end = [], perf_counter() + seconds
    while not times or perf_counter() < end:
        started = perf_counter()
        result = run()
        times.append(perf_counter() - started)
    return min(times), result


def regioncam(actor):
    from regioncam import Regioncam

    # Its plane is the square [-1, 1]², which the first layer maps onto the box.
    middle, half = np.mean(BOX), np.ptp(BOX) / 2
    layers = [(layer.weight.T, layer.bias) for layer in actor.layers]
    layers[0] = (layers[0][0] * half, layers[0][1] + middle * layers[0][0].sum(axis=0))
    layers = [(np.array(w, np.float32, order="C"), np.float32(b)) for w, b in layers]

    def run():
        plane = Regioncam(1.0)
        for weight, bias in layers[:-1]:
            plane.linear(weight, bias)
            plane.relu()
        plane.linear(*layers[-1])
        return plane.num_faces

    return run


def affinitree(actor):
    from affinitree import AffFunc, AffTree, Architecture, Polytope, builder

    inputs = actor.input_count
    architecture = Architecture(inputs)
    for layer in actor.layers:
        architecture.linear(AffFunc.from_mats(layer.weight.copy(), layer.bias.copy()))
        if layer is not actor.layers[-1]:
            architecture.relu()
    box = Polytope.hyperrectangle(inputs, [BOX] * inputs)
    domain = AffTree.from_poly(box, AffFunc.identity(inputs), None)
    return lambda: builder.from_layers(architecture, domain, None).num_terminals()


def build(actor, threads=1):
    return core.build_tree(actor, [BOX] * actor.input_count, threads=threads).leaf_count


def megabytes(actor):
    """How far one build raises the peak memory of a fresh process."""
    with TemporaryDirectory() as folder:
        save_actor(actor, Path(folder, "actor.onnx"))
        command = [sys.executable, "-m", __spec__.name, "--memory", f"{folder}/actor.onnx"]
        return float(subprocess.run(command, capture_output=True, check=True).stdout)


def print_memory(path):
    actor = core.load_actor(path)
    build(random_actor((actor.input_count, 2, 1)))
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = peak_kilobytes()
    build(actor)
    print((peak_kilobytes() - before) / 1024)


def peak_kilobytes():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def compare(name, actor, peer, target):
    build(actor)
    ours, leaves = best_time(lambda: build(actor))
    line = f"{name:22}{leaves:9,} leaves{ours * 1e3:9.3f} ms{ours / leaves * 1e6:7.2f} µs/leaf"
    line += f"{megabytes(actor):6.0f} MB"
    if peer:
        theirs, regions = best_time(globals()[peer](actor))
        verdict = "" if theirs / ours >= target else "  MISSED"
        line += f"  {peer:10}{regions:8,}{theirs * 1e3:10.1f} ms{theirs / ours:7.1f}× "
        line += f"(target {target}){verdict}"
    print(line, flush=True)


def main(chosen):
    for widths, specimen, peer, target in ROWS:
        if not chosen or specimen in chosen:
            if SPECIMENS.is_dir():
                compare(
                    specimen, core.load_actor(SPECIMENS / f"nets/{specimen}.onnx"), peer, target
                )
            actor = random_actor(widths, seed=42)
            compare(f"seeded {actor.shape}", actor, peer, target)
    for widths in MILLION_LEAVES if not chosen or "million" in chosen else ():
        actor = random_actor(widths, seed=42)
        compare(f"seeded {actor.shape}", actor, None, None)
        seconds, _ = best_time(lambda actor=actor: build(actor, threads=None))
        print(f"{'  on all cores':38}{seconds * 1e3:9.3f} ms", flush=True)


if __name__ == "__main__":
    print_memory(sys.argv[2]) if "--memory" in sys.argv else main(sys.argv[1:])
