"""Rewrites for speed may change rounding, and nothing else."""

from fractions import Fraction

import dyntensor
import numpy as np
import pytest
from fanout import assert_computes
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_matches_onnxruntime, parse_onnx, random


def convolve(x, w, pad):
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    with np.errstate(invalid="ignore"):
        return np.einsum("ncyxij,fcij->nfyx", sliding_window_view(padded, (3, 3), (2, 3)), w)


def compile_convolution(w, pad):
    text = f"""g (float[n, {w.shape[1]}, h, v] x) => (y) {{
        y = Conv<pads = [{pad}, {pad}, {pad}, {pad}]>(x, w)
    }}"""
    return dyntensor.compile(parse_onnx(text, w=w))


@pytest.mark.parametrize(("channels", "features", "pad"), [(16, 19, 1), (24, 16, 3), (272, 256, 0)])
def test_a_convolution_depends_only_on_its_window(channels, features, pad):
    w = random(features, channels, 3, 3)
    model = compile_convolution(w, pad)
    plain = random(2, channels, 11, 14)
    inputs = [plain * np.float32(10.0) ** np.arange(-7, 7, dtype=np.float32), plain * (plain > 3)]
    for outlier in (30, 1e3, -1e9, 1e37, np.inf, np.nan):
        inputs.append(plain.copy())
        inputs[-1][0, 3, 4, 7] = inputs[-1][1, -1, 10, 0] = outlier
    if pad:
        inputs.append(plain[:, :, :1, :1])
    for x in inputs:
        got, want = model.run({"x": x})["y"], convolve(x, w, pad)
        finite = np.isfinite(want)
        np.testing.assert_array_equal(got[~finite], want[~finite])
        largest = np.maximum.reduce(abs(x), 1, keepdims=True)
        bound = 1e-5 * np.sqrt(channels) * convolve(largest, np.ones((1, 1, 3, 3)), pad)
        with np.errstate(invalid="ignore"):
            assert (abs(got - want) <= bound)[finite].all()


@pytest.mark.parametrize("unit", [1, 1 / 16])
def test_a_convolution_of_round_numbers_is_exact(unit):
    w = np.round(3 * random(16, 16, 3, 3)) * np.float32(unit)
    x = np.round(50 * random(1, 16, 13, 9))
    np.testing.assert_array_equal(compile_convolution(w, 1).run({"x": x})["y"], convolve(x, w, 1))


@pytest.mark.parametrize(
    "ending",
    [
        "y = Floor(quotient)",
        "r = Relu(quotient) y = Cast<to = 7>(r)",
        "t = Transpose(quotient) c = Concat<axis = 0>(t, t) m = ReduceMax<axes = [0]>(c)"
        " y = Floor(m)",
        "p = MatMul(quotient, identity) f = Round(p) y = Equal(p, f)",
        "s = SequenceConstruct(quotient) c = ConcatFromSequence<axis = 0>(s) y = Ceil(c)",
        "v = If<then_branch = t() => (a) {a = Abs(quotient)},"
        " else_branch = e() => (b) {b = Neg(x)}>(flag) y = Floor(v)",
    ],
)
def test_a_division_stays_one_where_its_last_bit_shows(ending):
    model = parse_onnx(
        f"""g (float[n, 2] x, bool flag) => (y) {{
            sum = MatMul(x, ones)
            quotient = Div(sum, divisor)
            {ending}
        }}""",
        ones=np.ones((2, 20), np.float32),
        divisor=np.float32(41),
        identity=np.eye(20, dtype=np.float32),
    )
    x = np.arange(1, 200, dtype=np.float32)[:, None] * np.float32([1, 40])
    assert_matches_onnxruntime(model, [{"x": x, "flag": np.array(True)}], rtol=0, atol=0)


@pytest.mark.parametrize("axes", [(0,), (1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2)])
def test_long_sums_do_not_drift(axes):
    text = f"g (float[a, b, c] x) => (y) {{ y = ReduceMean<axes = {list(axes)}>(x) }}"
    model = dyntensor.compile(parse_onnx(text))
    for shape in [(1, 1, 1), (500_000, 1, 3), (2, 50_001, 19), (3, 1, 700_001), (70, 70, 70)]:
        x = np.full(shape, 0.93, np.float32)
        x.flat[::7] = 0.1
        want = x.mean(axes, np.float64, keepdims=True)
        np.testing.assert_allclose(model.run({"x": x})["y"], want, rtol=1e-6)


@pytest.mark.parametrize("depth", ["k", "100000", "100003"])
def test_long_products_do_not_drift(depth):
    text = f"g (float[m, {depth}] a, float[{depth}, n] b) => (y) {{ y = MatMul(a, b) }}"
    length = 70_001 if depth == "k" else int(depth)
    a, b = np.full((7, length), 0.93, np.float32), np.full((length, 5), 0.7, np.float32)
    y = dyntensor.compile(parse_onnx(text)).run({"a": a, "b": b})["y"]
    np.testing.assert_allclose(y, a.astype(np.float64) @ b, rtol=1e-5)


def test_a_sum_of_no_elements_is_zero():
    text = "g (float[a, b, c] x) => (float y) { y = ReduceSum<keepdims = 0>(x) }"
    x = np.ones((2**20, 2**20, 0), np.float32)
    assert dyntensor.compile(parse_onnx(text)).run({"x": x})["y"] == 0


def test_exp_and_log_reach_the_subnormals():
    text = "g (float[n] x) => (float[n] exp, float[n] log) { exp = Exp(x) log = Log(x) }"
    edges = [0, -0.0, 1, -1, 88.7, 89, -200, np.inf, -np.inf, np.nan]
    x = np.concatenate(
        [np.linspace(-135, -70, 5000), np.logspace(-45, 38, 5000), np.linspace(0.5, 2, 5000), edges]
    ).astype(np.float32)
    outputs = dyntensor.compile(parse_onnx(text)).run({"x": x})
    least = float(np.finfo(np.float32).smallest_subnormal)
    with np.errstate(all="ignore"):
        exp = np.exp(x, dtype=np.float64).astype(np.float32)
        np.testing.assert_allclose(outputs["exp"], exp, rtol=4e-7, atol=least)
        np.testing.assert_allclose(outputs["log"], np.log(x, dtype=np.float64), rtol=3e-7)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_means_of_integers_do_not_wrap(dtype):
    limits = np.iinfo(dtype)
    rows = [[limits.max] * 5, [limits.min] * 5, [limits.max] * 4 + [limits.min + 2]]
    text = f"g ({dtype}[m, n] x) => (y) {{ y = ReduceMean<axes = [1], keepdims = 0>(x) }}"
    y = dyntensor.compile(parse_onnx(text)).run({"x": np.array(rows, dtype)})["y"]
    assert y.tolist() == [int(Fraction(sum(row), len(row))) for row in rows]


def test_float16_keeps_the_range_of_float32_between_ops():
    text = """g (float16[n] x) => (float16[n] root, float16[n] square, float[n] cast) {
        square = Mul(x, x)
        root = Sqrt(square)
        rounded = Cast<to = 10>(wide)
        wide = Cast<to = 1>(square)
        cast = Cast<to = 1>(rounded)
    }"""
    outputs = dyntensor.compile(parse_onnx(text)).run({"x": np.float16([3, 1000])})
    assert [y.tolist() for y in outputs.values()] == [[3, 1000], [9, np.inf], [9, np.inf]]


def test_a_query_without_visible_keys_gives_zeros():
    text = """g (float[1, 1, n, 4] x, bool[n, n] mask) => (y) {
        y = Attention<softcap = 0.5>(x, x, x, mask)
    }"""
    x, mask = random(1, 1, 3, 4), np.eye(3, dtype=bool)
    mask[1, 1] = False
    y = dyntensor.compile(parse_onnx(text, opset=24)).run({"x": x, "mask": mask})["y"]
    np.testing.assert_array_equal(y, x * mask.any(1, keepdims=True))


def test_functions_that_derive_from_polynomials():
    functions = {
        "Tan": np.tan,
        "Asin": np.arcsin,
        "Acos": np.arccos,
        "Sinh": np.sinh,
        "Cosh": np.cosh,
    }
    edges = [0, -0.0, 1, -1, 1e-30, 1e-40, 89.4, -89.5, 1e9, np.inf, -np.inf, np.nan]
    x = np.float32([*np.linspace(-1, 1, 3001), *np.linspace(-90, 90, 3001), *edges])
    with np.errstate(all="ignore"):
        want = {
            f"{op}(x)": f(x, dtype=np.float64).astype(np.float32) for op, f in functions.items()
        }
    assert_computes({"x": x}, want, rtol=1e-6, atol=0)


def test_powers_are_rounded_once():
    edges = [
        0,
        -0.0,
        1,
        -1,
        2,
        -2,
        3,
        -3,
        10,
        0.5,
        -0.5,
        1.7,
        4,
        1e-42,
        3e38,
        np.inf,
        -np.inf,
        np.nan,
    ]
    values = np.float32([*edges, *random(100), *20 * random(100)])
    x, y = (each.ravel() for each in np.meshgrid(values, values))
    model = parse_onnx("g (float[n] x, float[n] y) => (z) { z = Pow(x, y) }")
    got = dyntensor.compile(model).run({"x": x, "y": y})["z"]
    with np.errstate(all="ignore"):
        exact = np.power(x, y, dtype=np.float64)
        want = exact.astype(np.float32)
    np.testing.assert_allclose(got, want, rtol=1.2e-7, atol=2e-45)
    np.testing.assert_array_equal(got[want == exact], want[want == exact])
    np.testing.assert_array_equal(np.signbit(got[want == exact]), np.signbit(want[want == exact]))
