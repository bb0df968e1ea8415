"""Models whose sizes, written out as formulas, would double in length with every step."""

import dyntensor
import numpy as np
import pytest
from support import assert_matches_onnxruntime, parse_onnx

STEPS = 48


def chain(signature, step, ending, **weights):
    """In `step`, $x is the value before it and $y the one after; other `$` make names unique."""
    body = "\n".join(
        step.replace("$x", f"t{i}").replace("$y", f"t{i + 1}").replace("$", f"_{i}")
        for i in range(STEPS)
    )
    return parse_onnx(
        f"g {signature} {{ {body}\n {ending.replace('$x', f't{STEPS}')} }}", **weights
    )


def assert_compiles_and_explains(model, input_sets):
    compiled = assert_matches_onnxruntime(model, input_sets)
    assert len(dyntensor.explain_shapes(model)) < 100_000
    for inputs in input_sets:
        assert compiled.output_shapes(inputs)["y"] == compiled.run(inputs)["y"].shape


@pytest.mark.parametrize(
    "step",
    [
        "$y = Mul($x, $x)",
        "m$ = Sub(one, $x) $y = Mul(m$, m$)",
        "m$ = Sub(one, $x) a$ = Min(m$, $x) $y = Max(a$, $x)",
        "m$ = Add(one, $x) h$ = Div(m$, two) $y = Mul(h$, $x)",
        "m$ = Sub(one, $x) c$ = Less(m$, $x) $y = Where(c$, m$, $x)",
    ],
)
def test_scalars(step):
    constants = {"one": np.int64([1]), "two": np.int64([2])}
    model = chain("(int64[1] t0) => (float[?] y)", step, "y = ConstantOfShape($x)", **constants)
    assert_compiles_and_explains(model, [{"t0": np.int64([n])} for n in (0, 1)])


@pytest.mark.parametrize(
    "step",
    [
        "s$ = Shape($x) $y = Tile($x, s$)",
        "c$ = Unsqueeze($x, last) p$ = Add(c$, $x) $y = Reshape(p$, last)",
    ],
)
def test_sizes(step):
    model = chain("(float[?] t0) => (float[?] y)", step, "y = Identity($x)", last=np.int64([-1]))
    assert_compiles_and_explains(model, [{"t0": np.float32([0.5])}])


def test_power_of_a_short_integer_vector():
    model = parse_onnx("g (int64[3] x, int64[3] n) => (int64[3] y) { y = Pow(x, n) }")
    assert_matches_onnxruntime(model, [{"x": np.int64([3, -2, 0]), "n": np.int64([20, 5, 0])}])
