"""Compiles a detector's post-processing once, and runs it at several sizes beside ONNX Runtime."""

from __future__ import annotations

import textwrap
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import dyntensor
import numpy as np
import onnx.parser
import onnxruntime

# What follows the network in a one-stage detector such as RetinaNet: decode the boxes, take the `k`
# best scores above a threshold, and drop each box that overlaps a better one of its class.
MODEL = """
<ir_version: 10, opset_import: ["" : 18]>
postprocess (float[n, classes] logits, float[n, 4] deltas, float[n, 4] anchors, int64[1] k)
    => (float[m, 4] boxes, float[m] scores, int64[m] labels)
<int64[1] first = {0}, int64[1] second = {1}, int64[2] both = {0, 1}, int64[1] flat = {-1},
 int64 box_column = {2}, float half = {0.5}, float most_growth = {4}, float threshold = {0.05},
 float far = {2048}, float[1] overlap = {0.5}>
{
    low, high = Split<axis = 1, num_outputs = 2>(anchors)
    shift, log_growth = Split<axis = 1, num_outputs = 2>(deltas)
    size = Sub(high, low)
    fraction = Add(shift, half)
    offset = Mul(fraction, size)
    centre = Add(low, offset)
    bounded = Min(log_growth, most_growth)
    growth = Exp(bounded)
    extent = Mul(growth, size)
    radius = Mul(extent, half)
    start = Sub(centre, radius)
    end = Add(centre, radius)
    decoded = Concat<axis = 1>(start, end)

    probabilities = Sigmoid(logits)
    all_scores = Reshape(probabilities, flat)
    is_likely = Greater(all_scores, threshold)
    [likely] found = NonZero(is_likely)
    candidates = Squeeze(found, first)
    candidate_scores = Gather(all_scores, candidates)
    available = Shape(candidates)
    count = Min(k, available)
    top_scores, order = TopK(candidate_scores, count)
    top = Gather(candidates, order)

    class_count = Shape<start = 1>(logits)
    rows = Div(top, class_count)
    top_labels = Mod(top, class_count)
    top_boxes = Gather(decoded, rows)

    # Moving the classes apart lets one suppression serve them all.
    label_numbers = Cast<to = 1>(top_labels)
    label_column = Unsqueeze(label_numbers, second)
    distance = Mul(label_column, far)
    apart = Add(top_boxes, distance)
    nms_boxes = Unsqueeze(apart, first)
    nms_scores = Unsqueeze(top_scores, both)
    [suppress] selected = NonMaxSuppression(nms_boxes, nms_scores, k, overlap)
    kept = Gather<axis = 1>(selected, box_column)
    boxes = Gather(top_boxes, kept)
    scores = Gather(top_scores, kept)
    labels = Gather(top_labels, kept)
}
"""
SIZES = [(300, 3, 0), (8400, 80, 100), (25_200, 20, 300), (50_000, 8, 1000), (100_000, 4, 3000)]


def make_inputs(anchors: int, classes: int, k: int) -> dict[str, Any]:
    """One anchor in fifty sees something."""
    generator = np.random.default_rng(0)
    logits = generator.uniform(-9, -4, (anchors, classes))
    seeing = generator.choice(logits.size, anchors // 50, replace=False)
    # These lie well apart, so that rounding cannot change their order.
    logits.flat[seeing] = np.linspace(-2, 3, len(seeing))
    corners = generator.uniform(0, 600, (anchors, 2))
    floats = {
        "logits": logits,
        "deltas": generator.normal(0, 0.1, (anchors, 4)),
        "anchors": np.hstack([corners, corners + generator.uniform(60, 200, (anchors, 2))]),
    }
    return {name: array.astype(np.float32) for name, array in floats.items()} | {"k": np.array([k])}


def measure_ms(call: Callable[[], object]) -> float:
    return 1e3 * min(timeit.repeat(call, number=1, repeat=20))


def race(model: dyntensor.Model, proto: onnx.ModelProto) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = model.threads
    # Its idle threads would otherwise compete with DynTensor's.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)

    print("anchors  classes      k   kept   DynTensor   ONNX Runtime   speed-up")
    for anchors, classes, k in SIZES:
        inputs = make_inputs(anchors, classes, k)
        outputs = model.run(inputs)
        for got, expected in zip(outputs.values(), session.run(None, inputs), strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-4, strict=True)
        own = measure_ms(partial(model.run, inputs))
        peer = measure_ms(partial(session.run, None, inputs))
        sizes = f"{anchors:7}{classes:9}{k:7}{len(outputs['boxes']):7}"
        print(f"{sizes}{own:9.3f} ms{peer:12.3f} ms{peer / own:10.1f}x")


def explain(title: str, text: str) -> None:
    print(f"\n{title}\n{textwrap.fill(text, 90, initial_indent='  ', subsequent_indent='  ')}")


def main() -> None:
    proto = onnx.parser.parse_model(MODEL)
    start = time.perf_counter()
    model = dyntensor.compile(proto)
    print(f"Compiled a detector's post-processing once, in {time.perf_counter() - start:.2f} s.\n")
    race(model, proto)
    print("\nThe results agree. Dense networks gain less; see docs/performance.md.")

    sizes = map(str.strip, dyntensor.explain_shapes(proto).splitlines())
    explain("The compiler says where a size comes from:", next(s for s in sizes if "boxes" in s))
    try:
        model.run(make_inputs(anchors=300, classes=3, k=-1))
    except dyntensor.RunError as error:
        explain("A k that is out of range gives an error:", str(error))


if __name__ == "__main__":
    main()
