"""Installs a wheel as a user would. CI runs this; opt in with `DYNTENSOR_WHEEL=dist/NAME.whl`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from programs import dense, save

WHEEL = os.environ.get("DYNTENSOR_WHEEL")
USE = """
import dyntensor, pathlib
assert dyntensor.compile("model.onnx").run({"x": [[0.0] * 8]})["y"].shape == (1, 64)
package = pathlib.Path(dyntensor.__file__).parent
for name in "py.typed", "_runtime.pyi", "include/dyntensor.h", "examples/run_model.c":
    assert (package / name).exists()
print(package)
"""
APPLICATION = """
import importlib.metadata, onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
print(onnxruntime.InferenceSession("model.onnx").get_outputs()[0].shape[1])
"""


@pytest.mark.skipif(not WHEEL, reason="DYNTENSOR_WHEEL is not set")
def test_wheel_needs_no_llvm_and_no_compiler(tmp_path):
    programs = tmp_path / "venv/bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "-q", "--no-compile", WHEEL], check=True)
    assert "-manylinux_" in WHEEL
    assert not list(tmp_path.rglob("dyntensor.libs")), "auditwheel has added second copies"
    save(dense(), tmp_path)

    def run(*command):
        environment = {"PATH": str(programs), "HOME": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    package = run("python", "-c", USE).strip()
    assert Path(package).is_relative_to(tmp_path)
    listing = subprocess.check_output(["ldd", *Path(package).glob("bin/*")], text=True)
    assert all(name in listing for name in ("dyn-compile-worker", "libMLIR", "libprotobuf"))
    for line in listing.splitlines():
        system = ("libc.", "libm.", "libstdc++.", "libgcc_s.")
        assert "=>" not in line or package in line or line.strip().startswith(system)
    assert run("python", "-m", "dyntensor.onnxruntime", "-c", APPLICATION) == "64\n"
    assert "Wrote" in run("dyntensor", "compile", "model.onnx", "-o", "model.so")
    if shutil.which("aarch64-linux-gnu-g++"):
        assert "Wrote" in run("dyntensor", "compile", "model.onnx", "-o", "arm.so", "--cpu=arm64")
    run("dyn-translate", "--import-onnx", "model.onnx", "-o", "model.mlir")
    assert "dyn.matmul" in run("dyn-opt", "--dyn-simplify", "model.mlir")
