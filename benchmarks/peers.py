"""Times DynTensor beside ONNX Runtime and OpenVINO on the folders that workloads/ writes."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[dict[str, Any]], object]

MODES = {"native": {}, "avx2": {"cpu": "x86-64-v3"}, "bf16": {"precision": "bf16"}}


def load(engine: str, model: Path, threads: int, mode: str) -> Run:
    os.environ["DYNTENSOR_CACHE_DIR"] = ""
    if mode == "avx2":
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    module = __import__(engine)
    if engine == "dyntensor":
        return module.compile(model, threads=threads, **MODES[mode]).run
    if engine == "onnxruntime":
        options = module.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        session = module.InferenceSession(model, options)
        return lambda inputs: session.run(None, inputs)
    # OpenVINO would otherwise compute in bfloat16 where the CPU has it.
    precision = MODES[mode].get("precision", "f32")
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": precision}
    request = module.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True)


def measure(engine: str, workload: Path, threads: int, mode: str) -> tuple[float, float]:
    """Returns the median milliseconds of a pass and the seconds of compiling, or infinities."""
    names = json.loads((workload / "workload.json").read_text())["bench"]
    calls = [dict(np.load(workload / name / "inputs.npz")) for name in names]
    start = time.perf_counter()
    try:
        run = load(engine, workload / "model.onnx", threads, mode)
    except RuntimeError:
        return np.inf, np.inf
    compiling = time.perf_counter() - start
    seconds: list[float] = []
    while len(seconds) < 5 or sum(seconds) < 1:
        start = time.perf_counter()
        for inputs in calls:
            run(inputs)
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds[1:]), compiling


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--mode", choices=MODES, default="native", help="ONNX Runtime has only the native one"
    )
    args = parser.parse_args()

    engines = ["dyntensor", *["onnxruntime"] * (args.mode == "native"), "openvino"]
    print(f"{'ms':16}{''.join(f'{engine:>13}' for engine in engines)}     speed-up   compile, s")
    # A process per measurement keeps one engine's idle threads out of another's way.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for workload in sorted(spec.parent for spec in args.folder.rglob("workload.json")):
            terms = workload, args.threads, args.mode
            rounds = [
                [pool.apply(measure, (engine, *terms)) for engine in engines]
                for _ in range(args.rounds)
            ]
            best, compiling = np.min(rounds, axis=0).T
            times = "".join(f"{ms:13.3f}" for ms in best)
            speed_up = best[1:].min() / best[0]
            print(f"{workload.name:16}{times}{speed_up:12.2f}x{compiling[0]:13.1f}", flush=True)


if __name__ == "__main__":
    main()
