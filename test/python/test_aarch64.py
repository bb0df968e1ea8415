"""Libraries for AArch64, written here and run under qemu. Tests marked `arm` check the kernels."""

import re
import subprocess
from pathlib import Path

import dyntensor
import numpy as np
import pytest
from built_tools import BIN
from dyntensor.cli import main
from dyntensor.model import Limits
from dyntensor.tools import get_c_example
from emulation import NEON, SDOT, EmulatedModel, build_c, emulate, get_emulator, needs_qemu
from programs import count_up, dense, run_dense, save, top_k, write_library
from support import assert_same, compile_mlir, parse_onnx, random

pytestmark = needs_qemu


def run(cpu, *command):
    command = [*get_emulator(cpu), *command]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    write_library(dense(), folder / "dense.so", "arm64")
    write_library(top_k(), folder / "top_k.so", NEON)
    return folder


@pytest.mark.parametrize("emulated", [NEON, SDOT])
def test_c_example(folder, emulated):
    result = run(emulated, build_c(get_c_example(), for_arm=True), folder / "dense.so", "7")
    first = run_dense(np.ones((1, 8)))[0, 0]
    assert result.stdout == f"size 7: y is 7x64, and starts with {first:.3f}\n", result.stderr


def test_c_api(folder):
    program = build_c(Path(__file__).with_name("c_api.c"), for_arm=True)
    # qemu 7 cannot start a thread in the child of a process that has threads.
    result = run(SDOT, program, folder / "dense.so", folder / "top_k.so", "--no-fork")
    assert (result.returncode, result.stderr) == (0, "")


def test_many_threads_call_at_once():
    result = run(SDOT, BIN.parent / "foreign/runtime-stress")
    assert result.returncode == 0, result.stdout + result.stderr


def test_errors_leave_the_model_usable(folder):
    model = EmulatedModel(NEON, folder / "top_k.so")
    with pytest.raises(dyntensor.RunError, match="TopK 'best'"):
        model.run({"x": [1, 3, 2], "k": [9]})
    assert model.run({"x": [1, 3, 2], "k": [2]})["indices"].tolist() == [1, 2]

    model = EmulatedModel(NEON, folder / "dense.so", Limits(threads=3, memory=1 << 21))
    with pytest.raises(dyntensor.RunError, match="memory"):
        model.run({"x": random(20_000, 8)})
    assert_same(model.run({"x": random(4000, 8)})["y"], run_dense(random(4000, 8)))


def test_timeout(monkeypatch):
    emulate(SDOT, monkeypatch)
    model = dyntensor.compile(count_up(), cpu=SDOT)
    with pytest.raises(dyntensor.RunError, match="time"):
        model.run({"steps": 2**60, "x": [0]}, timeout=0.01)
    assert model.run({"steps": 3, "x": [1]})["y"].tolist() == [4]


def test_sdot_runs_only_where_it_exists(tmp_path, capsys):
    w = (random(64, 16) * 40).astype(np.int8)
    model = parse_onnx("g (int8[n, 64] x) => (y) { y = MatMulInteger(x, w) }", w=w)
    assert main(["inspect", str(save(model, tmp_path)), "--cpu", SDOT, "--emit=asm"]) == 0
    assert re.search(r"sdot\s+v\d+\.4s", capsys.readouterr().out)
    with pytest.raises(dyntensor.LoadError, match=r"CPU with .*dotprod.*this machine lacks"):
        EmulatedModel(NEON, write_library(model, tmp_path / "one.so", SDOT))

    library = write_library(model, tmp_path / "both.so", f"{NEON},{SDOT}")
    for emulated in NEON, SDOT:
        loaded = EmulatedModel(emulated, library)
        assert ("+dotprod" in loaded.features) == (emulated == SDOT)
        assert_same(loaded.run({"x": w.T})["y"], w.T.astype(np.int32) @ w)


def test_another_architecture_is_refused(folder):
    with pytest.raises(dyntensor.LoadError, match="compiled for another architecture"):
        dyntensor.load(folder / "dense.so")
    with pytest.raises(dyntensor.LoadError, match="`dyntensor compile` writes a library"):
        dyntensor.compile(top_k(), cpu=NEON)


def test_external_functions(tmp_path, monkeypatch):
    text = """func.func private @answer() -> i32
    func.func @main() -> i32 {
      %y = call @answer() : () -> i32
      return %y : i32
    }"""
    library = tmp_path / "libanswer.so"
    command = ["aarch64-linux-gnu-gcc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=b"int answer(void) { return 42; }", check=True)
    emulate(NEON, monkeypatch)
    assert compile_mlir(text, tmp_path, cpu=NEON, libraries=[library]).run({})["result0"] == 42
    for libraries, message in ([], "'answer' is not defined"), ([library.name], "give the path"):
        with pytest.raises(dyntensor.CompileError, match=message):
            compile_mlir(text, tmp_path, cpu=NEON, libraries=libraries)
