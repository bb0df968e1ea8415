"""Products of 8-bit operands are exact with each micro-kernel, at odd sizes and extreme values."""

import dyntensor
import numpy as np
import pytest
from emulation import NEON, SDOT
from fanout import declare
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_same, parse_onnx

pytestmark = pytest.mark.arm(SDOT)

SIGNS = [(np.uint8, np.int8), (np.int8, np.uint8)]


def extremes(dtype, *shape, seed=0):
    limits = np.iinfo(dtype)
    rng = np.random.default_rng([seed, *shape])
    return (
        rng.integers(limits.min - 200, limits.max + 200, shape)
        .clip(limits.min, limits.max)
        .astype(dtype)
    )


def centre(x, zero):
    return x.astype(np.int32) - zero


@pytest.mark.arm(NEON)
@pytest.mark.parametrize(("left", "right"), [*SIGNS, (np.int8, np.int8), (np.uint8, np.uint8)])
def test_matrix_products(cpu, left, right):
    w, zeros = extremes(right, 131, 83), extremes(right, 83)
    given = declare("b", right, 0).replace(" b", "[131, 83] b")
    model = parse_onnx(
        f"""g ({declare("a", left, 3)}, {declare("z", left, 0)}, {given}) => (stored, given) {{
            stored = MatMulInteger(a, w, z, zeros)
            given = MatMulInteger(a, b)
        }}""",
        w=w,
        zeros=zeros,
    )
    compiled = dyntensor.compile(model, cpu=cpu)
    for rows in 0, 1, 7, 70:
        a, z = extremes(left, 2, rows, 131), extremes(left, seed=rows)
        want = [centre(a, z) @ centre(w, zeros), centre(a, 0) @ centre(w, 0)]
        assert_same(list(compiled.run({"a": a, "z": z, "b": w}).values()), want)


def convolve(x, w, pad, stride):
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = sliding_window_view(padded, w.shape[2:], (2, 3))[:, :, ::stride]
    return np.einsum("ncyxij,fcij->nfyx", windows, w)


@pytest.mark.arm(NEON)
@pytest.mark.parametrize(("left", "right"), SIGNS)
def test_convolutions(cpu, left, right):
    w, grouped = extremes(right, 35, 8, 3, 2), extremes(right, 32, 4, 3, 3)
    odd, middle = extremes(right, 48, 3, 3, 3), right(128 * (right is np.uint8))
    model = parse_onnx(
        f"""g ({declare("x", left, 4)}, {declare("z", left, 0)}) => (dense, groups, few) {{
            dense = ConvInteger<pads = [1, 1, 1, 1], strides = [2, 1]>(x, w, z, other)
            groups = ConvInteger<pads = [1, 1, 1, 1], group = 2>(x, grouped, z, middle)
            three = Slice(x, one, four, one)
            few = ConvInteger<pads = [2, 2, 2, 2]>(three, odd, z, middle)
        }}""",
        w=w,
        grouped=grouped,
        odd=odd,
        other=right(3),
        middle=middle,
        one=[1],
        four=[4],
    )
    compiled = dyntensor.compile(model, cpu=cpu)
    for size in (0, 8, 3, 3), (1, 8, 1, 1), (2, 8, 9, 17):
        x, z = extremes(left, *size), extremes(left, seed=size[0])
        real = centre(x, z)
        halves = zip(np.split(real, 2, 1), np.split(centre(grouped, middle), 2), strict=True)
        want = [
            convolve(real, centre(w, 3), 1, 2),
            np.concatenate([convolve(*half, 1, 1) for half in halves], 1),
            convolve(real[:, 1:4], centre(odd, middle), 2, 1),
        ]
        assert_same(list(compiled.run({"x": x, "z": z}).values()), want)


def test_dequantised_operands(cpu):
    w, scales = extremes(np.int8, 40, 70), np.linspace(0.01, 0.5, 40, dtype=np.float32)
    model = parse_onnx(
        """g (uint8[m, 70] a) => (y) {
            x = DequantizeLinear(a, scale, zero)
            weights = DequantizeLinear<axis = 0>(w, scales)
            y = Gemm<transB = 1>(x, weights)
        }""",
        w=w,
        scales=scales,
        scale=np.float32(0.3),
        zero=np.uint8(99),
    )
    a = extremes(np.uint8, 13, 70)
    want = (centre(a, 99) @ centre(w, 0).T * (0.3 * scales)).astype(np.float32)
    assert_same(dyntensor.compile(model, cpu=cpu).run({"a": a})["y"], want, rtol=1e-6, atol=0)
