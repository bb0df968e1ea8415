"""Elementwise ops against NumPy, on the values at which formulas break."""

import math

import dyntensor
import ml_dtypes
import numpy as np
import pytest
from fanout import assert_computes, assert_fails, fan_out
from support import assert_matches_onnxruntime, random

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UNARY = {
    "Abs": np.abs,
    "Acos": np.arccos,
    "Acosh": np.arccosh,
    "Asin": np.arcsin,
    "Asinh": np.arcsinh,
    "Atan": np.arctan,
    "Atanh": np.arctanh,
    "Ceil": np.ceil,
    "Cos": np.cos,
    "Cosh": np.cosh,
    "Erf": np.vectorize(math.erf),
    "Exp": np.exp,
    "Floor": np.floor,
    "Log": np.log,
    "Neg": np.negative,
    "Reciprocal": np.reciprocal,
    "Round": np.rint,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Sign": np.sign,
    "Sin": np.sin,
    "Sinh": np.sinh,
    "Sqrt": np.sqrt,
    "Tan": np.tan,
    "Tanh": np.tanh,
}
MAGNITUDES = [0, 1e-20, 1e-6, 0.01, 0.5, 0.999, 1, 1.001, 1.5, 2.5, 9, 80, 1e9, 1e30, np.inf]
FLOATS = np.array([*MAGNITUDES, *np.negative(MAGNITUDES), np.nan])


@pytest.mark.parametrize(
    ("dtype", "rtol"),
    [(np.float32, 1e-5), (np.float64, 1e-13), (np.float16, 1e-3), (ml_dtypes.bfloat16, 1e-2)],
)
def test_functions_of_floats(dtype, rtol):
    x = FLOATS.astype(dtype)
    wide = x.astype(np.float64)
    expected = {f"{op}(x)": function(wide).astype(dtype) for op, function in UNARY.items()}
    expected["IsNaN(x)"] = np.isnan(wide)
    expected["IsInf(x)"] = np.isinf(wide)
    expected["IsInf<detect_negative=0>(x)"] = np.isposinf(wide)
    expected["IsInf<detect_positive=0>(x)"] = np.isneginf(wide)
    assert_computes({"x": x}, expected, rtol=rtol, atol=1e-37)


def test_float_pairs_keep_nan_and_infinity():
    x = np.array([-np.inf, -2.5, 0, 3, np.inf, np.nan], np.float32)[:, None]
    y = x.T.copy()
    expected = {
        "Div(x, y)": x / y,
        "Mod<fmod=1>(x, y)": np.fmod(x, y),
        "Pow(x, y)": x**y,
        "Min(x, y)": np.minimum(x, y),
        "Max(x, y, x)": np.maximum(x, y),
        "Mean(x, y, y)": (x + y + y) / 3,
        "Equal(x, y)": x == y,
        "LessOrEqual(x, y)": x <= y,
    }
    assert_computes({"x": x, "y": y}, expected)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint16, np.int32, np.int64, np.uint64])
def test_integer_pairs_wrap(dtype):
    info = np.iinfo(dtype)
    values = [
        1,
        2,
        7,
        info.bits - 1,
        info.bits,
        info.max,
        *([-1, -7, info.min] if info.min else []),
    ]
    x = np.array([0, *values], dtype)[:, None]
    y = np.array(values, dtype)

    def exactly(function):
        results = [[function(int(a), int(b)) % 2**info.bits for b in y] for a in x[:, 0]]
        return np.array(results, np.uint64).astype(dtype)

    def power(a, b):
        return pow(a, abs(b), 2**info.bits) if b >= 0 or abs(a) == 1 else 0

    expected = {
        "Add(x, y)": x + y,
        "Sub(x, y)": x - y,
        "Mul(x, y)": x * y,
        "Div(x, y)": exactly(lambda a, b: abs(a) // abs(b) * (1 if a * b > 0 else -1)),
        "Mod(x, y)": exactly(lambda a, b: a % b),
        "Pow(x, y)": exactly(power),
        "Max(x, y)": np.maximum(x, y),
        "Greater(x, y)": x > y,
        "BitwiseXor(x, y)": x ^ y,
        "BitwiseNot(x)": ~x,
        'BitShift<direction="LEFT">(x, y)': x << y,
        'BitShift<direction="RIGHT">(x, y)': x >> y,
        "Sign(x)": np.sign(x),
        "Abs(x)": np.abs(x),
    }
    assert_computes({"x": x, "y": y}, expected)


def test_pow_of_two_types_loses_nothing():
    inputs = {
        "x": np.array([-1, -1, 1.5], np.float32),
        "n": np.array([2**24 + 1, 2**24, 3]),
        "i": np.array([3, 9, 2], np.int32),
        "f": np.array([19, 0.5, -1], np.float32),
    }
    expected = {
        "Pow(x, n)": np.array([-1, 1, 3.375], np.float32),
        "Pow(i, f)": np.array([3**19, 3, 0], np.int32),
    }
    assert_computes(inputs, expected)


def test_casts():
    x = np.array([-2.7, -0.0, 0.4, 100.9], np.float32)
    flags = np.array([True, False])
    expected = {
        "Cast<to=3>(x)": x.astype(np.int8),
        "Cast<to=9>(x)": x != 0,
        "Cast<to=16>(x)": x.astype(ml_dtypes.bfloat16),
        "CastLike(flags, x)": flags.astype(np.float32),
        "BitCast<to=12>(x)": x.view(np.uint32),
        "BitCast<to=2>(flags)": flags.view(np.uint8),
    }
    assert_computes({"x": x, "flags": flags}, expected, opset=26)
    with pytest.raises(dyntensor.CompileError, match="cannot read 32 bits as 64"):
        dyntensor.compile(fan_out("float[?] x", ["BitCast<to=7>(x)"], opset=26))


def test_sizes_of_one_broadcast_at_run_time():
    model = fan_out(
        "float[?, ?] x, float[?] y, float low",
        ["Sum(x, y, x)", "c = Less(x, y)", "Where(c, y, x)", "Clip(x, low)", 'Clip(x, "", low)'],
    )
    low = np.array(0.25, np.float32)
    shapes = [((3, 17), 17), ((3, 1), 9), ((1, 9), 1), ((0, 4), 4), ((2, 1), 0)]
    sets = [{"x": random(*x), "y": random(y), "low": low} for x, y in shapes]
    compiled = assert_matches_onnxruntime(model, sets)
    assert_fails(compiled, "cannot broadcast", x=random(2, 3), y=random(2), low=low)


def test_integer_division_by_zero_is_an_error():
    model = dyntensor.compile(fan_out("int64[?] x, int64[?] y", ["Mod(x, y)"]))
    assert_fails(model, "division by 0", x=[4, 5], y=[2, 0])
