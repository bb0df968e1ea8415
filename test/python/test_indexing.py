"""Gathers, scatters, scans and the pooling of regions."""

import dyntensor
import numpy as np
import pytest
from fanout import assert_computes, assert_fails, fan_out, integers
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random

COMBINERS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def test_gathers_along_an_axis():
    nodes = [f"{op}<axis={axis}>(x, i)" for op in ("Gather", "GatherElements") for axis in (0, -1)]
    shapes = [((5, 6), (4, 5)), ((1, 1), (1, 1)), ((20, 33), (19, 30)), ((3, 3), (0, 2))]
    sets = [{"x": random(*x), "i": integers(-x[0], x[0], *i)} for x, i in shapes]
    assert_matches_onnxruntime(fan_out("float[?, ?] x, int64[?, ?] i", nodes), sets)


@pytest.mark.parametrize(
    "node", ["Gather(x, i)", "GatherElements(x, i)", "GatherND(x, i)", "ScatterElements(x, i, u)"]
)
def test_an_index_out_of_range_is_an_error(node):
    model = dyntensor.compile(fan_out("float[?, ?] x, int64[?, 1] i, float[?, 1] u", [node]))
    for index in (3, -4, 2**40):
        message = f"index {index} is out of range for an axis of size 3"
        assert_fails(model, message, x=random(3, 5), i=[[0], [index]], u=random(2, 1))


def test_elements_must_fit_the_other_axes():
    model = dyntensor.compile(fan_out("float[?, ?] x, int64[?, ?] i", ["GatherElements(x, i)"]))
    assert_fails(model, "do not fit", x=random(3, 1), i=[[0, 0]])


def test_gather_nd():
    model = fan_out(
        "float[?, ?, ?] x, int64[?, ?, 2] i", ["GatherND(x, i)", "GatherND<batch_dims=1>(x, i)"]
    )
    shapes = [((3, 4, 5), 6), ((1, 1, 1), 1), ((2, 9, 20), 11)]
    sets = [{"x": random(*x), "i": integers(-x[0], x[0], x[0], n, 2)} for x, n in shapes]
    compiled = assert_matches_onnxruntime(model, sets)
    assert_fails(compiled, "batch axes", x=random(3, 4, 5), i=integers(0, 2, 2, 1, 2))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.uint64, np.bool_])
def test_scatters_combine_repeated_indices(dtype):
    x = integers(-2, 3, 4, 5, dtype=dtype)
    u = integers(-2, 4, 3, 5, dtype=dtype)
    i = integers(-4, 4, 3, 5)
    rows = np.array([[1], [-3], [0]])
    expected = {}
    for name, combiner in COMBINERS.items():
        by_element, by_row = x.copy(), x.copy()
        combiner.at(by_element, (np.arange(3)[:, None], i), u)
        combiner.at(by_row, rows[:, 0], u)
        expected[f'ScatterElements<axis=1, reduction="{name}">(x, i, u)'] = by_element
        expected[f'ScatterND<reduction="{name}">(x, rows, u)'] = by_row
    expected["ScatterND(x, rows, u)"] = np.stack([u[2], u[1], x[2], x[3]])
    assert_computes({"x": x, "i": i, "rows": rows, "u": u}, expected)


def test_scatter_nd_checks_each_coordinate():
    model = fan_out("float[?, ?] x, int64[?, ?] i, float[?] u", ["ScatterND(x, i, u)"])
    x = random(2, 9)
    sets = [{"x": x, "i": np.array([[1, 8], [-2, 3]])[:n], "u": random(n)} for n in (2, 1, 0)]
    compiled = assert_matches_onnxruntime(model, sets)
    assert_fails(compiled, "index 2 is out of range", x=x, i=[[2, 0]], u=random(1))
    assert_fails(compiled, "needs updates of shape", x=x, i=[[0, 0]], u=random(2))
    assert_fails(compiled, "ScatterND", x=x, i=[[0, 0, 0]], u=random(1))


def test_scatter_leaves_a_tensor_that_is_still_used():
    model = parse_onnx(
        """g (float[?] x, int64[?] i, float[?] u) => (a, b, c, d, e) {
            a = Scatter(x, i, u)
            t = Neg(x)
            s = Scatter(t, i, u)
            b = Sub(s, t)
            c = Scatter(weights, i, u)
            v = Exp(u)
            d = Scatter(v, i, v)
            w = Abs(x)
            z = Scatter(w, i, u)
            e = Scatter(z, i, x) }""",
        opset=9,
        weights=random(3, seed=5),
    )
    sets = [
        {"x": random(3), "i": np.array(i), "u": random(3, seed=1)} for i in ([2, 0, 1], [1] * 3)
    ]
    assert_matches_onnxruntime(model, sets)
    assert_same(sets[0]["x"], random(3))


@pytest.mark.parametrize("dtype", [np.float64, np.float16, np.int32])
def test_scans_with_an_axis_given_at_run_time(dtype):
    name = {np.float64: "double", np.float16: "float16", np.int32: "int32"}[dtype]
    nodes = ["CumSum(x, axis)", "CumSum<exclusive=1, reverse=1>(x, axis)", "CumProd(x, axis)"]
    model = dyntensor.compile(fan_out(f"{name}[?, ?, ?] x, int32 axis", nodes, opset=26))
    for shape in [(3, 4, 5), (1, 1, 1), (2, 0, 3)]:
        x = integers(-2, 3, *shape, dtype=dtype)
        for axis in range(-3, 3):
            got = model.run({"x": x, "axis": np.array(axis, np.int32)})
            assert_same(got["y0"], x.cumsum(axis, dtype))
            assert_same(got["y1"], x.sum(axis, dtype, keepdims=True) - x.cumsum(axis, dtype))
            assert_same(got["y2"], x.cumprod(axis, dtype))
    assert_fails(model, "3", x=x, axis=np.int32(3))


def test_determinants():
    model = dyntensor.compile(fan_out("float[?, ?, ?] x", ["Det(x)"]))
    swapped_and_singular = np.array([[[0, 2], [3, 0]], [[0, 1], [0, 2]]], np.float32)
    for x in [
        random(3, 6, 6),
        random(2, 1, 1),
        random(0, 2, 2),
        random(1, 0, 0),
        swapped_and_singular,
    ]:
        assert_same(model.run({"x": x})["y0"], np.linalg.det(x))
    assert_fails(model, "square", x=random(1, 2, 3))


def regions(count, seed=0):
    """Some of them stick out of a small image, or lie outside it."""
    corners = random(count, 2, seed=seed) * 14 + 8
    return np.hstack([corners, corners + np.abs(random(count, 2, seed=seed + 1)) * 25])


ROI_INPUTS = "float[?, ?, ?, ?] x, float[?, 4] boxes, int64[?] images"


def test_roi_align():
    nodes = [
        f'RoiAlign<mode="{mode}", sampling_ratio={samples}, output_height=3, output_width=2, '
        f'spatial_scale=0.5, coordinate_transformation_mode="{shift}">(x, boxes, images)'
        for mode, samples, shift in [
            ("avg", 2, "output_half_pixel"),
            ("avg", 0, "half_pixel"),
            ("max", 0, "output_half_pixel"),
            ("max", 3, "half_pixel"),
        ]
    ]
    shapes = [((2, 19, 12, 9), 30), ((1, 1, 1, 1), 20), ((1, 3, 4, 4), 0)]
    sets = [
        {"x": random(*x), "boxes": regions(n), "images": integers(0, x[0], n)} for x, n in shapes
    ]
    sets.append({**sets[0], "boxes": regions(30) * np.float32([-9, -9, 9, 9]) ** 2 - 200})
    model = assert_matches_onnxruntime(fan_out(ROI_INPUTS, nodes, 16), sets)

    x = random(2, 1, 4, 4)
    for image in (2, -1):
        assert_fails(model, f"image {image} is out of range", x=x, boxes=regions(1), images=[image])
    wild = np.float32([[-1e30, -1e30, 1e30, 1e30], [np.nan] * 4, [0, 0, np.inf, np.inf]])
    got = model.run({"x": x, "boxes": wild, "images": np.zeros(3, np.int64)})
    assert_same(got["y0"], np.zeros((3, 1, 3, 2), np.float32))


def test_max_roi_pool():
    node = "MaxRoiPool<pooled_shape=[2, 3], spatial_scale=0.5>(x, rois)"
    rois = np.hstack([integers(0, 2, 25, 1, dtype=np.float32), regions(25).round()])
    sets = [{"x": random(2, *shape), "rois": rois} for shape in [(11, 12, 9), (1, 1, 1)]]
    assert_matches_onnxruntime(fan_out("float[?, ?, ?, ?] x, float[?, 5] rois", [node], 17), sets)
