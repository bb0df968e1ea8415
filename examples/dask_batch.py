"""Runs batches of different sizes on a local Dask cluster. Needs `pip install distributed onnx`.

The model is compiled once, here. Pickling sends the workers its machine code.
"""

import sys

import dyntensor
import numpy as np
import onnx
import onnx.parser
from distributed import Client, LocalCluster

GRAPH = """<ir_version: 10, opset_import: ["" : 17]>
classify (float[batch, 64] x) => (float[batch, 10] scores) { scores = MatMul(x, w) }"""


def predict(batch: np.ndarray, model: dyntensor.Model) -> np.ndarray:
    return model.run({"x": batch})["scores"]


def has_compiler() -> bool:
    return "dyntensor._compiler" in sys.modules


def main() -> None:
    random = np.random.default_rng(0)
    weights = random.standard_normal((64, 10), np.float32)
    batches = [random.standard_normal((size, 64), np.float32) for size in range(1, 800, 50)]
    proto = onnx.parser.parse_model(GRAPH)
    proto.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    # The cluster supplies the parallelism, so each call takes one thread.
    model = dyntensor.compile(proto, threads=1)

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        shared = client.scatter(model, broadcast=True)
        results = client.gather([client.submit(predict, batch, shared) for batch in batches])
        compilers = sum(client.run(has_compiler).values())
    matches = sum(
        np.allclose(scores, batch @ weights, atol=1e-4)
        for scores, batch in zip(results, batches, strict=True)
    )
    print(
        f"{matches} of {len(batches)} batches match NumPy; {compilers} workers loaded the compiler"
    )


if __name__ == "__main__":
    main()
