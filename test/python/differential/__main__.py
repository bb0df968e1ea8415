"""Compares DynTensor with ONNX Runtime on random graphs with dynamic sizes.

Each seed gives one graph, which is compiled once and run on three sets of inputs. Odd seeds
are compiled for x86-64-v3, or on Arm for its baseline, and even ones for this machine. Two graphs
in three have their kernels' memory accesses checked. One graph in five has state, and also runs as
a stream.
"""

import argparse
import faulthandler
import os
import platform
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import dyntensor
import numpy as np
import onnx
import quantized
import streams
from graph import MAX_FLOAT, Value, used_names
from makers import generate

TOLERANCE = 1e-4
TIMEOUT_SECONDS = 120
COMMON_CPU = "x86-64-v3" if platform.machine() == "x86_64" else "aarch64"


@dataclass
class Case:
    model: onnx.ModelProto
    cpu: str
    checks_bounds: bool
    input_sets: list[dict[str, np.ndarray]]
    outputs: list[Value]
    # Rounding errors are relative to the largest number on the way, which may have cancelled.
    scales: list[float]
    # If this is not empty, the sets of inputs are also the steps of a stream.
    carry: dict[str, str]


def make_case(seed, makers):
    has_state = not makers and seed % 5 == 4
    graph, carry = streams.generate(seed) if has_state else (generate(seed, makers), {})
    model, outputs = graph.finish(carry)
    sets = range(graph.num_sets)
    inputs = [graph.values[declared.name] for declared in graph.inputs]
    floats = [graph.values[name] for name in used_names(graph.nodes) if name] + outputs
    floats = [value for value in floats if value.dtype.kind == "f"]
    # Larger numbers are sums of integers, which are exact.
    floats = [v for v in floats if all((abs(array) <= MAX_FLOAT).all() for array in v.arrays)]
    return Case(
        model,
        COMMON_CPU if seed % 2 else "host",
        seed % 3 != 0,
        [{value.name: value.arrays[index] for value in inputs} for index in sets],
        outputs,
        [max((abs(v.arrays[index]).max(initial=1) for v in floats), default=1) for index in sets],
        carry,
    )


def compare(got, want, tolerance):
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return f"is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
    close = abs(got - want) <= tolerance if tolerance else got == want
    if close.all():
        return None
    at = tuple(np.argwhere(~close)[0].tolist())
    return (
        f"differs in {np.sum(~close)} of {want.size} elements; at {at}, {got[at]} is not {want[at]}"
    )


def check(case):
    """Returns what is wrong, if anything."""
    faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True)
    os.environ["DYNTENSOR_CHECK_BOUNDS"] = str(int(case.checks_bounds))
    try:
        model = dyntensor.compile(case.model, cpu=case.cpu, threads=2)
        runs = {"on inputs": map(model.run, case.input_sets)}
        if case.carry:
            runs["in a stream's step"] = streams.run_steps(model, case.carry, case.input_sets)
        for place, all_results in runs.items():
            for index, results in enumerate(all_results):
                for output in case.outputs:
                    tolerance = 0 if output.exact else TOLERANCE * case.scales[index]
                    if fault := compare(results[output.name], output.arrays[index], tolerance):
                        return f"{place} {index}, {output.name} {fault}"
    except (dyntensor.CompileError, dyntensor.RunError) as error:
        return f"{type(error).__name__}: {error}"
    finally:
        faulthandler.cancel_dump_traceback_later()
    return None


def save(case, seed, folder):
    """Returns a command that reproduces the fault and names the first wrong node."""
    folder = folder / f"seed-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(case.model, folder / "model.onnx")
    for index, inputs in enumerate(case.input_sets):
        np.savez(folder / f"inputs-{index}.npz", **inputs)
    return f"dyntensor verify {folder}/model.onnx {folder}/inputs-*.npz"


class Worker:
    """A process that is replaced when it dies, since either engine may crash."""

    def __init__(self):
        self.pool = ProcessPoolExecutor(1)

    def call(self, function, argument, on_crash):
        try:
            return self.pool.submit(function, argument).result()
        except BrokenProcessPool:
            self.pool = ProcessPoolExecutor(1)
            return on_crash


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="that of the first graph")
    parser.add_argument(
        "--save",
        type=Path,
        default=Path(tempfile.gettempdir()) / "dyntensor-differential",
        help="the folder for reproducers",
    )
    parser.add_argument("--seconds", type=float, default=np.inf, help="stop early after this long")
    parser.add_argument("--quantized", action="store_true", help="make graphs of quantised ops")
    args = parser.parse_args()
    make = partial(make_case, makers=quantized.MAKERS if args.quantized else None)
    os.environ["DYNTENSOR_CACHE_DIR"] = ""

    worker = Worker()
    passed = failed = 0
    deadline = time.monotonic() + args.seconds
    for seed in range(args.seed, args.seed + args.graphs):
        if time.monotonic() > deadline:
            break
        case = worker.call(make, seed, on_crash=None)
        if case is None:
            print(f"seed {seed}: skipped, since ONNX Runtime crashed", flush=True)
        elif fault := worker.call(check, case, on_crash="crashed or hung"):
            failed += 1
            print(f"seed {seed} ({case.cpu}): {fault}\n  {save(case, seed, args.save)}", flush=True)
        else:
            passed += 1
    print(f"{passed} graphs agree, {failed} do not")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
