"""The small models that the tests of the Python package and the command share."""

import subprocess
import sys

import numpy as np
import onnx
from dyntensor.cli import main
from support import parse_onnx, random

WEIGHTS = random(8, 64)


def dense(activation="Relu", weights=WEIGHTS):
    return parse_onnx(
        f"""g (float[batch, 8] x) => (float[batch, 64] y) {{
            [project] p = MatMul(x, w)
            [activate] a = {activation}(p)
            [double] y = Add(a, a)
        }}""",
        w=weights,
    )


def run_dense(x, weights=WEIGHTS):
    return 2 * np.maximum(x @ weights, 0)


def top_k():
    return parse_onnx(
        """g (float[n] x, int64[1] k) => (float[?] values, int64[?] indices) {
            [best] values, indices = TopK(x, k)
        }"""
    )


def cache():
    """Appends `x` to `past`, and gives the sum over the longer axis and its place `at`."""
    return parse_onnx(
        """g (float[2, n, 4] past, float[2, k, 4] x, int64 at)
            => (float[2, ?, 4] present, float[2, 4] total, float[2, 4] picked) {
            present = Concat<axis=1>(past, x)
            total = ReduceSum<keepdims=0>(present, axis)
            picked = Gather<axis=1>(present, at)
        }""",
        axis=np.int64([1]),
    )


def count_up():
    """Adds 1 to `x`, `steps` times."""
    return parse_onnx(
        """g (int64 steps, float[n] x) => (float[n] y) {
            y = Loop(steps, , x) <body = b (int64 i, bool c, float[n] v) => (bool d, float[n] u) {
                d = Identity(c)
                u = Add(v, one)
            }>
        }""",
        one=np.float32(1),
    )


def save(model, folder, name="model.onnx", **options):
    onnx.save(model, folder / name, **options)
    return folder / name


def write_library(model, path, cpu):
    assert main(["compile", str(save(model, path.parent)), "-o", str(path), "--cpu", cpu]) == 0
    return path


def run_python(code, *arguments):
    """Returns what `code` prints in a new process."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
