"""Runs the built command-line tools."""

import subprocess
from pathlib import Path

BIN = Path(__file__).parents[2] / "build/bin"


def run_tool(name, *options, text=None):
    done = subprocess.run(
        [BIN / name, *options], input=text, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def run_dyn_opt(text, *options):
    return run_tool("dyn-opt", "--mlir-diagnostic-verbosity-level=warnings", *options, text=text)


def import_onnx(path):
    return run_tool("dyn-translate", "--import-onnx", path)
