"""Small graphs of several ops, of the kinds that users otherwise edit by hand."""

import subprocess
from pathlib import Path

import dyntensor
import numpy as np
import onnx
from fanout import assert_fails, fan_out
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random

TOOLS = Path(__file__).parents[2] / "build" / "bin"


def simplify(model, folder):
    """Returns the IR that is left for code generation."""
    onnx.save(model, folder / "model.onnx")
    text = subprocess.check_output(
        [TOOLS / "dyn-translate", "--import-onnx", folder / "model.onnx"]
    )
    passes = ["--dyn-simplify", "--dyn-fold-weights", "--canonicalize"]
    return subprocess.check_output([TOOLS / "dyn-opt", *passes], input=text).decode()


def test_wrapped_convolution_with_normalisation_and_dropout(tmp_path):
    model = parse_onnx(
        """g (float[N, 3, W] x) => (y) {
            image = Unsqueeze(x, height)
            filtered = Conv<pads = [0, 2, 0, 1], strides = [3, 2]>(image, w, b)
            normal = BatchNormalization(filtered, b, b, b, v)
            kept = Dropout(normal)
            active = Relu(kept)
            y = Squeeze(active, height)
        }""",
        height=[2],
        w=random(4, 3, 1, 5),
        b=random(4),
        v=abs(random(4)),
    )
    text = simplify(model, tmp_path)
    assert "strides [2] dilations [1] pads [2, 1]" in text
    assert [op for op in ("squeeze", "mul", "div", "select") if op in text] == []
    assert text.count("dyn.add") == 1
    assert_matches_onnxruntime(model, [{"x": random(n, 3, w)} for n, w in [(1, 2), (2, 37)]])


def test_shape_chain_empty_roi_and_known_split(tmp_path):
    model = parse_onnx(
        """g (float[N, 6, H, W] x) => (flat, right) {
            large = Resize(x, nothing, scales)
            left, right = Split<axis = 1>(large, parts)
            shape = Shape(left)
            batch = Gather(shape, zero)
            listed = Unsqueeze(batch, front)
            target = Concat<axis = 0>(listed, rest)
            flat = Reshape(left, target)
        }""",
        nothing=np.float32([]),
        scales=np.float32([1, 1, 2, 2]),
        parts=[2, 4],
        zero=0,
        front=[0],
        rest=[2, -1],
    )
    text = simplify(model, tmp_path)
    assert [
        op for op in ("gather", "concat", "split", "dynamic_resize", "xi64") if op in text
    ] == []
    assert_matches_onnxruntime(model, [{"x": random(n, 6, 3, n)} for n in (1, 4)])


def test_explicit_zeros_take_part_in_pooling():
    nodes = ["p = Pad(x, pads)"]
    nodes += [f"{kind}Pool<kernel_shape = [2]>(p)" for kind in ("Max", "Average")]
    model = fan_out("float[?, 2, ?] x", nodes, pads=[0, 0, 1, 0, 0, 1])
    assert_matches_onnxruntime(model, [{"x": -abs(random(1, 2, n))} for n in (1, 6)])


def test_classifier_runs_on_however_many_rows_pass_a_threshold():
    model = parse_onnx(
        """g (float[N, 3, 5, 5] x, float[N] scores) => (best, top, updated) {
            passes = Greater(scores, zero)
            found = NonZero(passes)
            rows = Transpose(found)
            crops = GatherND(x, rows)
            features = Conv(crops, w)
            pooled = GlobalAveragePool(features)
            flat = Flatten(pooled)
            logits = Gemm(flat, classes)
            chances = Softmax(logits)
            best = ArgMax<axis = 1>(chances)
            top = ReduceMax<axes = [1], keepdims = 0>(chances)
            updated = ScatterND(scores, rows, top)
        }""",
        zero=np.float32(0),
        w=random(4, 3, 3, 3),
        classes=random(4, 6),
    )
    scores = [[-1, -1, -1], [1, -1, 1], [1]]
    input_sets = [{"x": random(len(s), 3, 5, 5), "scores": np.float32(s)} for s in scores]
    assert_matches_onnxruntime(model, input_sets)


def test_shape_is_a_tensor_like_any_other():
    model = parse_onnx(
        """g (float[N, M] x, int64 i) => (size, top) {
            shape = Shape(x)
            size = Gather(shape, i)
            length = Shape<start = 1>(x)
            k = Min(length, most)
            top, where = TopK(x, k)
        }""",
        most=[6],
    )
    compiled = dyntensor.compile(model)
    for shape, i in [((2, 9), -1), ((3, 4), 0), ((0, 7), 1), ((2, 0), -2)]:
        x = random(*shape)
        want = [np.int64(shape[i]), -np.sort(-x)[:, :6]]
        assert_same(list(compiled.run({"x": x, "i": np.int64(i)}).values()), want)
    assert_fails(compiled, "Gather 'size'", x=random(1, 1), i=2)


def test_zero_in_a_reshape_copies_unless_it_is_allowed():
    copies, allows = (
        dyntensor.compile(fan_out("float[?, ?] x, int64[2] to", [f"Reshape{flag}(x, to)"]))
        for flag in ("", "<allowzero = 1>")
    )
    assert copies.run({"x": random(3, 4), "to": np.int64([0, -1])})["y0"].shape == (3, 4)
    assert allows.run({"x": random(3, 0), "to": np.int64([0, 5])})["y0"].shape == (0, 5)
    assert_fails(copies, "reshape", x=random(3, 0), to=[0, 5])
