"""Counts the side effects of compiled programs, and calls kernels, C and Python."""

import ctypes
import gc
import shutil
import subprocess

import dyntensor
import numpy as np
import pytest
from support import assert_same, compile_mlir, random

PURE = "attributes {dyn.purity = #dyn.purity<pure>}"

COUNTED = f"""
func.func private @log(i64)
func.func private @maybe(i64) -> i64 attributes {{dyn.purity = #dyn.purity<unknown>}}
func.func private @square(i64) -> i64 {PURE}
func.func private @invariant(i64) -> i64 {PURE}

func.func private @cached(%x: i64) -> i64 attributes {{dyn.force_pure}} {{
  call @log(%x) : (i64) -> ()
  return %x : i64
}}

func.func @main(%x: i64, %n: index) -> i64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i64
  call @log(%x) : (i64) -> ()
  %0 = call @maybe(%x) : (i64) -> i64
  call @log(%x) : (i64) -> ()
  %1 = call @maybe(%x) : (i64) -> i64
  %2 = dyn.dataflow -> i64 {{
    %a = func.call @square(%x) : (i64) -> i64
    %b = func.call @square(%x) : (i64) -> i64
    %unused = func.call @square(%seven) : (i64) -> i64
    %c = func.call @cached(%seven) : (i64) -> i64
    %d = func.call @cached(%seven) : (i64) -> i64
    %ab = arith.addi %a, %b : i64
    %cd = arith.addi %c, %d : i64
    %sum = arith.addi %ab, %cd : i64
    dyn.yield %sum : i64
  }}
  %3 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %2) -> i64 {{
    %a = func.call @invariant(%x) : (i64) -> i64
    func.call @log(%a) : (i64) -> ()
    %next = arith.addi %sum, %a : i64
    scf.yield %next : i64
  }}
  return %3 : i64
}}
"""


def run(model, *arguments):
    inputs = {
        info.name: np.asarray(value, info.dtype)
        for info, value in zip(model.inputs, arguments, strict=True)
    }
    results = list(model.run(inputs).values())
    return results[0] if len(results) == 1 else results


@pytest.mark.parametrize("simplify", [False, True])
def test_only_pure_calls_are_merged_deleted_and_hoisted(tmp_path, simplify):
    calls = []

    def record(name, formula):
        return lambda x: calls.append(f"{name} {x}") or formula(x)

    formulas = {"log": int, "maybe": int, "square": lambda x: x * x, "invariant": lambda x: -x}
    functions = {name: record(name, formula) for name, formula in formulas.items()}
    model = compile_mlir(COUNTED, tmp_path, functions=functions, simplify=simplify)
    for trips in (0, 1, 3):
        calls.clear()
        assert run(model, 5, trips) == 64 - 5 * trips
        if simplify:
            rest = ["square 5", "log 7", *["invariant 5"] * (trips > 0), *["log -5"] * trips]
        else:
            rest = ["square 5", "square 5", "square 7", "log 7", "log 7"]
            rest += ["invariant 5", "log -5"] * trips
        assert calls == ["log 5", "maybe 5", "log 5", "maybe 5", *rest]


KERNELS = """
func.func private @axpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  affine.for %i = 0 to %n {
    %0 = affine.load %x[%i] : memref<?xf32>
    %1 = affine.load %y[%i] : memref<?xf32>
    %2 = arith.mulf %a, %0 : f32
    %3 = arith.addf %1, %2 : f32
    affine.store %3, %y[%i] : memref<?xf32>
  }
  return
}

func.func private @move(%from: memref<?xf32>, %to: memref<?xf32>, %ones: memref<?xf32>) {
  %one = arith.constant 1.0 : f32
  memref.copy %from, %to : memref<?xf32> to memref<?xf32>
  linalg.fill ins(%one : f32) outs(%ones : memref<?xf32>)
  linalg.fill ins(%one : f32) outs(%from : memref<?xf32>)
  return
}

func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>)
    -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f32
  %square = arith.mulf %x, %x : tensor<?xf32>
  %0:2 = dyn.dataflow -> tensor<?xf32>, tensor<?xf32> {
    %a = dyn.call_kernel @axpy ins(%two, %x : f32, tensor<?xf32>) outs(%y : tensor<?xf32>)
    %b = dyn.call_kernel @axpy ins(%two, %square : f32, tensor<?xf32>) outs(%square : tensor<?xf32>)
    dyn.yield %a, %b : tensor<?xf32>, tensor<?xf32>
  }
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %empty = tensor.empty(%n) : tensor<?xf32>
  %1:2 = dyn.call_kernel @move ins(%x : tensor<?xf32>) outs(%empty, %empty : tensor<?xf32>, tensor<?xf32>)
  %sum = arith.addf %1#0, %x : tensor<?xf32>
  return %0#0, %0#1, %sum, %1#1, %square : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}
"""  # noqa: E501


def test_kernels_change_no_tensor(tmp_path):
    model = compile_mlir(KERNELS, tmp_path)
    for size in (0, 1, 37):
        x, y = random(size), random(size, seed=1)
        assert_same(run(model, x, y), [y + 2 * x, 3 * x * x, 2 * x, np.ones_like(x), x * x])
        assert_same([x, y], [random(size), random(size, seed=1)])
    with pytest.raises(dyntensor.RunError, match="index 2 is out of range for an axis of size 2"):
        run(model, random(3), random(2))


PYTHON = """
memref.global "private" constant @table : memref<2xi8> = dense<[3, -4]>
func.func private @select(tensor<?x2xf32>, i1, f16) -> (tensor<?xf32>, i8)
func.func private @negate(memref<2xi8>, memref<2xi8, strided<[2]>>) -> memref<?xi8>

func.func private @apply(%f: (tensor<?x2xf32>, i1, f16) -> (tensor<?xf32>, i8), %x: tensor<?x2xf32>)
    -> (tensor<?xf32>, i8) attributes {no_inline} {
  %true = arith.constant true
  %limit = arith.constant 0.5 : f16
  %0:2 = call_indirect %f(%x, %true, %limit) : (tensor<?x2xf32>, i1, f16) -> (tensor<?xf32>, i8)
  return %0#0, %0#1 : tensor<?xf32>, i8
}

func.func @main(%x: tensor<?x2xf32>) -> (tensor<?xf32>, i8, i8, i8) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %f = constant @select : (tensor<?x2xf32>, i1, f16) -> (tensor<?xf32>, i8)
  %0:2 = call @apply(%f, %x)
      : ((tensor<?x2xf32>, i1, f16) -> (tensor<?xf32>, i8), tensor<?x2xf32>) -> (tensor<?xf32>, i8)
  %table = memref.get_global @table : memref<2xi8>
  %buffer = memref.alloca() : memref<4xi8>
  %even = memref.subview %buffer[0] [2] [2] : memref<4xi8> to memref<2xi8, strided<[2]>>
  %new = call @negate(%table, %even) : (memref<2xi8>, memref<2xi8, strided<[2]>>) -> memref<?xi8>
  %written = memref.load %buffer[%c2] : memref<4xi8>
  %returned = memref.load %new[%c1] : memref<?xi8>
  memref.dealloc %new : memref<?xi8>
  return %0#0, %0#1, %written, %returned : tensor<?xf32>, i8, i8, i8
}
"""


def test_python_functions(tmp_path):
    kept = []

    def select(x, flag, limit):
        assert (flag, limit, x.flags.writeable) == (True, 0.5, False)
        kept.append(x)
        return x[x > limit], -3

    def negate(source, target):
        target[:] = -source
        return [8, 9, 10]

    def call_current(*values):
        return current[0](*values)

    current = [select]
    model = compile_mlir(PYTHON, tmp_path, functions={"select": call_current, "negate": negate})
    for rows in (0, 1, 20):
        x = random(rows, 2)
        assert_same(run(model, x), [x[x > 0.5], np.int8(-3), np.int8(4), np.int8(9)])

    for returned, message in [
        (None, "must return a tuple of 2 values"),
        ((x, 1), r"result 0 of 'select' must have shape \[\?\], but has \[20, 2\]"),
        (([], 1.5), "result 1 of 'select' must have element type int8, but has float64"),
        (([], 300), "does not fit in int8"),
    ]:
        current[0] = lambda *_, returned=returned: returned
        with pytest.raises(dyntensor.RunError, match=message):
            run(model, x)
    current[0] = lambda *_: 1 / 0
    with pytest.raises(dyntensor.RunError, match="'select' raised ZeroDivisionError") as caught:
        run(model, x)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)

    current[0] = select
    assert_same(run(model, x)[0], x[x > 0.5])
    model = caught = None
    gc.collect()
    assert_same(kept[1], random(1, 2))


LIBRARY = """
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct { float *allocated, *data; int64_t offset, size, stride; } Vector;

int calls;
int tick(int x) { return ++calls; }
int widen(int8_t x, bool negate) { return negate ? -x : x; }

float total(float *allocated, float *data, int64_t offset, int64_t size, int64_t stride) {
  float sum = 0;
  for (int64_t i = 0; i < size; ++i) sum += data[offset + i * stride];
  return sum;
}

void _mlir_ciface_reverse(Vector *in, Vector *out) {
  for (int64_t i = 0; i < in->size; ++i) out->data[i] = in->data[in->size - 1 - i];
}

void _mlir_ciface_positive(Vector *result, Vector *in) {
  float *data = malloc(in->size * sizeof(float));
  *result = (Vector){data, data, 0, 0, 1};
  for (int64_t i = 0; i < in->size; ++i)
    if (in->data[i] > 0) data[result->size++] = in->data[i];
}
"""

C_CALLS = """
func.func private @widen(i8, i1) -> i32
func.func private @total(tensor<?xf32>) -> f32
func.func private @cbrtf(f32) -> f32
func.func private @reverse(memref<?xf32>, memref<?xf32>)
    attributes {llvm.emit_c_interface, dyn.purity = #dyn.purity<pure>}
func.func private @positive(tensor<?xf32>) -> tensor<?xf32> attributes {llvm.emit_c_interface}

func.func @main(%x: tensor<?xf32>, %small: i8, %flag: i1) -> (i32, f32, tensor<?xf32>) {
  %wide = call @widen(%small, %flag) : (i8, i1) -> i32
  %total = call @total(%x) : (tensor<?xf32>) -> f32
  %root = call @cbrtf(%total) : (f32) -> f32
  %reversed = dyn.call_kernel @reverse ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
  %positive = call @positive(%reversed) : (tensor<?xf32>) -> tensor<?xf32>
  return %wide, %root, %positive : i32, f32, tensor<?xf32>
}
"""


@pytest.fixture
def library(tmp_path):
    path = tmp_path / "libexternal.so"
    compiler = shutil.which("cc") or "clang-22"
    command = [compiler, "-shared", "-fPIC", "-O1", "-xc", "-", "-o", path]
    subprocess.run(command, input=LIBRARY, text=True, check=True)
    return path


def test_c_functions(tmp_path, library):
    model = compile_mlir(C_CALLS, tmp_path, libraries=[library])
    for size, flag in [(0, False), (1, True), (50, False)]:
        x = random(size)
        want = [np.int32(7 if flag else -7), np.cbrt(x.sum()), x[x > 0][::-1]]
        assert_same(run(model, x, -7, flag), want)


def test_unused_impure_c_calls_reach_machine_code(tmp_path, library):
    text = """
    func.func private @tick(i32) -> i32
    func.func @main(%x: i32) -> i32 {
      %0 = call @tick(%x) : (i32) -> i32
      %1 = call @tick(%x) : (i32) -> i32
      return %x : i32
    }"""
    model = compile_mlir(text, tmp_path, libraries=[library])
    run(model, 1)
    assert ctypes.c_int.in_dll(ctypes.CDLL(str(library)), "calls").value == 2


@pytest.mark.parametrize(
    ("signature", "functions", "message"),
    [
        ("f32", {}, "nowhere_defined"),
        ("tensor<f32>", {}, "llvm.emit_c_interface"),
        ("tensor<*xf32>", {"nowhere_defined": print}, "cannot return 'tensor<\\*xf32>'"),
        ("f32", {"nowhere_defined": print, "main": print}, "@main has a body"),
    ],
)
def test_external_functions_that_cannot_be_called(tmp_path, signature, functions, message):
    text = f"""
    func.func private @nowhere_defined() -> {signature}
    func.func @main(%x: f32) -> f32 {{
      %0 = call @nowhere_defined() : () -> {signature}
      return %x : f32
    }}"""
    with pytest.raises(dyntensor.CompileError, match=message):
        compile_mlir(text, tmp_path, functions=functions)
