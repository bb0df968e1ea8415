"""Builds small models from text, and compares their results with a reference."""

import dyntensor
import numpy as np
import onnx
import onnx.parser
import onnxruntime

onnxruntime.set_default_logger_severity(4)


def parse_onnx(graph, opset=17, **weights):
    """Takes a graph in ONNX's text syntax; keyword arguments become its initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]>\n{graph}')
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


def compile_mlir(text, folder, **options):
    path = folder / "model.mlir"
    path.write_text(text)
    return dyntensor.compile(path, **options)


def random(*shape, dtype=np.float32, seed=0):
    """Returns unit-normal values, which depend on the shape and the seed."""
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def assert_same(got, want, rtol=1e-4, atol=1e-5):
    """Shapes, element types and integers must be equal, and floats close."""
    if isinstance(want, list):
        assert len(got) == len(want)
        for pair in zip(got, want, strict=True):
            assert_same(*pair, rtol, atol)
        return
    want = np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype.kind in "biu":
        np.testing.assert_array_equal(got, want)
    else:
        np.testing.assert_allclose(got.astype(np.float64), want.astype(np.float64), rtol, atol)


def assert_matches_onnxruntime(model, input_sets, rtol=1e-4, atol=1e-5, **options):
    """Compiles once, and checks every set of inputs."""
    compiled = dyntensor.compile(model, **options)
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    for inputs in input_sets:
        got = compiled.run(inputs)
        for output, want in zip(session.get_outputs(), session.run(None, inputs), strict=True):
            assert_same(got[output.name], want, rtol, atol)
    return compiled
