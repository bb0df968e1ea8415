"""Shows that the time and the memory of a loop are linear in its number of steps.

Each model is an ONNX Loop around a recurrent cell, which collects the states in another way. Each
length runs in a process of its own, whose peak memory is measured beyond that of its inputs.
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import dyntensor
import numpy as np
import onnx
import onnx.parser

WIDTH = 32
LENGTHS = (2_000, 20_000, 200_000)

MODEL = """
<ir_version: 10, opset_import: ["" : 17]>
cell (float[T, 1, {width}] x, float[1, {width}] h0, int64 steps) => ({result} y) {{
  going = Constant <value = bool {{1}}> ()
  {start}
  h, all = Loop (steps, going, h0, none) <
    body = step (int64 i, bool goes, float[1, {width}] old, {carried} some)
        => (bool again, float[1, {width}] new, {carried} more) {{
      row = Gather (x, i)
      input = MatMul (row, w)
      memory = MatMul (old, r)
      sum = Add (input, memory)
      new = Tanh (sum)
      {again}
      {collect}
    }}>
  {finish}
}}
"""
COUNTED = {"again": "again = Identity (goes)"}
TESTED = {"again": "again = Less (i, steps)"}
LIST = {
    "result": f"float[T, 1, {WIDTH}]",
    "carried": f"seq(float[1, {WIDTH}])",
    "start": "none = SequenceEmpty ()",
    "collect": "more = SequenceInsert (some, new)",
    "finish": "y = ConcatFromSequence <axis = 0, new_axis = 1> (all)",
}
CACHE = {
    "result": f"float[T, {WIDTH}]",
    "carried": f"float[N, {WIDTH}]",
    "start": "none = Identity (h0)",
    "collect": "more = Concat <axis = 0> (some, new)",
    "finish": "y = Identity (all)",
}
KINDS = {
    "list, counted": LIST | COUNTED,
    "list, tested": LIST | TESTED,
    "concatenation": CACHE | COUNTED,
}


def build(kind: str) -> onnx.ModelProto:
    model = onnx.parser.parse_model(MODEL.format(width=WIDTH, **KINDS[kind]))
    weights = np.random.default_rng(0).standard_normal((2, WIDTH, WIDTH), np.float32) / WIDTH
    for name, values in zip("wr", weights, strict=True):
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return model


def get_resident_bytes() -> int:
    with open("/proc/self/statm") as pages:
        return int(pages.read().split()[1]) * resource.getpagesize()


def measure(kind: str, steps: int, threads: int) -> tuple[float, int]:
    """Returns the best time in seconds, and the bytes that the model holds afterwards."""
    model = dyntensor.compile(build(kind), threads=threads)
    x = np.random.default_rng(1).standard_normal((steps, 1, WIDTH), np.float32)
    inputs = {"x": x, "h0": x[0], "steps": np.array(steps)}
    before = get_resident_bytes()
    times = []
    for _ in range(5):
        start = time.perf_counter()
        model.run(inputs)
        times.append(time.perf_counter() - start)
    return min(times), get_resident_bytes() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    threads = parser.parse_args().threads
    print(f"{'states kept by':<16}{'steps':>8}{'ms':>9}{'ns/step':>9}{'MB':>8}{'bytes/step':>12}")
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for kind in KINDS:
            for steps in LENGTHS:
                seconds, size = pool.submit(measure, kind, steps, threads).result()
                print(
                    f"{kind:<16}{steps:>8}{seconds * 1e3:>9.2f}{seconds * 1e9 / steps:>9.0f}"
                    f"{size / 1e6:>8.1f}{size / steps:>12.0f}"
                )


if __name__ == "__main__":
    main()
