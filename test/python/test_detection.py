"""The detection rewrites keep results, also where their run-time tests fail."""

import dyntensor
import numpy as np
import pytest
from fanout import assert_fails, integers
from support import assert_matches_onnxruntime, assert_same, compile_mlir, parse_onnx, random

CONSTANTS = {
    "zero": np.array([0]),
    "one": np.array([1]),
    "two": np.array(2),
    "everything": np.array([2**63 - 1]),
    "iou": np.float32([0.3]),
}


def scattered_boxes(count):
    corners = np.abs(random(count, 2)) * 20
    return np.hstack([corners, corners + 5 + np.abs(random(count, 2, seed=1)) * 20])


def test_nms_by_class_then_the_first_rows():
    model = parse_onnx(
        """g (float[?, 4] boxes, float[?] labels, float stride, float[1, 1, ?] scores, int64[1] n)
             => (kept) {
            offsets = Mul(labels, stride)
            column = Unsqueeze(offsets, one)
            moved = Add(boxes, column)
            batch = Unsqueeze(moved, zero)
            rows = NonMaxSuppression(batch, scores, everything, iou)
            order = Gather<axis=1>(rows, two)
            kept = Slice(order, zero, n) }""",
        **CONSTANTS,
    )
    whole = integers(-2, 5, 300, dtype=np.float32)
    cases = [
        (whole, 1000, 500),
        (whole, -1000, 40),
        (whole, 1000, 0),
        (whole, 1000, -3),
        (np.arange(300, dtype=np.float32), 1000, 500),
        (whole[:1], 1000, 5),
        (whole[:0], 1000, 5),
        # In these, boxes with different labels overlap.
        (whole, 8, 500),
        (whole / 512, 1000, 500),
    ]
    sets = [
        {
            "boxes": scattered_boxes(len(labels)) - 30,
            "labels": labels,
            "stride": np.array(stride, np.float32),
            "scores": random(1, 1, len(labels)),
            "n": np.array([n]),
        }
        for labels, stride, n in cases
    ]
    assert_matches_onnxruntime(model, sets)


def test_labels_keep_boxes_from_suppressing_each_other(tmp_path):
    model = compile_mlir(
        """func.func @main(%boxes: tensor<1x?x4xf32>, %scores: tensor<1x1x?xf32>,
                           %labels: tensor<1x?xi64>) -> tensor<?x3xi64> {
          %n = arith.constant 3 : index
          %iou = arith.constant 0.5 : f32
          %0 = dyn.nms %boxes, %scores limit %n iou_threshold %iou labels(%labels : tensor<1x?xi64>)
              : tensor<1x?x4xf32>, tensor<1x1x?xf32> -> tensor<?x3xi64>
          return %0 : tensor<?x3xi64> }""",
        tmp_path,
    )
    (rows,) = model.run(
        {
            "arg0": np.float32([[[0, 0, 1, 1]] * 6]),
            "arg1": np.float32([[[6, 5, 4, 3, 2, 1]]]),
            "arg2": np.array([[7, 7, 0, 7, -1, 5]]),
        }
    ).values()
    assert_same(rows[:, 2], np.array([0, 2, 4]))


def test_first_rows_of_nms_over_several_classes():
    model = parse_onnx(
        """g (float[1, ?, 4] boxes, float[1, ?, ?] scores, int64[1] n) => (kept) {
            rows = NonMaxSuppression(boxes, scores, everything, iou)
            kept = Slice(rows, zero, n) }""",
        **CONSTANTS,
    )
    inputs = {"boxes": scattered_boxes(40)[None], "scores": random(1, 3, 40)}
    assert_matches_onnxruntime(model, [{**inputs, "n": np.array([n])} for n in (1, 25, 999, -1)])


def test_prefix_of_a_sort():
    model = parse_onnx(
        """g (float[?] x, float[?, 4] boxes, int64[1] k, int64[1] n) => (best, kept) {
            values, order = TopK(x, k)
            sorted = Gather(boxes, order)
            best = Slice(values, zero, one)
            kept = Slice(sorted, zero, n) }""",
        **CONSTANTS,
    )
    inputs = {"x": random(50).round(), "boxes": random(50, 4)}
    cases = [(50, 7), (50, 0), (50, 99), (50, -2), (3, 7)]
    sets = [{**inputs, "k": np.array([k]), "n": np.array([n])} for k, n in cases]
    assert_fails(assert_matches_onnxruntime(model, sets), "k is 51", **inputs, k=[51], n=[2])


@pytest.mark.parametrize("channels", ["3", "?"])
def test_scatter_of_whole_rows(channels):
    model = parse_onnx(
        f"""g (float[?, {channels}, 5] x, int64[?, 1, 1] rows, float[?, ?, 5] u, int64[3] shape)
              => (y, z) {{
            indices = Expand(rows, shape)
            y = ScatterElements(x, indices, u)
            z = ScatterElements<reduction="add">(x, indices, u) }}"""
    )
    sets = [
        {
            "x": random(6, 3, 5),
            "rows": np.array(rows, np.int64).reshape(-1, 1, 1),
            "u": random(len(rows), used, 5),
            "shape": np.array([1, used, 5]),
        }
        for rows, used in [([4, -1, 0, 4], 3), ([2], 2), ([], 3)]
    ]
    compiled = assert_matches_onnxruntime(model, sets)
    assert_fails(compiled, "do not match", **{**sets[0], "shape": [1, 2, 5]})
    with pytest.raises(dyntensor.RunError, match="index 6"):
        compiled.run({**sets[1], "rows": np.array([[[6]]])})
