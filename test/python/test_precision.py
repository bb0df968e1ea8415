"""`precision="bf16"` rounds only the factors of attentions and of products with weights."""

from pathlib import Path

import dyntensor
import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_same, parse_onnx, random

HAS_BF16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text()


def rounded(x):
    return x.astype(ml_dtypes.bfloat16 if HAS_BF16 else np.float32).astype(np.float64)


def test_a_product_sums_rounded_factors_in_float32():
    w = random(34, 83)
    model = parse_onnx(
        "g (float[n, 34] x) => (y, same) {y = MatMul(x, w) same = Neg(x)}",
        w=w,
    )
    compiled = dyntensor.compile(model, precision="bf16")
    for rows in 0, 1, 7, 70:
        x = random(rows, 34, seed=1)
        want = (rounded(x) @ rounded(w)).astype(np.float32)
        assert_same(list(compiled.run({"x": x}).values()), [want, -x])


def test_a_padded_convolution():
    w = random(35, 16, 3, 3)
    model = parse_onnx(
        "g (float[n, 16, h, w] x) => (y) {y = Conv<pads = [1, 1, 1, 1]>(x, filter)}", filter=w
    )
    compiled = dyntensor.compile(model, precision="bf16")
    for shape in (0, 16, 3, 3), (1, 16, 1, 1), (2, 16, 9, 21):
        x = random(*shape, seed=1)
        padded = np.pad(rounded(x), [(0, 0), (0, 0), (1, 1), (1, 1)])
        windows = sliding_window_view(padded, (3, 3), (2, 3))
        want = np.einsum("ncyxij,fcij->nfyx", windows, rounded(w)).astype(np.float32)
        assert_same(compiled.run({"x": x})["y"], want, atol=1e-4)


def test_what_becomes_an_index_is_exact():
    model = parse_onnx(
        "g (float[n, 32] x) => (y) {p = MatMul(x, w) y = Cast<to = 7>(p)}",
        w=np.eye(32, dtype=np.float32),
    )
    x = np.arange(1000, 1064, dtype=np.float32).reshape(2, 32)
    got = dyntensor.compile(model, precision="bf16").run({"x": x})["y"]
    assert_same(got, x.astype(np.int64))


def test_an_unknown_precision_is_named():
    with pytest.raises(ValueError, match="'f32' or 'bf16', not 'int3'"):
        dyntensor.compile(parse_onnx("g (float x) => (y) {y = Neg(x)}"), precision="int3")


def test_an_attention_whose_keys_and_values_are_stored_transposed():
    model = parse_onnx(
        """g (float[2, m, 32] q, float[2, 32, n] k, float[2, 20, n] v) => (y) {
            scores = MatMul(q, k)
            weights = Softmax<axis = -1>(scores)
            values = Transpose<perm = [0, 2, 1]>(v)
            y = MatMul(weights, values)
        }"""
    )
    narrow, wide = dyntensor.compile(model, precision="bf16"), dyntensor.compile(model)
    for m, n in (0, 3), (50, 1), (50, 131), (20, 64):
        inputs = {"q": random(2, m, 32) / 6, "k": random(2, 32, n), "v": random(2, 20, n)}
        got, want = narrow.run(inputs)["y"], wide.run(inputs)["y"]
        assert_same(got, want, rtol=0, atol=0.02)
    assert (got != want).any() == HAS_BF16
