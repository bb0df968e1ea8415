"""Checks the values of what is computed from weights at compile time."""

import numpy as np
from support import assert_matches_onnxruntime, parse_onnx, random


def test_ops_on_large_constants():
    model = parse_onnx(
        """g (float[n, 1, 1] x) => (float[n, 70, 45] y, int64[70, 45] numbers) {
            real = Cast<to = 1>(quantized)
            widened = Cast<to = 1>(half)
            joined = Concat<axis = 0>(real, widened)
            flipped = Transpose(joined)
            scaled = Div(flipped, scales)
            y = Add(x, scaled)
            long = Cast<to = 7>(integers)
            numbers = Mul(long, long)
        }""",
        quantized=(np.arange(20 * 70) % 256).astype(np.uint8).reshape(20, 70),
        half=random(25, 70, dtype=np.float16),
        scales=random(45),
        integers=(1e8 * random(70, 45)).astype(np.int32),
    )
    assert_matches_onnxruntime(model, [{"x": random(2, 1, 1)}], rtol=0, atol=0)


def test_affine_chains_fold_into_filters():
    model = parse_onnx(
        """g (float[n, 4, w] x) => (float[n, 5, w] y, float[n, 5, w] by_position) {
            conv = Conv<pads = [1, 1]>(x, filter, bias)
            normal = BatchNormalization(conv, gain, offset, mean, variance)
            halved = Div(normal, two)
            y = Sub(two, halved)
            other = Conv<pads = [1, 1]>(x, other_filter)
            by_position = Mul(other, gain)
        }""",
        filter=random(5, 4, 3),
        other_filter=random(5, 4, 3, seed=1),
        two=np.float32(2),
        variance=np.abs(random(5)),
        **{name: random(5, seed=i) for i, name in enumerate(["bias", "gain", "offset", "mean"])},
    )
    assert_matches_onnxruntime(model, [{"x": random(n, 4, 5)} for n in (0, 1, 3)])


def test_a_costly_table_is_built_when_compiling():
    model = parse_onnx(
        """g (float[n, 150] x) => (y) {
            steps = Range(zero, count, one)
            column = Unsqueeze(steps, axes)
            angles = Mul(column, steps)
            slow = Div(angles, count)
            waves = Cos(slow)
            lengths = ReduceL2<axes = [0]>(waves)
            basis = Div(waves, lengths)
            y = MatMul(x, basis)
        }""",
        zero=np.float32(0),
        one=np.float32(1),
        count=np.float32(150),
        axes=[1],
    )
    inputs = {"x": random(3, 150)}
    assert len(assert_matches_onnxruntime(model, [inputs], profile=True).profile(inputs)) == 1


def test_weights_in_resources_are_shared_and_reshaped():
    model = parse_onnx(
        """g (float[n, 200] x, int64[k] i) => (product, turned, rows) {
            product = MatMul(x, w)
            turned = Gemm<transB = 1>(product, same)
            flat = Reshape(w, shape)
            rows = Gather(flat, i)
        }""",
        w=random(200, 300) / 16,
        same=random(200, 300) / 16,
        shape=[-1, 6],
    )
    assert_matches_onnxruntime(model, [{"x": random(5, 200), "i": np.int64([0, 9999, 17])}])
