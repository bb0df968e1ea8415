"""Ops that pick elements by value."""

import dyntensor
import ml_dtypes
import numpy as np
import pytest
from fanout import assert_computes, assert_fails, declare, fan_out, integers
from support import assert_matches_onnxruntime, assert_same, compile_mlir, parse_onnx, random

DTYPES = [np.float32, np.float64, ml_dtypes.bfloat16, np.int8, np.uint32, np.int64]


@pytest.mark.parametrize("dtype", DTYPES)
def test_top_k_breaks_ties_by_index(dtype):
    nodes = ["a, i = TopK(x, k)", "b, j = TopK<axis=0, largest=0>(x, k)"]
    model = dyntensor.compile(fan_out(f"{declare('x', dtype, 2)}, int64[1] k", nodes))
    for shape, k in [((7, 9), 3), ((1, 1), 1), ((4, 4), 0), ((300, 300), 300), ((5, 3000), 5)]:
        x = integers(-20, 20, *shape, dtype=dtype)
        got = model.run({"x": x, "k": np.array([k])})
        largest = np.argsort(-x.astype(np.float64), 1, kind="stable")[:, :k]
        smallest = np.argsort(x.astype(np.float64), 0, kind="stable")[:k]
        assert_same([got["i"], got["j"]], [largest, smallest])
        assert_same(got["a"], np.take_along_axis(x, largest, 1))
        assert_same(got["b"], np.take_along_axis(x, smallest, 0))
    for k in (-1, 6):
        assert_fails(model, f"k is {k}", x=x, k=[k])


def test_top_k_on_every_kind_of_distribution():
    nodes = ["a, i = TopK(x, k)", "b, j = TopK<largest=0>(x, k)"]
    model = dyntensor.compile(fan_out("float[?, ?] x, int64[1] k", nodes), threads=3)
    for size in (17, 97, 1000, 20011):
        normal = random(size)
        special = np.float32([np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-42, -1e-42, 1])
        x = np.stack(
            [
                normal,
                np.sort(normal),
                -np.sort(normal),
                np.exp(15 * normal),
                1 + normal * np.float32(1e-6),
                np.where(normal > 2, normal, 0),
                np.where(abs(normal) > 1, np.resize(special, size), normal),
                np.resize(special, size),
                np.full_like(normal, np.nan),
            ]
        )
        # NaN is the largest.
        ranks = np.searchsorted(np.unique(x), x)
        for k in (1, 16, size // 3, size):
            got = model.run({"x": x, "k": np.array([k])})
            assert_same(got["i"], np.argsort(-ranks, 1, kind="stable")[:, :k])
            assert_same(got["j"], np.argsort(ranks, 1, kind="stable")[:, :k])


def test_top_k_with_one_result_used():
    graph = """g (float[?] x, int64[1] k) => (values, indices) {
        values, unused = TopK(x, k)
        ignored, indices = TopK<largest=0>(x, k) }"""
    assert_matches_onnxruntime(parse_onnx(graph), [{"x": random(50), "k": np.array([7])}])


@pytest.mark.parametrize("dtype", DTYPES)
def test_arg_extremes(dtype):
    x = integers(-5, 5, 21, 37, dtype=dtype)
    if np.dtype(dtype).kind == "f":
        x[3, [5, 30]] = np.nan
        x[4] = -np.inf
    wide = x.astype(np.float64)
    expected = {
        "ArgMax(x)": wide.argmax(0, keepdims=True),
        "ArgMax<axis=1, keepdims=0>(x)": wide.argmax(1),
        "ArgMin<axis=-1, keepdims=0, select_last_index=1>(x)": 36 - wide[:, ::-1].argmin(1),
    }
    assert_computes({"x": x}, expected)


def test_an_empty_axis_has_no_extreme():
    model = fan_out("float[?, ?] x", ["ArgMax<axis=1>(x)"])
    compiled = assert_matches_onnxruntime(model, [{"x": random(1, 1)}, {"x": random(0, 3)}])
    assert_fails(compiled, "axis 1 is empty", x=random(3, 0))


def test_nonzero_and_compress():
    nodes = ["NonZero(x)", "Compress(x, keep)", "Compress<axis=-1>(x, keep)"]
    shapes = [((3, 50), 50), ((2, 9), 4), ((1, 1), 1), ((2, 0), 0)]
    sets = [{"x": integers(0, 2, *x), "keep": integers(0, 2, n, dtype=bool)} for x, n in shapes]
    assert_matches_onnxruntime(fan_out("int64[?, ?] x, bool[?] keep", nodes), sets)


def test_a_claimed_count_is_checked(tmp_path):
    model = compile_mlir(
        """func.func @main(%mask: tensor<?xi1>) -> tensor<1x2xi64> {
          %0 = dyn.nonzero %mask : tensor<?xi1> -> tensor<1x2xi64>
          return %0 : tensor<1x2xi64> }""",
        tmp_path,
    )
    assert_fails(model, "its type says 2", arg0=[True, False])


def test_unique():
    nodes = [
        f"v{n}, f{n}, i{n}, c{n} = Unique<{attributes}>(x)"
        for n, attributes in enumerate(["sorted=1", "sorted=0", "axis=0", "axis=-1, sorted=0"])
    ]
    shapes = [(30, 2, 1), (2, 2, 40), (1, 1, 1)]
    sets = [{"x": integers(-1, 2, *shape, dtype=np.float32)} for shape in shapes]
    model = assert_matches_onnxruntime(fan_out("float[?, ?, ?] x", nodes), sets)
    assert model.run({"x": random(0, 2, 2)})["v2"].shape == (0, 2, 2)
    got = model.run({"x": np.float32([[[np.nan, 0.0, -np.nan, -0.0, np.inf]]])})
    assert_same([got["v0"], got["c0"]], [np.float32([0, np.inf, np.nan]), np.array([2, 1, 2])])


def test_non_max_suppression():
    inputs = "float[?, ?, 4] boxes, float[?, ?, ?] scores, int64[1] n, float[1] iou, float[1] least"
    nodes = [
        "NonMaxSuppression(boxes, scores, n, iou, least)",
        "NonMaxSuppression<center_point_box=1>(boxes, scores, n, iou)",
    ]
    cases = [(2, 3, 200, 1000, 0.4), (1, 1, 200, 33, 0.1), (1, 2, 1, 1, 0), (1, 1, 9, 0, 1)]
    sets = [
        {
            "boxes": np.abs(random(batch, count, 4)),
            "scores": random(batch, classes, count),
            "n": np.array([limit]),
            "iou": np.float32([iou]),
            "least": np.float32([-0.5]),
        }
        for batch, classes, count, limit, iou in cases
    ]
    model = assert_matches_onnxruntime(fan_out(inputs, nodes), sets)
    assert_fails(model, "IoU threshold", **{**sets[0], "iou": np.float32([1.5])})


@pytest.mark.parametrize("opset", [11, 13])
def test_hardmax(opset):
    model = fan_out("float[?, ?, ?] x", ["Hardmax(x)", "Hardmax<axis=1>(x)"], opset)
    shapes = [(3, 4, 5), (1, 1, 1), (2, 0, 3)]
    assert_matches_onnxruntime(model, [{"x": random(*shape).round()} for shape in shapes])
