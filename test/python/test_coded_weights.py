"""Weights of a few bits stay that small, and decode exactly for calls of few rows and of many."""

import dyntensor
import numpy as np
import onnx
import pytest
from support import assert_same, parse_onnx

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
