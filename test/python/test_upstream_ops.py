"""Runs hand-written programs that mix dyn with upstream's dialects."""

import dyntensor
import numpy as np
import pytest
from support import assert_same, compile_mlir, random

VECTOR = "tensor<?xf32>"
MATRIX = "tensor<?x?xf32>"

PROLOGUE = """
#each = affine_map<(i) -> (i)>
func.func private @halve(%x: f32) -> f32 {
  %half = arith.constant 0.5 : f32
  %0 = arith.mulf %x, %half : f32
  return %0 : f32
}
"""

CONSTANTS = """
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%zero = arith.constant 0.0 : f32
%nine = arith.constant 9.0 : f32
%rows = tensor.dim %m, %c0 : M
%columns = tensor.dim %m, %c1 : M
%n = tensor.dim %v, %c0 : V
"""


def with_element(array, index, value):
    copy = array.copy()
    copy[index] = value
    return copy


# Each computes %r from a matrix %m, a vector %v and an index %k.
PROGRAMS = {
    "insert": (
        "%r = tensor.insert %nine into %v[%k] : V",
        lambda m, v, k: with_element(v, k, 9),
    ),
    "insert_keeps_its_operand": (
        """%a = math.absf %v : V
        %b = tensor.insert %nine into %a[%k] : V
        %r = dyn.add %a, %b : V, V -> V""",
        lambda m, v, k: abs(v) + with_element(abs(v), k, 9),
    ),
    "insert_in_a_loop": (
        """%r = scf.for %i = %c1 to %n step %c1 iter_args(%t = %v) -> V {
          %before = arith.subi %i, %c1 : index
          %a = tensor.extract %t[%before] : V
          %b = tensor.extract %t[%i] : V
          %sum = arith.addf %a, %b : f32
          %next = tensor.insert %sum into %t[%i] : V
          scf.yield %next : V
        }""",
        lambda m, v, k: v.cumsum(),
    ),
    "extract": (
        """%a = tensor.extract %v[%k] : V
        %r = tensor.splat %a[%rows] : V""",
        lambda m, v, k: np.full(len(m), v[k]),
    ),
    "extract_slice": (
        "%r = tensor.extract_slice %m[0, %k] [%rows, 1] [1, 1] : M to V",
        lambda m, v, k: m[:, k] if len(m) else m[:, 0],
    ),
    "extract_slice_backwards": (
        """%last = arith.subi %n, %c1 : index
        %step = arith.constant -1 : index
        %r = tensor.extract_slice %v[%last] [%n] [%step] : V to V""",
        lambda m, v, k: v[::-1],
    ),
    "insert_slice": (
        """%a = tensor.insert_slice %v into %m[%k, 0] [1, %n] [1, 1] : V into M
        %r = tensor.collapse_shape %a [[0, 1]] : M into V""",
        lambda m, v, k: with_element(m, k, v).ravel(),
    ),
    "pad_and_concat": (
        """%a = tensor.pad %v low[%k] high[2] {
        ^bb0(%i: index):
          tensor.yield %nine : f32
        } : V to V
        %r = tensor.concat dim(0) %a, %v : (V, V) -> V""",
        lambda m, v, k: np.concatenate([np.pad(v, (k, 2), constant_values=9), v]),
    ),
    "reshape": (
        """%shape = tensor.from_elements %columns, %rows : tensor<2xindex>
        %a = tensor.reshape %m(%shape) : (M, tensor<2xindex>) -> M
        %b = tensor.expand_shape %a [[0], [1, 2]] output_shape [%columns, 1, %rows]
            : M into tensor<?x1x?xf32>
        %r = tensor.extract_slice %b[0, 0, 0] [1, 1, %rows] [1, 1, 1] : tensor<?x1x?xf32> to V""",
        lambda m, v, k: m.ravel()[: len(m)],
    ),
    "generate": (
        """%r = tensor.generate %rows {
        ^bb0(%i: index):
          %a = tensor.extract %m[%i, %k] : M
          tensor.yield %a : f32
        } : V""",
        lambda m, v, k: m[:, k],
    ),
    "matvec": (
        """%empty = tensor.empty(%rows) : V
        %zeros = linalg.fill ins(%zero : f32) outs(%empty : V) -> V
        %r = linalg.matvec ins(%m, %v : M, V) outs(%zeros : V) -> V""",
        lambda m, v, k: m @ v,
    ),
    "convolution": (
        """%taps = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
        %zeros = tensor.splat %zero[%k] : V
        %r = linalg.conv_1d ins(%v, %taps : V, tensor<2xf32>) outs(%zeros : V) -> V""",
        lambda m, v, k: v[:k] + 2 * v[1 : k + 1],
    ),
    "softmax": (
        """%a = linalg.softmax dimension(1) ins(%m : M) outs(%m : M) -> M
        %r = tensor.collapse_shape %a [[0, 1]] : M into V""",
        lambda m, v, k: (np.exp(m) / np.exp(m).sum(1, keepdims=True)).ravel(),
    ),
    "call_in_a_generic": (
        """%r = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
            ins(%v : V) outs(%v : V) {
        ^bb0(%a: f32, %out: f32):
          %b = func.call @halve(%a) : (f32) -> f32
          linalg.yield %b : f32
        } -> V""",
        lambda m, v, k: v / 2,
    ),
    "division": (
        """%a = arith.fptosi %v : V to tensor<?xi32>
        %signed = arith.index_cast %k : index to i32
        %one = arith.constant 1 : i32
        %divisor = arith.addi %signed, %one : i32
        %b = tensor.splat %divisor[%n] : tensor<?xi32>
        %c = arith.divsi %a, %b : tensor<?xi32>
        %r = arith.sitofp %c : tensor<?xi32> to V""",
        lambda m, v, k: np.trunc(v / (k + 1)),
    ),
    "two_results": (
        """%a = arith.fptosi %v : V to tensor<?xi32>
        %low, %high = arith.mulsi_extended %a, %a : tensor<?xi32>
        %b = arith.addi %low, %high : tensor<?xi32>
        %r = arith.sitofp %b : tensor<?xi32> to V""",
        lambda m, v, k: np.trunc(v) ** 2,
    ),
    "library_function": ("%r = math.cbrt %v : V", lambda m, v, k: np.cbrt(v)),
    "scratch": (
        """%size = arith.addi %k, %c1 : index
        %stack = memref.alloca(%size) : memref<?xf32>
        %heap = memref.alloc(%size, %size, %size, %size) : memref<?x?x?x?xf32>
        linalg.fill ins(%nine : f32) outs(%stack : memref<?xf32>)
        %a = memref.load %stack[%k] : memref<?xf32>
        memref.store %a, %heap[%k, %k, %k, %k] : memref<?x?x?x?xf32>
        %b = memref.load %heap[%k, %k, %k, %k] : memref<?x?x?x?xf32>
        memref.dealloc %heap : memref<?x?x?x?xf32>
        %r = tensor.splat %b[%n] : V""",
        lambda m, v, k: np.full_like(v, 9),
    ),
    "switch": (
        """%r = scf.index_switch %k -> V
        case 0 {
          scf.yield %v : V
        }
        default {
          %a = arith.negf %v : V
          scf.yield %a : V
        }""",
        lambda m, v, k: -v if k else v,
    ),
}


def compile_bodies(bodies, folder):
    """Returns a function that runs one of the bodies, all of which are in one model."""
    text = PROLOGUE
    for number, body in enumerate(bodies):
        text += f"func.func private @p{number}(%m: M, %v: V, %k: index) -> V {{{CONSTANTS}{body}\n"
        text += "return %r : V }\n"
    text += "func.func @main(%p: index, %m: M, %v: V, %k: index) -> V {\n"
    text += "%r = scf.index_switch %p -> V\n"
    for number in range(len(bodies)):
        text += f"case {number} {{ %0 = func.call @p{number}(%m, %v, %k) : (M, V, index) -> V\n"
        text += "scf.yield %0 : V }\n"
    text += "default { scf.yield %v : V }\nreturn %r : V }"
    model = compile_mlir(text.replace("V", VECTOR).replace("M", MATRIX), folder)

    def run(number, m, v, k):
        values = [np.int64(number), m, v, np.int64(k)]
        return model.run({f"arg{index}": value for index, value in enumerate(values)})["result0"]

    return run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    bodies = [body for body, _ in PROGRAMS.values()]
    run = compile_bodies(bodies, tmp_path_factory.mktemp("upstream"))
    return lambda name, *values: run(list(PROGRAMS).index(name), *values)


@pytest.mark.parametrize("name", PROGRAMS)
def test_values(run, name):
    cases = [(1, 1, 0), (5, 19, 3)] + [(0, 3, 1)] * (name != "insert_slice")
    for rows, columns, k in cases:
        m, v = random(rows, columns), 10 * random(columns)
        assert_same(run(name, m, v, k), PROGRAMS[name][1](m, v, k), atol=1e-4)
        assert_same([m, v], [random(rows, columns), 10 * random(columns)])


@pytest.mark.parametrize(
    ("name", "length", "k", "message"),
    [
        ("insert", 3, 3, "index 3 is out of range for an axis of size 3"),
        ("extract", 3, -1, "index -1 is out of range"),
        ("extract", 0, 0, "index 0 is out of range"),
        ("extract_slice", 3, 2**40, "does not fit an axis of size 3"),
        ("insert_slice", 4, 0, "a slice of 4 elements from 0 by 1 does not fit"),
        ("pad_and_concat", 3, -1, "-1 is not a valid size"),
        ("generate", 3, 3, "index 3 is out of range"),
        ("matvec", 4, 0, "an operand has size 4 where 3 is expected"),
        ("convolution", 3, 3, "index 3 is out of range"),
        ("convolution", 3, -1, "-1 is not a valid size"),
        ("scratch", 3, 2**30, "cannot allocate more than 262144 bytes"),
        ("scratch", 3, 2**16 - 1, "cannot allocate more than 70368744177664 bytes"),
        ("division", 3, -1, "division by zero"),
    ],
)
def test_undefined_behaviour_is_an_error(run, name, length, k, message):
    with pytest.raises(dyntensor.RunError, match=message):
        run(name, random(2, 3), random(length), k)


def test_unsupported_ops_are_named(tmp_path):
    body = """%a = tensor.bitcast %v : V to tensor<?xi32>
    %r = arith.sitofp %a : tensor<?xi32> to V"""
    with pytest.raises(dyntensor.CompileError, match=r"'tensor\.bitcast' op is not supported"):
        compile_bodies([body], tmp_path)
