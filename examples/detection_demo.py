"""Compiles detection post-processing once, and runs it at several sizes beside ONNX Runtime."""

from __future__ import annotations

import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import dyntensor
import numpy as np
import onnx.parser
import onnxruntime

# Keeps the `k` most confident boxes, and drops those that overlap a better one.
MODEL = """
<ir_version: 10, opset_import: ["" : 18]>
postprocess (float[n, 4] centers, float[n, classes] logits, int64[1] k)
    => (float[m, 4] boxes, float[m] scores)
<int64[1] axis1 = {1}, int64[1] batch = {0}, int64[2] batch_and_class = {0, 1},
 int64 box_column = {2}, float[1] overlap = {0.5}>
{
    probabilities = Sigmoid(logits)
    confidence = ReduceMax<keepdims = 0>(probabilities, axis1)
    top_scores, top = TopK(confidence, k)
    top_boxes = Gather(centers, top)
    nms_boxes = Unsqueeze(top_boxes, batch)
    nms_scores = Unsqueeze(top_scores, batch_and_class)
    selected = NonMaxSuppression<center_point_box = 1>(nms_boxes, nms_scores, k, overlap)
    kept = Gather<axis = 1>(selected, box_column)
    boxes = Gather(top_boxes, kept)
    scores = Gather(top_scores, kept)
}
"""
SIZES = [(0, 80, 0), (300, 3, 20), (8400, 80, 100), (25200, 80, 300), (100_000, 20, 1000)]


def make_inputs(anchors: int, classes: int, k: int) -> dict[str, Any]:
    generator = np.random.default_rng(0)
    # Scores lie well apart, so that rounding cannot change their order.
    logits = generator.uniform(-9, -5, (anchors, classes))
    logits[:, 0] = generator.permutation(np.linspace(-5, 1, anchors))
    return {
        "centers": generator.uniform(20, 200, (anchors, 4)).astype(np.float32),
        "logits": logits.astype(np.float32),
        "k": np.array([k]),
    }


def measure_ms(call: Callable[[], object]) -> float:
    return 1e3 * min(timeit.repeat(call, number=1, repeat=20))


def main() -> None:
    proto = onnx.parser.parse_model(MODEL)
    start = time.perf_counter()
    model = dyntensor.compile(proto)
    print(f"Compiled once, in {time.perf_counter() - start:.2f} s.\n")

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = model.threads
    # Its idle threads would otherwise compete with DynTensor's.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)

    print("anchors  classes      k   kept   DynTensor   ONNX Runtime")
    for anchors, classes, k in SIZES:
        inputs = make_inputs(anchors, classes, k)
        outputs = model.run(inputs)
        for got, expected in zip(outputs.values(), session.run(None, inputs), strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-5, strict=True)
        own = measure_ms(partial(model.run, inputs))
        peer = measure_ms(partial(session.run, None, inputs))
        kept = len(outputs["boxes"])
        print(f"{anchors:7}{classes:9}{k:7}{kept:7}{own:9.3f} ms{peer:12.3f} ms")
    print("\nThe results agree. A k that is out of range gives an error:")
    try:
        model.run(make_inputs(anchors=5, classes=3, k=9))
    except dyntensor.RunError as error:
        print(f"  {error}")


if __name__ == "__main__":
    main()
