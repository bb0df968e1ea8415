"""Installs a wheel as a user would. Opt in with `DYNTENSOR_WHEEL=dist/NAME.whl`."""

import os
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
for name in "py.typed", "_runtime.pyi", "include/dyntensor.h":
    assert (package / name).exists()
print(package)
print(open("/proc/self/maps").read())
"""


@pytest.mark.skipif(not WHEEL, reason="DYNTENSOR_WHEEL is not set")
def test_wheel_needs_no_llvm_and_no_compiler(tmp_path):
    programs = tmp_path / "venv/bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "-q", "--no-compile", WHEEL], check=True)
    save(dense(), tmp_path)

    def run(*command):
        environment = {"PATH": str(programs), "HOME": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    package, maps = run("python", "-c", USE).split("\n", 1)
    assert Path(package).is_relative_to(tmp_path)
    for name in "libMLIR", "libLLVM", "libprotobuf":
        paths = {line.split()[-1] for line in maps.splitlines() if name in line}
        assert {Path(path).parent for path in paths} == {Path(package, "lib")}
    for binary in Path(package).glob("_compiler*.so"), Path(package).glob("bin/*"):
        for line in subprocess.check_output(["ldd", *binary], text=True).splitlines():
            system = ("libc.", "libm.", "libstdc++.", "libgcc_s.")
            assert "=>" not in line or package in line or line.strip().startswith(system)
    assert "Wrote" in run("dyntensor", "compile", "model.onnx", "-o", "model.so")
    run("dyn-translate", "--import-onnx", "model.onnx", "-o", "model.mlir")
    assert "dyn.matmul" in run("dyn-opt", "--dyn-simplify", "model.mlir")
