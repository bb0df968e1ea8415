"""What a model's library is linked with: helpers that LLVM calls, and the user's libraries."""

import ctypes
import os
import shutil
import subprocess

import dyntensor
import ml_dtypes
import numpy as np
import pytest
from emulation import NEON, SDOT
from support import assert_same, compile_mlir, parse_onnx

CALL = """
func.func private @answer() -> i32
func.func @main() -> i32 {
  %y = call @answer() : () -> i32
  return %y : i32
}"""


def make_library(path, answer, soname=None):
    path.parent.mkdir(exist_ok=True)
    source = f"""static int value;
        __attribute__((constructor)) static void start(void) {{ value = {answer}; }}
        int answer(void) {{ return value; }}"""
    flags = [f"-Wl,-soname,{soname}"] if soname else []
    command = [shutil.which("cc") or "clang-22", "-shared", "-fPIC", *flags, "-xc", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def get_answer(model):
    return model.run({})["result0"]


def test_libraries_of_one_soname(tmp_path):
    paths = [make_library(tmp_path / f"{n}:%" / "libtwin.so", n, "libtwin.so.1") for n in (1, 2)]
    models = [compile_mlir(CALL, tmp_path, libraries=[path]) for path in paths]
    assert list(map(get_answer, models)) == [1, 2]
    del models[0]
    assert get_answer(models[0]) == 2


def test_library_rebuilt_while_in_use(tmp_path):
    models = [
        compile_mlir(CALL, tmp_path, libraries=[make_library(tmp_path / "libnew.so", n)])
        for n in (1, 2)
    ]
    assert list(map(get_answer, models)) == [1, 2]


def test_library_found_by_name_alone(tmp_path):
    path = make_library(tmp_path / "here" / "libmoved.so", 3, "libmoved.so")
    compile_mlir(CALL, tmp_path, libraries=[path]).save(tmp_path / "model.so")
    ctypes.CDLL(str(path.rename(tmp_path / "elsewhere.so")))
    assert get_answer(dyntensor.load(tmp_path / "model.so")) == 3
    assert get_answer(compile_mlir(CALL, tmp_path, libraries=["libmoved.so"])) == 3


@pytest.mark.parametrize("by_name", [False, True])
def test_truncated_library(tmp_path, monkeypatch, by_name):
    path = make_library(tmp_path / "libcut.so", 4)
    if by_name:
        monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    else:
        assert get_answer(compile_mlir(CALL, tmp_path, libraries=[path])) == 4
    os.truncate(path, 5000)
    with pytest.raises(dyntensor.CompileError, match=r"libcut\.so|crashed"):
        compile_mlir(CALL, tmp_path, libraries=[path.name if by_name else path])


@pytest.mark.arm(NEON, SDOT)
@pytest.mark.parametrize(("name", "code"), [("bfloat16", 16), ("float16", 10)])
def test_narrow_floats_on_every_cpu(cpu, name, code):
    dtype = ml_dtypes.bfloat16 if name == "bfloat16" else np.float16
    model = parse_onnx(f"""g ({name}[N] x, double[N] d, int64[N] i)
        => ({name}[N] sum, {name}[N] low, {name}[N] a, {name}[N] b, double[N] c) {{
        sum = Add(x, x)
        a = Cast<to = {code}>(d)
        b = Cast<to = {code}>(i)
        c = Cast<to = 11>(x)
        less = Less(x, a)
        low = Where(less, x, a)
    }}""")
    d = np.array([0, 1.7, -3.3, 1e-3, np.inf, np.nan, 257, 259, -1e4])
    x, i = d[::-1].astype(dtype), np.arange(9) * 999
    got = dyntensor.compile(model, cpu=cpu).run({"x": x, "d": d, "i": i})
    a = d.astype(dtype)
    with np.errstate(invalid="ignore"):
        want = [x + x, np.where(x < a, x, a), a, i.astype(dtype), x.astype(np.float64)]
    assert_same(list(got.values()), want, 0, 0)


@pytest.mark.arm(NEON)
@pytest.mark.parametrize("wide", ["f64", "f128"])
def test_wide_scalars_round_once(cpu, tmp_path, wide):
    widen = f"arith.extf %x : f64 to {wide}" if wide != "f64" else "arith.addf %x, %zero : f64"
    text = f"""func.func @main(%x: f64, %n: i64) -> (bf16, f32) {{
      %zero = arith.constant 0.0 : f64
      %w = {widen}
      %square = arith.mulf %w, %w : {wide}
      %y = arith.truncf %square : {wide} to bf16
      %long = arith.extsi %n : i64 to i128
      %product = arith.muli %long, %long : i128
      %whole = arith.fptosi %x : f64 to i128
      %quotient = arith.divsi %product, %whole : i128
      %z = arith.sitofp %quotient : i128 to f32
      return %y, %z : bf16, f32
    }}"""
    model = compile_mlir(text, tmp_path, cpu=cpu)
    # A float would round both of these to the tie between 1 and the next bfloat16.
    for offset, want in (2**-40, 1 + 2**-7), (-(2**-40), 1):
        got = model.run({"arg0": (1 + 2**-8 + offset) ** 0.5, "arg1": 2**50})
        assert [float(value) for value in got.values()] == [want, 2.0**100]
