"""Calls one model with ever-changing shapes, one call in ten invalid, and watches its memory."""

import argparse
import os
import time
from pathlib import Path

import dyntensor
import numpy as np
import onnx
import onnx.parser

# Kernels, a loop that grows a list, and sizes that depend on data.
GRAPH = """<ir_version: 10, opset_import: ["" : 17]>
soak (float[n, 32] x, int64 steps, int64[1] k) => (float[?, n, ?] best, int64[2, ?] positive) {
    last, states = Loop(steps, , x) <body = step (int64 i, bool go, float[n, 32] state)
            => (bool go_on, float[n, 32] next, float[n, 32] kept) {
        go_on = Identity(go)
        product = MatMul(state, w)
        next = Tanh(product)
        kept = Identity(next)
    }>
    best, places = TopK(states, k)
    zero = Constant<value = float {0}>()
    mask = Greater(last, zero)
    positive = NonZero(mask)
}"""
ALLOWED_GROWTH_MB = 2.0


def get_resident_mb() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def spoil(inputs: dict[str, np.ndarray], kind: int) -> dict[str, np.ndarray]:
    """The first fault shows only after the loop has allocated its results."""
    x = inputs["x"]
    faults = [{"k": np.array([33])}, {"x": x[:, :31]}, {"x": x.astype(np.float64)}, {"y": x}]
    return inputs | faults[kind % len(faults)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    calls = parser.parse_args().calls

    random = np.random.default_rng(0)
    proto = onnx.parser.parse_model(GRAPH)
    weights = random.standard_normal((32, 32), np.float32)
    proto.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    model = dyntensor.compile(proto)
    rows = random.standard_normal((1024, 32), np.float32)

    sizes, refused, began = [], 0, time.perf_counter()
    for call in range(1, calls + 1):
        inputs = {
            "x": rows[: int(2 ** random.uniform(0, 10))],
            "steps": np.array(random.integers(1, 6)),
            "k": random.integers(0, 4, 1),
        }
        try:
            model.run(spoil(inputs, call // 10) if call % 10 == 0 else inputs)
        except dyntensor.RunError:
            refused += 1
        if call % max(calls // 10, 1) == 0:
            sizes.append(get_resident_mb())
            print(f"{call:8} calls  {refused:7} refused  {sizes[-1]:7.1f} MB")
    growth = sizes[-1] - sizes[0]
    print(f"{growth:+.1f} MB after the first tenth, in {time.perf_counter() - began:.1f} s")
    return 0 if growth <= ALLOWED_GROWTH_MB and refused == calls // 10 else 1


if __name__ == "__main__":
    raise SystemExit(main())
