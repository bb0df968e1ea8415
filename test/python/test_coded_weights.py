"""Weights of a few bits stay that small, and decode exactly for calls of few rows and of many."""

import dyntensor
import numpy as np
import onnx
import pytest
from emulation import SDOT
from fanout import fan_out_microsoft
from support import assert_same, parse_onnx, random

pytestmark = pytest.mark.arm(SDOT)

DEPTH, COLUMNS = 192, 150


def whole_numbers(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float32)


def assert_multiplies_by(compiled, weights):
    for rows in 0, 1, 3, 15, 16, 41:
        x = whole_numbers(rows, len(weights))
        assert_same(compiled.run({"x": x})["y"], x @ weights, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("kind", "least", "most", "block"),
    [("INT4", -8, 7, 32), ("UINT4", 0, 15, 96), ("INT8", -128, 127, 16), ("UINT8", 0, 3, 64)],
)
def test_blocks_along_the_summed_axis(cpu, kind, least, most, block):
    rng = np.random.default_rng(block)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, kind))
    codes = rng.integers(least, most + 1, (DEPTH, COLUMNS))
    zeros = rng.integers(least, most + 1, (DEPTH // block, COLUMNS))
    scales = np.ldexp(np.float32(1), rng.integers(-2, 2, zeros.shape))
    model = parse_onnx(
        f"""g (float[n, {DEPTH}] x) => (y) {{
            w = DequantizeLinear<axis = 0, block_size = {block}>(codes, scales, zeros)
            y = MatMul(x, w)
        }}""",
        opset=21,
        codes=codes.astype(dtype),
        scales=scales,
        zeros=zeros.astype(dtype),
    )
    weights = (codes - zeros.repeat(block, 0)).astype(np.float32) * scales.repeat(block, 0)
    assert_multiplies_by(dyntensor.compile(model, cpu=cpu), weights)


@pytest.mark.parametrize(("depth", "axis"), [(DEPTH, 0), (DEPTH, 1), (DEPTH + 1, 0)])
def test_a_scale_along_either_axis_of_transposed_weights(depth, axis):
    codes = np.random.default_rng(0).integers(-128, 128, (COLUMNS, depth), np.int8)
    scales = np.ldexp(np.float32(1), np.arange(codes.shape[axis]) % 3)
    model = parse_onnx(
        f"""g (float[n, {depth}] x) => (y) {{
            w = DequantizeLinear<axis = {axis}>(codes, scales)
            y = Gemm<transB = 1>(x, w)
        }}""",
        codes=codes,
        scales=scales,
    )
    weights = codes * np.expand_dims(scales, 1 - axis)
    assert_multiplies_by(dyntensor.compile(model), weights.T)


def test_a_library_holds_the_codes_once(tmp_path):
    codes = np.random.default_rng(0).integers(-128, 128, (1024, 1024), np.int8)
    model = parse_onnx(
        "g (float[n, 1024] x) => (y) {w = DequantizeLinear(codes, scale) y = MatMul(x, w)}",
        codes=codes,
        scale=np.float32(0.5),
    )
    dyntensor.compile(model).save(tmp_path / "model.so")
    assert (tmp_path / "model.so").stat().st_size < 1.5 * codes.nbytes


def pack_nibbles(codes):
    padded = np.pad(codes, [(0, 0), (0, codes.shape[1] % 2)])
    return (padded[:, ::2] | padded[:, 1::2] << 4).astype(np.uint8)


def product_in_bytes(columns, block, has_zeros, level=4):
    """Returns a MatMulNBits with some extreme codes, and its weights."""
    rng = np.random.default_rng(block)
    codes = rng.integers(0, 16, (columns, DEPTH))
    codes[0] = 15
    zeros = rng.integers(0, 16, (columns, DEPTH // block))
    scales = np.ldexp(np.float32(1), rng.integers(-2, 2, zeros.shape))
    node = f"""ms.MatMulNBits<K = {DEPTH}, N = {columns}, bits = 4, block_size = {block},
        accuracy_level = {level}>(x, codes, scales{", zeros" * has_zeros})"""
    model = fan_out_microsoft(
        f"float[?, ?, {DEPTH}] x",
        [node],
        codes=pack_nibbles(codes),
        scales=scales,
        zeros=pack_nibbles(zeros),
    )
    centred = codes - (zeros.repeat(block, 1) if has_zeros else 8)
    return model, (centred * scales.repeat(block, 1)).astype(np.float32).T


@pytest.mark.parametrize(
    ("columns", "block", "has_zeros"), [(COLUMNS, 32, False), (37, 64, True), (3, 16, False)]
)
def test_activations_in_bytes(cpu, columns, block, has_zeros):
    model, weights = product_in_bytes(columns, block, has_zeros)
    compiled = dyntensor.compile(model, cpu=cpu)
    for rows in 0, 1, 3, 21:
        # Where each run has a magnitude of 127, rounding changes nothing.
        x = np.random.default_rng(rows).integers(-127, 128, (2, rows, DEPTH)).astype(np.float32)
        x[..., ::16] = -127
        x[0, :1], x[1, :1, :32], x[1, :1, 32:] = 127, 0, -127
        assert_same(compiled.run({"x": x})["y0"], x @ weights, rtol=0, atol=0)

    x = random(1, 3, DEPTH)
    x[0, 1, 5] = np.nan
    got, want = compiled.run({"x": x})["y0"][0], x[0] @ weights
    assert np.isnan(got[1]).all()
    assert np.linalg.norm((got - want)[::2]) < 0.02 * np.linalg.norm(want[::2])


def test_activations_stay_floats_at_a_higher_accuracy():
    model, weights = product_in_bytes(COLUMNS, 32, has_zeros=False, level=1)
    x = random(1, 3, DEPTH)
    assert_same(dyntensor.compile(model).run({"x": x})["y0"], x @ weights, atol=1e-3)


def test_a_table_that_a_gather_and_a_product_share_is_never_decoded_whole():
    codes = np.random.default_rng(0).integers(-128, 128, (4096, 128), np.int8)
    model = parse_onnx(
        """g (int64[n] ids) => (y) {
            table = DequantizeLinear(codes, scale)
            x = Gather(table, ids)
            y = Gemm<transB = 1>(x, table)
        }""",
        codes=codes,
        scale=np.float32(0.5),
    )
    table, ids = codes * np.float32(0.5), np.int64([4095, 7])
    compiled = dyntensor.compile(model, memory_limit=codes.nbytes)
    assert_same(compiled.run({"ids": ids})["y"], table[ids] @ table.T, rtol=0, atol=0)
