"""Times DynTensor beside ONNX Runtime and OpenVINO on the folders that workloads/ writes."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[dict[str, Any]], object]


def load(engine: str, model: Path, threads: int) -> Run:
    module = __import__(engine)
    if engine == "dyntensor":
        return module.compile(model, threads=threads).run
    if engine == "onnxruntime":
        options = module.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        session = module.InferenceSession(model, options)
        return lambda inputs: session.run(None, inputs)
    # OpenVINO would otherwise compute in bfloat16 where the CPU has it.
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = module.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True)


def time_pass(engine: str, workload: Path, threads: int) -> float:
    """Returns the median milliseconds of a pass over the inputs, or infinity for a refusal."""
    names = json.loads((workload / "workload.json").read_text())["bench"]
    calls = [dict(np.load(workload / name / "inputs.npz")) for name in names]
    try:
        run = load(engine, workload / "model.onnx", threads)
    except RuntimeError:
        return np.inf
    seconds: list[float] = []
    while len(seconds) < 5 or sum(seconds) < 1:
        start = time.perf_counter()
        for inputs in calls:
            run(inputs)
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    engines = ["dyntensor", "onnxruntime", "openvino"]
    print(f"{'ms':16}{''.join(f'{engine:>13}' for engine in engines)}     speed-up")
    # A process per measurement keeps one engine's idle threads out of another's way.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for workload in sorted(spec.parent for spec in args.folder.rglob("workload.json")):
            rounds = [
                [pool.apply(time_pass, (engine, workload, args.threads)) for engine in engines]
                for _ in range(args.rounds)
            ]
            best = np.min(rounds, axis=0)
            times = "".join(f"{ms:13.3f}" for ms in best)
            print(f"{workload.name:16}{times}{best[1:].min() / best[0]:12.2f}x", flush=True)


if __name__ == "__main__":
    main()
