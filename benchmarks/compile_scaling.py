"""Shows how the time and memory of a compilation grow with copies of a model in one graph."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnx
import onnx.compose


def repeat(model: onnx.ModelProto, copies: int) -> onnx.ModelProto:
    """Each copy has its own inputs, so that the compiler cannot merge them."""
    graph = onnx.GraphProto()
    for copy in range(copies):
        graph.MergeFrom(onnx.compose.add_prefix_graph(model.graph, f"copy{copy}/"))
    return onnx.helper.make_model(
        graph, ir_version=model.ir_version, opset_imports=model.opset_import
    )


def measure(model: Path) -> tuple[float, float]:
    """Returns the seconds and the peak megabytes of the compiler, started by a new process."""
    script = (
        "import dyntensor, resource, sys; dyntensor.compile(sys.argv[1]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    kilobytes = subprocess.check_output(
        [sys.executable, "-c", script, model], env=os.environ | {"DYNTENSOR_CACHE_DIR": ""}
    )
    return time.perf_counter() - start, int(kilobytes) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 3, 10])
    args = parser.parse_args()

    model = onnx.load(args.model)
    print(f"{'copies':>6}{'nodes':>8}{'seconds':>10}{'peak MB':>10}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        for copies in args.copies:
            onnx.save(repeat(model, copies), path)
            seconds, megabytes = measure(path)
            nodes = copies * len(model.graph.node)
            print(f"{copies:6}{nodes:8}{seconds:10.1f}{megabytes:10.0f}", flush=True)


if __name__ == "__main__":
    main()
