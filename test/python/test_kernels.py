"""Runs each kind of generated kernel for each vector width, at sizes around those of a tile."""

import re

import dyntensor
import numpy as np
import onnx
import pytest
from built_tools import import_onnx, run_dyn_opt
from emulation import NEON, is_arm
from programs import save
from support import assert_matches_onnxruntime, assert_same, compile_mlir, parse_onnx, random

pytestmark = pytest.mark.arm(NEON)


def weights(*shape):
    """Returns weights that keep their input's magnitude."""
    return random(*shape) / np.float32(np.sqrt(np.prod(shape[1:])))


def images(channels, sizes):
    return [{"x": random(batch, channels, height, width)} for batch, height, width in sizes]


IMAGE_SIZES = [(1, 1, 1), (0, 4, 4), (2, 2, 9), (1, 7, 17), (3, 12, 5), (1, 45, 67)]


def test_matrix_products(cpu):
    model = parse_onnx(
        """g (float[b, m, 37] x, float[b, 37, n] y)
            => (float[b, m, 83] dense, float[b, m, n] free,
                float[b, m, m] gram, float[b, m, 1] dot) {
            product = MatMul(x, w)
            biased = Add(product, bias)
            dense = Relu(biased)
            free = MatMul(x, y)
            flipped = Transpose<perm = [0, 2, 1]>(x)
            gram = MatMul(x, flipped)
            dot = MatMul(x, column)
        }""",
        w=weights(37, 83),
        bias=random(83),
        column=random(37, 1),
    )
    sizes = [(1, 0, 3), (2, 3, 0), (2, 150, 131), *((1, m, 2 * m + 13) for m in range(1, 15))]
    inputs = [{"x": random(b, m, 37), "y": random(b, 37, n)} for b, m, n in sizes]
    assert_matches_onnxruntime(model, inputs, atol=5e-5, cpu=cpu, threads=2)


def test_convolutions_and_pools(cpu):
    model = parse_onnx(
        """g (float[n, 3, h, w] x) => (float[n, 6, a, b] y, float[n, 40, 1, 1] mean) {
            stem = Conv<pads = [1, 1, 1, 1], strides = [2, 1]>(x, w0)
            wide = Conv(stem, w1)
            deep = Conv<group = 40, pads = [2, 2, 2, 2]>(wide, w2, bias)
            gate = HardSigmoid(deep)
            active = Mul(deep, gate)
            mean = GlobalAveragePool(active)
            scaled = Mul(active, mean)
            strided = Conv<group = 40, pads = [0, 1, 2, 1], strides = [2, 2]>(scaled, w3)
            peak = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(strided)
            smooth = AveragePool<kernel_shape = [3, 2], pads = [1, 0, 1, 1]>(peak)
            y = Conv<group = 2, pads = [2, 2, 2, 2], dilations = [2, 2]>(smooth, w4)
        }""",
        w0=weights(8, 3, 3, 3),
        w1=weights(40, 8, 1, 1),
        w2=weights(40, 1, 5, 5),
        w3=weights(40, 1, 3, 3),
        w4=weights(6, 20, 3, 3),
        bias=random(40),
    )
    assert_matches_onnxruntime(model, images(3, IMAGE_SIZES), cpu=cpu, threads=2)


def test_padding_that_no_window_reaches(cpu):
    model = parse_onnx(
        """g (float[n, 5, h, 8] x) => (y) {
            y = Conv<strides = [2, 2], pads = [0, 0, 2, 1]>(x, w)
        }""",
        w=weights(4, 5, 3, 2),
    )
    sizes = [(1, 1, 8), (2, 6, 8), (1, 7, 8)]
    assert_matches_onnxruntime(model, images(5, sizes), cpu=cpu)


def test_windows_with_less_and_more_padding_than_usual(cpu):
    model = parse_onnx(
        """g (float[n, 32, h, w] x) => (full, causal, dilated, beyond, peak) {
            full = Conv<group = 32, pads = [2, 2, 2, 2]>(x, w3)
            causal = Conv<group = 32, pads = [2, 4, 2, 0], strides = [1, 2]>(x, w5)
            dilated = Conv<group = 32, pads = [3, 3, 3, 3], dilations = [3, 3]>(x, w3)
            beyond = Conv<group = 32, pads = [1, 11, 1, 19]>(x, w3)
            peak = MaxPool<kernel_shape = [3, 4], pads = [1, 3, 1, 3]>(beyond)
        }""",
        w3=weights(32, 1, 3, 3),
        w5=weights(32, 1, 5, 5),
    )
    sizes = [(0, 2, 9), *((1, 3, width) for width in (1, 6, 7, 8, 9, 16, 33))]
    assert_matches_onnxruntime(model, images(32, sizes), cpu=cpu)


def test_tiles_that_span_rows_and_hold_two_products(cpu):
    model = parse_onnx(
        """g (float[n, 72, h, w] x) => (y) {
            wide = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w0)
            shortcut = Conv<strides = [2, 2]>(x, w1)
            y = Sub(wide, shortcut)
        }""",
        w0=weights(128, 72, 3, 3),
        w1=weights(128, 72, 1, 1),
    )
    assert_matches_onnxruntime(model, images(72, IMAGE_SIZES), cpu=cpu, threads=2)


def test_grouped_and_transposed_convolutions(cpu):
    model = parse_onnx(
        """g (float[n, 24, h, w] x) => (float[n, 3, a, b] y) {
            fours = Conv<group = 6, pads = [1, 1, 1, 1]>(x, w0)
            wide = Conv<group = 2>(fours, w1)
            uneven = ConvTranspose<strides = [2, 3], pads = [1, 0, 0, 0]>(wide, w2)
            y = ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1]>(uneven, w3)
        }""",
        w0=weights(24, 4, 3, 3),
        w1=weights(48, 12, 1, 1),
        w2=weights(48, 20, 3, 2),
        w3=weights(20, 3, 4, 4),
    )
    sizes = [size for size in IMAGE_SIZES if size[0]]
    assert_matches_onnxruntime(model, images(24, sizes), cpu=cpu, threads=2)


@pytest.mark.parametrize("in_bands", [False, True])
def test_attention(cpu, in_bands):
    model = parse_onnx(
        """g (float[2, 3, s, 24] q, float[2, 3, t, 24] k) => (float[2, s, 3, 24] y) {
            turned = Transpose<perm = [0, 1, 3, 2]>(k)
            scores = MatMul(q, turned)
            shares = Softmax(scores)
            mixed = MatMul(shares, k)
            y = Transpose<perm = [0, 2, 1, 3]>(mixed)
        }"""
    )
    sizes = [(1, 1), (0, 4), (4, 0), (1, 700), (7, 13), (131, 67), (53, 1500)]
    inputs = [{"q": random(2, 3, s, 24), "k": random(2, 3, t, 24, seed=1)} for s, t in sizes]
    compiled = assert_matches_onnxruntime(
        model, inputs, atol=5e-5, cpu=cpu, profile=True, threads=3, exact_nonfinite=in_bands
    )
    if not is_arm(cpu):
        products = 2 * (2 * 2 * 3 * 53 * 1500 * 24)
        assert products <= sum(run.flops for run in compiled.profile(inputs[-1])) <= 1.2 * products


def test_row_reductions(cpu):
    model = parse_onnx(
        """g (float[m, n] x) => (float[m, n] rows, float[m, n] columns, float[m, n] centered) {
            rows = Softmax<axis = 1>(x)
            columns = Softmax<axis = 0>(x)
            mean = ReduceMean<axes = [1]>(x)
            centered = Sub(x, mean)
        }"""
    )
    sizes = [(1, 1), (0, 5), (3, 15), (2, 16), (17, 65), (300, 333)]
    inputs = [{"x": 9 * random(*size)} for size in sizes]
    assert_matches_onnxruntime(model, inputs, cpu=cpu, threads=2)


def test_transpositions(cpu):
    model = parse_onnx(
        """g (float[a, b, c] x, uint8[a, 7, c] y) => (float[c, a, b] z, uint8[a, c, 7] small) {
            turned = Transpose<perm = [2, 0, 1]>(x)
            z = Neg(turned)
            small = Transpose<perm = [0, 2, 1]>(y)
        }"""
    )
    sizes = [(1, 1, 1), (2, 0, 5), (1, 3, 4), (3, 16, 9), (2, 150, 67), (1, 17, 300)]
    inputs = [
        {"x": random(a, b, c), "y": np.abs(50 * random(a, 7, c)).astype(np.uint8)}
        for a, b, c in sizes
    ]
    assert_matches_onnxruntime(model, inputs, rtol=0, atol=0, cpu=cpu, threads=2)


def test_extremes_keep_nan(cpu):
    model = parse_onnx(
        """g (float[m, n] x) => (float[m, 1] largest, float[1, n] smallest) {
            largest = ReduceMax<axes = [1]>(x)
            smallest = ReduceMin<axes = [0]>(x)
        }"""
    )
    x = random(90, 100)
    x[range(80), range(80)] = np.nan
    outputs = dyntensor.compile(model, cpu=cpu).run({"x": x})
    np.testing.assert_array_equal(outputs["largest"], x.max(1, keepdims=True))
    np.testing.assert_array_equal(outputs["smallest"], x.min(0, keepdims=True))


@pytest.mark.parametrize(
    ("name", "dtype"), [("float16", np.float16), ("float", np.float32), ("double", np.float64)]
)
def test_extremes_of_rows_find_each_lane(cpu, name, dtype):
    source = parse_onnx(
        f"""g ({name}[m, n] x) => ({name}[m] largest, {name}[m] smallest) {{
            largest = ReduceMax<axes = [1], keepdims = 0>(x)
            smallest = ReduceMin<axes = [1], keepdims = 0>(x)
        }}"""
    )
    model = dyntensor.compile(source, cpu=cpu)
    for length in (0, 1, 7, 20, 150):
        for special in (np.nan, np.inf, -np.inf, 9, -9):
            x = random(length + 1, length).astype(dtype)
            np.fill_diagonal(x, special)
            outputs = model.run({"x": x})
            np.testing.assert_array_equal(outputs["largest"], x.max(1, initial=-np.inf))
            np.testing.assert_array_equal(outputs["smallest"], x.min(1, initial=np.inf))


def test_broadcast_decided_at_run_time(cpu):
    model = parse_onnx("g (float[a, b] x, float[c, d] y) => (float[e, f] z) { z = Sub(x, y) }")
    shapes = [(1, 1), (5, 1), (1, 35), (5, 35)]
    inputs = [{"x": random(*x), "y": random(*y, seed=1)} for x in shapes for y in shapes]
    assert_matches_onnxruntime(model, inputs, rtol=0, atol=0, cpu=cpu)


def test_transcendental_functions_over_all_magnitudes(cpu):
    model = parse_onnx(
        """g (float[n] x) => (float[n] exp, float[n] log, float[n] tanh, float[n] erf) {
            exp = Exp(x)
            log = Log(x)
            tanh = Tanh(x)
            erf = Erf(x)
        }"""
    )
    magnitudes = np.concatenate([np.logspace(-30, 30, 601), np.linspace(0, 88, 4001), [np.inf]])
    x = np.concatenate([magnitudes, -magnitudes, [np.nan]]).astype(np.float32)
    assert_matches_onnxruntime(model, [{"x": x}], rtol=2e-6, atol=1e-37, cpu=cpu)


def test_arctangent_over_all_magnitudes(cpu):
    model = parse_onnx("g (float[n] x) => (float[n] y) { y = Atan(x) }")
    magnitudes = np.concatenate([np.logspace(-37, 38, 751), np.linspace(0, 4, 40001), [np.inf]])
    x = np.concatenate([magnitudes, -magnitudes, [np.nan]]).astype(np.float32)
    y = dyntensor.compile(model, cpu=cpu).run({"x": x})["y"]
    np.testing.assert_allclose(y, np.arctan(x, dtype=np.float64), rtol=3e-7)


def test_sine_and_cosine_over_all_magnitudes(cpu):
    model = parse_onnx(
        "g (float[n] x) => (float[n] sin, float[n] cos) { sin = Sin(x) cos = Cos(x) }"
    )
    quarters = np.pi / 2 * np.concatenate([np.arange(2000), np.arange(600_000, 640_000)])
    magnitudes = np.concatenate([np.logspace(-30, 30, 6001), np.linspace(0, 1e6, 99991), quarters])
    x = np.concatenate([magnitudes, -magnitudes, [np.nan, np.inf]]).astype(np.float32)
    outputs = dyntensor.compile(model, cpu=cpu).run({"x": x})
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(outputs["sin"], np.sin(x, dtype=np.float64), rtol=4e-7)
        np.testing.assert_allclose(outputs["cos"], np.cos(x, dtype=np.float64), rtol=4e-7)


def winograd_model(channels, features):
    return parse_onnx(
        f"""g (float[n, {channels}, h, w] x) => (float[n, {channels}, a, b] y) {{
            first = Conv<pads = [1, 1, 1, 1]>(x, w0, bias)
            active = Relu(first)
            second = Conv<pads = [2, 0, 0, 2]>(active, w1)
            y = Add(second, x)
        }}""",
        w0=weights(features, channels, 3, 3),
        w1=weights(channels, features, 3, 3),
        bias=random(features),
    )


def test_winograd_in_tiles_of_four(cpu):
    inputs = images(19, [*IMAGE_SIZES, (2, 150, 203)])
    assert_matches_onnxruntime(winograd_model(19, 40), inputs, atol=2e-5, cpu=cpu, threads=2)


def test_winograd_in_tiles_of_two():
    assert_matches_onnxruntime(winograd_model(272, 256), images(272, IMAGE_SIZES[:5]))


def test_exact_nonfinite_keeps_a_nan_in_its_window():
    x = random(1, 16, 20, 20)
    x[0, 3, 9, 9] = np.nan
    model = parse_onnx(
        "g (float[n, 16, h, w] x) => (float[n, 16, a, b] y) { y = Conv(x, w) }",
        w=weights(16, 16, 3, 3),
    )
    assert_matches_onnxruntime(model, [{"x": x}], exact_nonfinite=True)


def test_results_do_not_depend_on_the_thread_count():
    inputs = {"x": random(2, 19, 90, 70)}
    one, three = (
        dyntensor.compile(winograd_model(19, 40), threads=threads).run(inputs)["y"]
        for threads in (1, 3)
    )
    np.testing.assert_array_equal(one, three)


def test_operands_that_are_packed_on_each_run(cpu):
    model = parse_onnx(
        """g (float[m, k] a, float[k, n] b, float[n, k] c) => (plain, turned) {
            plain = MatMul(a, b)
            turned = Gemm<transB = 1>(a, c)
        }"""
    )
    sizes = [
        (0, 3, 4),
        (130, 0, 5),
        (130, 2, 0),
        (1, 1, 1),
        (11, 70, 67),
        (12, 9, 130),
        (131, 37, 65),
    ]
    inputs = [
        {"a": random(m, k), "b": random(k, n), "c": random(n, k, seed=1)} for m, k, n in sizes
    ]
    assert_matches_onnxruntime(model, inputs, atol=5e-5, cpu=cpu, threads=2)


def test_filters_that_are_inputs(cpu):
    model = parse_onnx(
        """g (float[n, 6, h, w] x, float[35, 6, 3, 2] f, float[6, a, b, c] g) => (y, z) {
            y = Conv<pads = [1, 1, 1, 1]>(x, f)
            z = ConvTranspose<strides = [3, 2], dilations = [2, 1], group = 2>(x, g)
        }"""
    )
    sizes = [((1, 1, 1), (1, 1, 1)), ((2, 5, 19), (3, 4, 5))]
    inputs = [
        {"x": random(n, 6, h, w), "f": weights(35, 6, 3, 2), "g": weights(6, *taps)}
        for (n, h, w), taps in sizes
    ]
    assert_matches_onnxruntime(model, inputs, cpu=cpu)


def test_windows_in_rings(cpu):
    model = parse_onnx(
        """g (float[n, 3, h, w] x) => (y) {
            stem = Conv<pads = [2, 1, 1, 1], strides = [2, 1]>(x, w0)
            pooled = MaxPool<kernel_shape = [3, 2], strides = [2, 1], pads = [1, 1, 1, 0]>(stem)
            narrow = Conv(pooled, w1)
            wide = Conv(narrow, w2)
            deep = Conv<group = 48, auto_pad = "SAME_UPPER", strides = [3, 1]>(wide, w3)
            back = Conv(deep, w4)
            again = Conv(back, w2)
            far = Conv<pads = [7, 1, 0, 1], dilations = [3, 2]>(again, w5)
            y = Conv<group = 32, pads = [4, 0, 4, 2]>(far, w6)
        }""",
        w0=weights(32, 3, 4, 3),
        w1=weights(16, 32, 1, 1),
        w2=weights(48, 16, 1, 1),
        w3=weights(48, 1, 5, 3),
        w4=weights(16, 48, 1, 1),
        w5=weights(32, 48, 3, 2),
        w6=weights(32, 1, 3, 3),
    )
    sizes = [(1, 1, 1), (3, 2, 9), (1, 29, 17), (2, 1400, 23)]
    assert_matches_onnxruntime(model, images(3, sizes), cpu=cpu, threads=3)


def test_a_softmax_whose_rows_may_be_lost(cpu):
    model = parse_onnx(
        """g (float[h, s, t] x, float[h, t, 5] v) => (plain, guarded) {
            p = Softmax(x)
            plain = MatMul(p, v)
            turned = Neg(x)
            q = Softmax(turned)
            lost = IsNaN(q)
            kept = Where(lost, zero, q)
            guarded = MatMul(kept, v)
        }""",
        zero=np.float32(0),
    )
    x = 5 * random(2, 7, 19)
    x[0, 1], x[0, 2, 3], x[1, 0, 5], x[1, 1, 5] = np.inf, np.nan, np.inf, -np.inf
    compiled = dyntensor.compile(model, cpu=cpu)
    for scores in x, x[:, :, :1], x[:, :, :0]:
        v = random(2, scores.shape[2], 5)
        with np.errstate(invalid="ignore"):
            powers = [
                np.exp(y - y.max(2, keepdims=True, initial=-np.inf)) for y in (scores, -scores)
            ]
            p, q = (each / each.sum(2, keepdims=True) for each in powers)
        assert_same(
            list(compiled.run({"x": scores, "v": v}).values()), [p @ v, np.nan_to_num(q) @ v]
        )


def test_an_edited_schedule_gives_the_same_values(tmp_path):
    model = parse_onnx("g (float[m, 37] x) => (y) { y = MatMul(x, w) }", w=weights(37, 83))
    text = run_dyn_opt(import_onnx(save(model, tmp_path)), "--dyn-to-kernels")
    tile = "lanes = 4, vectors = 5, row_axis = 0, heights = [7, 3, 1], task_columns = 40"
    text, count = re.subn(r"(#kernel.schedule<).*?>", rf"\1{tile}>", text)
    assert count == 1
    compiled = compile_mlir(text, tmp_path)
    for rows in 0, 1, 27:
        assert_same(compiled.run({"x": random(rows, 37)})["y"], random(rows, 37) @ weights(37, 83))


@pytest.mark.parametrize(("wide", "narrow"), [("int32", "uint8"), ("int64", "int32")])
def test_a_last_lane_that_narrows_leaves_its_neighbours(wide, narrow):
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(narrow))
    w = np.arange(3 * 17, dtype=wide).reshape(3, 17)
    text = f"g ({wide}[n, 3] x) => (y) {{ sums = MatMul(x, w) y = Cast<to = {code}>(sums) }}"
    x = np.arange(5 * 3, dtype=wide).reshape(5, 3)
    memory = np.full((6, 17), 99, narrow)
    dyntensor.compile(parse_onnx(text, w=w)).run({"x": x}, out={"y": memory[:5]})
    assert_same(memory, np.vstack([x @ w, np.full(17, 99)]).astype(narrow))
