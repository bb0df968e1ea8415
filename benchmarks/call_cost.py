"""Times a call that computes almost nothing, beside ONNX Runtime's."""

import timeit

import dyntensor
import numpy as np
import onnx.parser
import onnxruntime

GRAPH = """<ir_version: 10, opset_import: ["" : 17]>
relu (float[n] x) => (float[n] y) { y = Relu(x) }"""
CALLS = 2000


def main() -> None:
    source = onnx.parser.parse_model(GRAPH).SerializeToString()
    model, session = dyntensor.compile(source), onnxruntime.InferenceSession(source)
    inputs = {"x": np.ones(8, np.float32)}
    calls = {
        "dyntensor": lambda: model.run(inputs),
        "onnxruntime": lambda: session.run(None, inputs),
    }
    for name, call in calls.items():
        seconds = min(timeit.repeat(call, number=CALLS, repeat=20)) / CALLS
        print(f"{name:12}{1e6 * seconds:6.2f} us")


if __name__ == "__main__":
    main()
