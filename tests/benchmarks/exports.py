"""One decision of the exported C against the network in onnxruntime, and each export's cost."""

import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from core.report.exports import FORMATS
from core.tree.build import build_tree
from tests.nets import random_actor

# Each point is new, so caches stay cold, and waits for the answer before it, so none overlap.
DRIVER = r"""
#include <stdio.h>
#include <time.h>
int voltleaf_act(const double *obs, double *act);
static double points[COUNT][2];
int main(void) {
    double act = 0, sum = 0;
    if (fread(points, sizeof points, 1, stdin) != 1) return 1;
    clock_t start = clock();
    for (int i = 0; i < COUNT; i++) {
        double obs[2] = {points[i][0] + 0 * act, points[i][1]};
        if (voltleaf_act(obs, &act)) return 1;
        sum += act;
    }
    printf("%g %.17g\n", (double)(clock() - start) / CLOCKS_PER_SEC / COUNT, sum);
    return 0;
}
"""


def in_c(tree, points, folder):
    """Seconds for a decision, and the bytes of the compiled tree."""
    (folder / "tree.c").write_bytes(FORMATS[".c"].write(tree))
    (folder / "main.c").write_text(DRIVER)
    for arguments in (["-c", "tree.c"], [f"-DCOUNT={len(points)}", "main.c", "tree.o", "-lm"]):
        subprocess.run(["cc", "-std=c99", "-O2", *arguments], cwd=folder, check=True)
    runs = [subprocess.check_output(folder / "a.out", input=points.tobytes()) for _ in range(5)]
    np.testing.assert_allclose(float(runs[0].split()[1]), tree.predict(points).sum())
    return median(float(run.split()[0]) for run in runs), (folder / "tree.o").stat().st_size


def float32_model(actor):
    """The network as it would be deployed, which is faster than Voltleaf's float64 file."""
    nodes, tensors, signal = [], [], "obs"
    for i, layer in enumerate(actor.layers):
        for name, values in ((f"w{i}", layer.weight), (f"b{i}", layer.bias)):
            tensors.append(numpy_helper.from_array(values.astype(np.float32), name))
        nodes.append(helper.make_node("Gemm", [signal, f"w{i}", f"b{i}"], [f"z{i}"], transB=1))
        nodes.append(helper.make_node("Relu", [f"z{i}"], [signal := f"h{i}"]))
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, width])]
        for name, width in (("obs", 2), (nodes[-2].output[0], 1))
    ]
    graph = helper.make_graph(nodes[:-1], "actor", *ends, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model)
    return model.SerializeToString()


def in_onnxruntime(actor, point):
    """Seconds for a decision on one thread with bound buffers, and the bytes of the model."""
    options, model = onnxruntime.SessionOptions(), float32_model(actor)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    binding, obs = session.io_binding(), point[None].astype(np.float32)
    binding.bind_cpu_input("obs", obs)
    binding.bind_output(session.get_outputs()[0].name)

    def timed(calls=2000):
        start = perf_counter()
        for _ in range(calls):
            session.run_with_iobinding(binding)
        return (perf_counter() - start) / calls

    seconds = median(timed() for _ in range(5))
    np.testing.assert_allclose(binding.copy_outputs_to_cpu()[0], actor.predict(point), atol=1e-4)
    return seconds, len(model)


def main():
    points = np.random.default_rng(0).uniform(0.8, 1.2, (200_000, 2))
    for width, target in ((8, ""), (256, ", target 10")):
        actor = random_actor([2, width, width, 1])
        tree = build_tree(actor, [(0.8, 1.2)] * 2)
        with TemporaryDirectory() as folder:
            ours, our_size = in_c(tree, points, Path(folder))
        theirs, their_size = in_onnxruntime(actor, points[0])
        print(f"{actor.shape}, {tree.leaf_count:,} leaves")
        print(f"  C            {1e9 * ours:8.0f} ns {our_size:12,} bytes of object code")
        print(f"  onnxruntime  {1e9 * theirs:8.0f} ns {their_size:12,} bytes, and the runtime")
        print(f"  {theirs / ours:.0f} times as fast{target} (onnxruntime is called from Python)")
    for each in FORMATS.values():
        start = perf_counter()
        size = len(each.write(tree))
        print(f"{each.title:20} {perf_counter() - start:6.2f} s {size:12,} bytes", flush=True)


if __name__ == "__main__":
    main()
