"""Quantised ops give the same integers as ONNX Runtime."""

import dyntensor
import numpy as np
import pytest
from emulation import NEON
from fanout import assert_computes, assert_fails, fan_out, integers
from onnx.reference import ReferenceEvaluator
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random


def test_quantising_rounds_to_even_and_saturates():
    inputs = {"x": np.float32([-1e9, -3, -1, 1, 3, 5, 1e9]), "s": np.float32(2), "z": np.int8(1)}
    expected = {
        "QuantizeLinear(x, s)": np.uint8([0, 0, 0, 0, 2, 2, 255]),
        "QuantizeLinear(x, s, z)": np.int8([-128, -1, 1, 1, 3, 3, 127]),
        "QuantizeLinear<output_dtype = 5>(x, s)": np.int16([-32768, -2, 0, 0, 2, 2, 32767]),
    }
    assert_computes(inputs, expected)


def test_per_axis_per_block_and_dynamic():
    nodes = [
        "q = QuantizeLinear<axis = 0>(x, s, z)",
        "DequantizeLinear<axis = -2>(q, s, z)",
        "b = QuantizeLinear<block_size = 4>(x, blocks)",
        "DequantizeLinear<block_size = 4>(b, blocks)",
        "d, scale, zero = DynamicQuantizeLinear(x)",
    ]
    weights = {"s": np.float32([0.01, 0.1, 0.5]), "z": np.int8([-5, 0, 100])}
    model = fan_out("float[3, ?] x, float[3, ?] blocks", nodes, opset=21, **weights)
    input_sets = [
        {"x": x, "blocks": 0.01 + abs(random(3, (x.shape[1] + 3) // 4))}
        for x in (random(3, 1), random(3, 10), abs(random(3, 8)), 0 * random(3, 4))
    ]
    compiled = assert_matches_onnxruntime(model, input_sets)
    assert_fails(compiled, "9 does not make 2 blocks of 4", x=random(3, 9), blocks=random(3, 2))


def test_products_and_convolutions():
    nodes = [
        "MatMulInteger(x, m, z, zs)",
        "QLinearMatMul(x, s, z, m, ss, zs, out, z)",
        "ConvInteger<pads = [1, 2]>(x, w, z, z)",
        "QLinearConv<strides = [2], pads = [1, 1]>(x, s, z, w, ss, zs, out, z, bias)",
    ]
    weights = {
        "m": integers(0, 256, 9, 4, dtype=np.uint8),
        "w": integers(0, 256, 4, 3, 3, dtype=np.uint8),
        "z": np.uint8(120),
        "zs": np.uint8([128] * 4),
        "s": np.float32(0.02),
        "ss": np.float32([0.01, 0.02, 0.03, 0.1]),
        "out": np.float32(0.13),
        "bias": np.int32([-3000, 0, 5, 9000]),
    }
    input_sets = [{"x": integers(0, 256, n, 3, 9, dtype=np.uint8)} for n in (1, 5)]
    assert_matches_onnxruntime(fan_out("uint8[?, 3, ?] x", nodes, 13, **weights), input_sets)


def test_zero_point_per_row_and_sums_beyond_float32():
    a, b = integers(200, 256, 2, 999, dtype=np.uint8), integers(100, 128, 999, 3, dtype=np.int8)
    zero = np.uint8([1, 7])
    want = (a.astype(np.int32) - zero[:, None]) @ b
    assert_computes({"a": a, "b": b, "z": zero}, {"MatMulInteger(a, b, z)": want})


@pytest.mark.parametrize("zero", [0, 3])
def test_a_round_trip_saturates_and_gives_the_lowest_code_for_nan(zero):
    model = parse_onnx(
        "g (float[n] x) => (q) {q = QuantizeLinear(x, s, z)}", s=np.float32(0.5), z=np.uint8(zero)
    )
    fused = parse_onnx(
        "g (float[n] x) => (y) {q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z)}",
        s=np.float32(0.5),
        z=np.uint8(zero),
    )
    x = np.float32([np.nan, -np.inf, -9, -0.1, -0.0, 0.25, 0.75, 100.3, 127.5, 1e30, np.inf])
    codes = np.nan_to_num(np.clip((2 * x).round() + zero, 0, 255)).astype(np.uint8)
    want = (codes.astype(np.float32) - zero) / 2
    assert_same(dyntensor.compile(model).run({"x": x})["q"], codes)
    assert dyntensor.compile(fused).run({"x": x})["y"].tobytes() == want.tobytes()


@pytest.mark.arm(NEON)
@pytest.mark.parametrize(("dtype", "zero"), [(np.uint8, 0), (np.uint8, 201), (np.int8, -128)])
def test_a_quantised_block_gives_the_exact_codes(cpu, dtype, zero):
    """With powers of two for scales, no float is rounded, and many are ties."""
    text = """g (float[n, 8, h, w] x) => (y, floats) {
        xq = QuantizeLinear(x, s, z)
        xd = DequantizeLinear(xq, s, z)
        ud = DequantizeLinear<axis = 0>(u, scales)
        wide = Conv(xd, ud, bias)
        wq = QuantizeLinear(wide, t, z)
        wd = DequantizeLinear(wq, t, z)
        dd = DequantizeLinear<axis = 0>(d, scales)
        deep = Conv<group = 40, pads = [1, 1, 1, 1]>(wd, dd, bias)
        active = Clip(deep, low, high)
        y = QuantizeLinear(active, coarse, z)
        other = Conv<group = 40, pads = [1, 1, 1, 1], strides = [2, 2]>(wd, dd)
        oq = QuantizeLinear(other, coarse, z)
        od = DequantizeLinear(oq, coarse, z)
        floats = Add(od, other)
    }"""
    model = parse_onnx(
        text,
        21,
        u=integers(-128, 128, 40, 8, 1, 1, dtype=np.int8),
        d=integers(-128, 128, 40, 1, 3, 3, dtype=np.int8),
        scales=np.float32(0.5) ** integers(6, 9, 40, dtype=np.float32),
        bias=integers(-40, 40, 40, dtype=np.float32) / 4,
        z=dtype(zero),
        **dict(zip(["s", "t", "coarse"], np.float32([2**-5, 2**-4, 2**-2]), strict=True)),
        **dict(zip(["low", "high"], np.float32([-7, 30]), strict=True)),
    )
    compiled = dyntensor.compile(model, cpu=cpu)
    for size in [(1, 8, 1, 1), (2, 8, 5, 19), (1, 8, 30, 33)]:
        inputs = {"x": 2 * random(*size)}
        want = ReferenceEvaluator(model).run(None, inputs)
        for got, exact in zip(compiled.run(inputs).values(), want, strict=True):
            np.testing.assert_array_equal(got, exact)
