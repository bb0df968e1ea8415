"""Times a model, beside ONNX Runtime or kernel by kernel."""

from __future__ import annotations

import argparse
import functools
import json
import statistics
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from dyntensor.cli.compare import Run
from dyntensor.cli.console import ExitCode, UsageError, print_json, print_table
from dyntensor.cli.data import Inputs, describe_inputs
from dyntensor.cli.literals import parse_seconds
from dyntensor.cli.models import (
    add_model_arguments,
    get_limits,
    get_options,
    get_source,
    open_model,
)
from dyntensor.cli.outputs import check_suffix
from dyntensor.cli.peer import open_onnxruntime
from dyntensor.cli.samples import add_sample_arguments, get_input_sets
from dyntensor.files import replace_file
from dyntensor.model import KernelRun, Model

_ROUNDS = 3
# Long enough for the other engine's workers to stop spinning.
_SECONDS_BETWEEN_ENGINES = 0.1
_NODES_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, is_run=True)
    add_sample_arguments(parser, sizes="64")
    add = parser.add_argument
    add("--seconds", type=parse_seconds, default=1, help="to time each input set for (default 1)")
    add("--against", choices=["onnxruntime"], help="time this engine too")
    add("--profile", action="store_true", help="time each kernel")
    add("--top", type=int, default=25, metavar="N", help="kernels to print (default 25)")
    add("--trace", type=Path, metavar="FILE", help="write a Chrome trace of the kernels")


def _time(engines: Mapping[str, Run], inputs: Inputs, seconds: float) -> dict[str, list[float]]:
    """Returns the seconds of each call. Engines take turns, so that all see the same machine."""
    samples: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(_ROUNDS):
        for name, run in engines.items():
            if len(engines) > 1:
                time.sleep(_SECONDS_BETWEEN_ENGINES)
            run(inputs)
            end = time.perf_counter() + seconds / _ROUNDS
            while True:
                began = time.perf_counter()
                run(inputs)
                samples[name].append((now := time.perf_counter()) - began)
                if now >= end:
                    break
    return samples


@dataclass
class _Kernel:
    """What one place in the program costs in one pass over the input sets."""

    kernel: str
    nodes: tuple[str, ...]
    calls: int
    ms: float
    gflops: float
    gbytes_per_s: float


def _profile(model: Model, sets: Sequence[Inputs], seconds: float) -> tuple[list[_Kernel], object]:
    """Returns the kernels by their median time, and the trace of the last pass."""
    times = defaultdict(list)
    end = time.perf_counter() + seconds
    passes = 0
    while passes < _ROUNDS or time.perf_counter() < end:
        passes += 1
        runs = [run for inputs in sets for run in model.profile(inputs)]
        places = defaultdict(list)
        for run in runs:
            places[run.kernel, run.nodes].append(run)
        for place, group in places.items():
            times[place].append(sum(run.end_ns - run.begin_ns for run in group))
    kernels = []
    for place, group in places.items():
        ns = max(statistics.median(times[place]), 1)
        flops, size = sum(run.flops for run in group), sum(run.bytes for run in group)
        kernels.append(_Kernel(*place, len(group), ns / 1e6, flops / ns, size / ns))
    return sorted(kernels, key=lambda kernel: -kernel.ms), _make_trace(runs)


def _make_trace(runs: Sequence[KernelRun]) -> object:
    events = [
        {
            "name": run.nodes[0] if run.nodes else run.kernel,
            "ph": "X",
            "pid": 0,
            "tid": 0,
            "ts": (run.begin_ns - runs[0].begin_ns) / 1e3,
            "dur": (run.end_ns - run.begin_ns) / 1e3,
            "args": {
                "kernel": run.kernel,
                "nodes": run.nodes,
                "flops": run.flops,
                "bytes": run.bytes,
            },
        }
        for run in runs
    ]
    return {"traceEvents": events}


def _print_kernels(kernels: Sequence[_Kernel], top: int) -> None:
    total = sum(kernel.ms for kernel in kernels)
    rows = [("ms", "share", "calls", "GFLOP/s", "GB/s", "kernel", "nodes")]
    for k in kernels[:top]:
        hidden = len(k.nodes) - _NODES_SHOWN
        nodes = ", ".join(k.nodes[:_NODES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")
        figures = f"{k.ms:.3f}", f"{k.ms / total:.1%}", str(k.calls), f"{k.gflops:.1f}"
        rows.append((*figures, f"{k.gbytes_per_s:.1f}", k.kernel, nodes))
    print()
    print_table(rows, ">>>>><<")
    print(f"{total:.3f} ms in {len(kernels)} kernels, for one pass over the input sets")


def execute(args: argparse.Namespace) -> ExitCode:
    if not 0 <= args.seconds < float("inf"):
        raise UsageError(f"--seconds must be 0 or more, not {args.seconds}")
    if args.trace:
        check_suffix(args.trace, "--trace", [".json"])
    is_profiled = args.profile or args.trace is not None
    if is_profiled:
        get_source(args.model, "profiling")
    model = open_model(args.model, get_options(args, profile=is_profiled), get_limits(args))
    sets = get_input_sets(args, model)
    engines: dict[str, Run] = {"dyntensor": functools.partial(model.run, timeout=args.timeout)}
    if args.against:
        peer = open_onnxruntime(args.model, model.threads, model.constants, optimise=True)
        engines[args.against] = peer

    timings = []
    rows = [("engine", "median ms", "least ms", "calls", "vs ours", "inputs")]
    for inputs in sets:
        samples, title = _time(engines, inputs, args.seconds), describe_inputs(inputs)
        for name, seconds in samples.items():
            median, least, calls = (
                1e3 * statistics.median(seconds),
                1e3 * min(seconds),
                len(seconds),
            )
            ratio = statistics.median(seconds) / statistics.median(samples["dyntensor"])
            rows.append((name, f"{median:.3f}", f"{least:.3f}", str(calls), f"{ratio:.2f}x", title))
            timing = {"median_ms": median, "least_ms": least, "calls": calls}
            timings.append({"engine": name, "inputs": title} | timing)
    kernels, trace = _profile(model, sets, args.seconds) if is_profiled else ([], None)
    if args.trace:
        with replace_file(args.trace) as file:
            file.write(json.dumps(trace).encode())

    if args.json:
        report = {"threads": model.threads, "timings": timings}
        print_json(report | {"kernels": [asdict(kernel) for kernel in kernels]})
        return ExitCode.SUCCESS
    print_table(rows, "<>>>><")
    if args.profile:
        _print_kernels(kernels, args.top)
    return ExitCode.SUCCESS
