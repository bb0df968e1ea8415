"""Bindings, shape functions and what `dyn-simplify` leaves of real models."""

import re
from pathlib import Path

import dyntensor
import numpy as np
import pytest
from built_tools import import_onnx, run_dyn_opt
from support import assert_same, compile_mlir, parse_onnx, random

WORKLOADS = Path(__file__).parents[3] / "shared/workloads"
needs_workloads = pytest.mark.skipif(not WORKLOADS.is_dir(), reason="the workloads are absent")

BEST = """best (float[rows, columns] x, int64[1] k) => (float[rows, kept] y, int64[2, n] found) {
    y, order = TopK(x, k)
    found = NonZero(y)
}"""

CELL = """
!vector = tensor<?xf32>
func.func @main(%x: !vector, %h0: !vector, %s0: !vector, %n: index) -> (!vector, !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%h = %h0, %s = %s0) -> (!vector, !vector) {
    %gates = dyn.add %x, %h : !vector, !vector -> !vector
    %state = dyn.mul %gates, %s : !vector, !vector -> !vector
    %output = dyn.sub %gates, %state : !vector, !vector -> !vector
    scf.yield %output, %state : !vector, !vector
  }
  return %r#0, %r#1 : !vector, !vector
}"""


def test_bindings_specialise_and_are_enforced():
    model = dyntensor.compile(parse_onnx(BEST), shapes={"x": (2, None)}, constants={"k": 3})
    assert model.outputs[0].shape == (2, 3)
    x = random(2, 7)
    for inputs in ({"x": x}, {"x": x, "k": np.array([3])}):
        assert_same(model.run(inputs)["y"], -np.sort(-x)[:, :3])
    for inputs in ({"x": random(3, 7)}, {"x": x, "k": np.array([2])}, {"x": random(2, 2)}):
        with pytest.raises(dyntensor.RunError):
            model.run(inputs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shapes": {"z": (1,)}}, "no such input"),
        ({"shapes": {"x": (1,)}}, "its rank is 2, not 1"),
        ({"constants": {"k": 0.5}}, "cannot hold"),
    ],
)
def test_impossible_bindings(options, message):
    with pytest.raises(dyntensor.CompileError, match=message):
        dyntensor.compile(parse_onnx(BEST), **options)


def test_output_shapes_are_exact_or_bounded():
    model = dyntensor.compile(parse_onnx(BEST))
    shapes = model.output_shapes({"x": (5, 9), "k": np.array([4])})
    assert shapes == {"y": (5, 4), "found": (2, dyntensor.AtMost(20))}
    assert model.output_shapes({"x": (0, 9), "k": np.array([4])})["found"] == (2, 0)
    with pytest.raises(dyntensor.RunError, match="k is 10"):
        model.output_shapes({"x": (5, 9), "k": np.array([10])})


def test_state_that_may_stretch(tmp_path):
    """Runs both copies of a versioned loop."""
    model = compile_mlir(CELL, tmp_path)
    for sizes in [(5, 5, 5), (1, 1, 1), (0, 0, 0), (5, 1, 1), (1, 5, 1), (1, 1, 5), (0, 1, 1)]:
        for steps in (0, 1, 3):
            x, h, s = (random(size, seed=seed) for seed, size in enumerate(sizes))
            inputs = {"arg0": x, "arg1": h, "arg2": s, "arg3": np.int64(steps)}
            for _ in range(steps):
                s = (x + h) * s
                h = (x + h) - s
            assert_same(list(model.run(inputs).values()), [h, s])
            assert list(model.output_shapes(inputs).values()) == [h.shape, s.shape]
    mismatched = {"arg0": random(2), "arg1": random(3), "arg2": random(3)}
    assert model.run(mismatched | {"arg3": np.int64(0)})["result0"].shape == (3,)
    with pytest.raises(dyntensor.RunError, match="cannot broadcast"):
        model.run(mismatched | {"arg3": np.int64(1)})


@needs_workloads
def test_detect_post_keeps_no_whole_axis_slice():
    whole = re.compile(r"dyn\.slice .* from \[0\] to \[9223372036854775807\] step \[1\]")
    imported = import_onnx(WORKLOADS / "detect_post/model.onnx")
    simplified = run_dyn_opt(imported, "--dyn-simplify")
    assert not whole.search(simplified)
    slices = [line for line in simplified.splitlines() if re.search(r"dyn\.\w*slice", line)]
    assert slices
    for line in slices:
        source, result = re.findall(r"tensor<[^>]*>", line)
        assert source != result or "dynamic_slice" in line, line


@needs_workloads
def test_bound_ocr_rec_is_static():
    imported = import_onnx(WORKLOADS / "ocr_rec/model.onnx")
    assert "dyn.dynamic_" in imported
    bound = run_dyn_opt(
        imported, "--dyn-bind-params=shapes=x=1x3x48x320", "--mlir-elide-elementsattrs-if-larger=8"
    )
    assert "dyn.dynamic_" not in bound
    assert "?" not in bound


@pytest.mark.parametrize(("calls", "left"), [(1, 0), (2, 2)])
def test_large_function_is_inlined_only_if_called_once(calls, left):
    def chain(op, count):
        steps = "\n".join(f"%{i + 1} = {op.format(f'%{i}')}" for i in range(count))
        return f"(%0: f32) -> f32 {{\n{steps}\nreturn %{count} : f32\n}}"

    text = f"""func.func private @large{chain("math.sin {} : f32", 100)}
               func.func @main{chain("call @large({}) : (f32) -> f32", calls)}"""
    simplified = run_dyn_opt(text, "--dyn-simplify")
    assert (simplified.count("call @large"), simplified.count("math.sin")) == (left, 100)
