"""The attributes of convolutions and pools, against ONNX Runtime."""

import dyntensor
import numpy as np
import pytest
from fanout import assert_fails, fan_out
from onnx.reference import ReferenceEvaluator
from support import assert_matches_onnxruntime, assert_same, random

IMAGE = "float[?, 4, ?, ?] x"
IMAGES = [{"x": random(*shape)} for shape in [(2, 4, 7, 10), (1, 4, 5, 5)]]


def test_conv_attributes():
    nodes = [
        "Conv<strides=[2, 1], pads=[0, 1, 2, 0]>(x, w, b)",
        'Conv<strides=[2, 3], auto_pad="SAME_LOWER">(x, w)',
        "Conv<group=2, dilations=[2, 1]>(x, halves)",
    ]
    weights = {"w": random(6, 4, 3, 2), "halves": random(6, 2, 3, 2), "b": random(6)}
    assert_matches_onnxruntime(fan_out(IMAGE, nodes, **weights), IMAGES)


@pytest.mark.parametrize(
    ("window", "attributes"),
    [
        ((2, 2), ["strides=[2, 2]", "strides=[3, 1]", "strides=[2, 2], group=4"]),
        ((3, 3), ["strides=[2, 2], pads=[1, 1, 1, 1], output_padding=[1, 0]", "pads=[4, 0, 0, 1]"]),
        ((3, 2), ["dilations=[2, 3], strides=[1, 2]", "dilations=[2, 2], strides=[2, 3], group=2"]),
        ((3, 4), [f'strides=[2, 3], auto_pad="SAME_{side}"' for side in ("UPPER", "LOWER")]),
    ],
)
def test_conv_transpose(window, attributes):
    nodes = [f"ConvTranspose<{text}>(x, w)" for text in attributes]
    assert_matches_onnxruntime(fan_out(IMAGE, nodes, w=random(4, 9, *window)), IMAGES)


def test_conv_transpose_with_a_filter_given_at_run_time():
    nodes = ["ConvTranspose<strides=[3]>(x, w, b)", "ConvTranspose<strides=[2], pads=[1, 0]>(x, w)"]
    shapes = [((2, 3, 9), (3, 5, 4)), ((1, 1, 1), (1, 1, 2)), ((1, 8, 20), (8, 17, 1))]
    sets = [{"x": random(*x), "w": random(*w), "b": random(w[1])} for x, w in shapes]
    model = fan_out("float[?, ?, ?] x, float[?, ?, ?] w, float[?] b", nodes)
    compiled = assert_matches_onnxruntime(model, sets)
    assert_fails(compiled, "does not fit", x=random(1, 2, 4), w=random(3, 1, 2), b=random(1))


def test_conv_transpose_to_a_given_shape():
    node = "ConvTranspose<strides=[2, 2], output_shape=[10, 12]>(x, w)"
    assert_matches_onnxruntime(fan_out(IMAGE, [node], w=random(4, 2, 3, 3)), IMAGES[1:])


@pytest.mark.parametrize("sizes", ["?, ?", "0, ?"])
def test_conv_transpose_of_an_empty_image_is_its_bias(sizes, monkeypatch):
    monkeypatch.setenv("DYNTENSOR_CHECK_BOUNDS", "1")
    attributes = ["pads=[0, 0, 1, 0]", "strides=[2, 2]", "dilations=[2, 1], strides=[3, 1]"]
    nodes = [f"ConvTranspose<{text}>(x, w, b)" for text in attributes]
    bias = random(2)
    model = fan_out(f"float[1, 4, {sizes}] x", nodes, w=random(4, 2, 3, 3), b=bias)
    compiled = dyntensor.compile(model)
    for width, shapes in [(0, [(1, 2), (1, 1), (2, 2)]), (20, [(1, 22), (1, 41), (2, 22)])]:
        outputs = compiled.run({"x": random(1, 4, 0, width)})
        for got, shape in zip(outputs.values(), shapes, strict=True):
            want = np.broadcast_to(bias[:, None, None], (1, 2, *shape))
            np.testing.assert_array_equal(got, want, strict=True)


def test_conv_transpose_refuses_a_result_without_elements():
    model = fan_out("float[1, 1, ?] x", ["ConvTranspose<strides=[2]>(x, w)"], w=random(1, 1, 2))
    assert_fails(dyntensor.compile(model), "does not fit size 0", x=random(1, 1, 0))


def test_conv_transpose_spreads_an_infinity_over_its_window_only():
    model = fan_out("float[1, 1, ?] x", ["ConvTranspose<strides=[2]>(x, w)"], w=random(1, 1, 3))
    assert_matches_onnxruntime(model, [{"x": np.float32([[[1, np.inf, 2, 3]]])}])


def test_a_kernel_shape_must_match_the_filter():
    model = fan_out(IMAGE, ["Conv<kernel_shape=[3, 3]>(x, w)"], w=random(1, 4, 2, 2))
    with pytest.raises(dyntensor.CompileError, match="kernel_shape"):
        dyntensor.compile(model)


def test_pools():
    window = "kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 1]"
    nodes = [
        f"AveragePool<{window}>(x)",
        f"AveragePool<{window}, count_include_pad=1, ceil_mode=1>(x)",
        f"LpPool<{window}>(x)",
        f"LpPool<{window}, p=3, dilations=[1, 2]>(x)",
        "GlobalAveragePool(x)",
        "GlobalMaxPool(x)",
        "GlobalLpPool<p=1>(x)",
    ]
    assert_matches_onnxruntime(fan_out(IMAGE, nodes, opset=19), IMAGES)


def test_pools_whose_windows_overlap_widely():
    nodes = [
        "MaxPool<kernel_shape=[3, 3], pads=[1, 1, 1, 1]>(x)",
        "MaxPool<kernel_shape=[9, 5], pads=[4, 4, 4, 0]>(x)",
        "MaxPool<kernel_shape=[6, 3], pads=[3, 2, 2, 2], strides=[2, 1], ceil_mode=1>(x)",
        "AveragePool<kernel_shape=[3, 7], pads=[1, 3, 1, 3], strides=[1, 2]>(x)",
        "AveragePool<kernel_shape=[5, 5], pads=[2, 2, 2, 2], count_include_pad=1>(x)",
    ]
    shapes = [(1, 4, 1, 1), (0, 4, 3, 3), (2, 4, 70, 133)]
    inputs = IMAGES + [{"x": random(*shape)} for shape in shapes]
    assert_matches_onnxruntime(fan_out(IMAGE, nodes, opset=19), inputs)


def test_max_pool_indices_take_the_first_of_equals():
    nodes = [
        "a, i = MaxPool<kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 1], ceil_mode=1>(x)",
        "b, j = MaxPool<kernel_shape=[2, 2], dilations=[2, 1], storage_order=1>(x)",
    ]
    assert_matches_onnxruntime(fan_out(IMAGE, nodes), [{"x": s["x"].round()} for s in IMAGES])


def test_max_unpool_puts_the_maxima_back():
    window = "kernel_shape=[2, 2], strides=[2, 2]"
    overlapping = "kernel_shape=[3, 4], strides=[2, 3]"
    nodes = [
        f"a, i = MaxPool<{window}>(x)",
        "shape = Shape(x)",
        f"b, j = MaxPool<{overlapping}>(x)",
        f"MaxUnpool<{overlapping}>(b, j)",
        f"MaxUnpool<{window}>(a, i, shape)",
    ]
    assert_matches_onnxruntime(fan_out(IMAGE, nodes, opset=19), IMAGES[:1])


def test_deform_conv():
    inputs = ", ".join(f"float[?, ?, ?, ?] {name}" for name in ("x", "w", "offsets", "mask"))
    node = (
        "DeformConv<group=2, offset_group=2, strides=[2, 1], dilations=[1, 2], pads=[1, 0, 1, 1]>"
    )
    model = fan_out(inputs, [f"{node}(x, w, offsets, b, mask)"], b=random(6))
    given = {
        "x": random(2, 4, 5, 4),
        "w": random(6, 2, 3, 2),
        "offsets": random(2, 24, 3, 3) * 2,
        "mask": random(2, 12, 3, 3),
    }
    compiled = dyntensor.compile(model)
    assert_same(compiled.run(given)["y0"], ReferenceEvaluator(model).run(None, given)[0])
    assert_fails(compiled, "needs offsets of shape", **{**given, "offsets": random(2, 24, 1, 9)})
