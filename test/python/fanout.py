"""Builds models that apply many ops to the same inputs, so that one compilation tests them all."""

import dyntensor
import numpy as np
import onnx
import pytest
from support import assert_same, parse_onnx


def declare(name, dtype, rank):
    """Returns the text of an input whose sizes are all unknown."""
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    sizes = f"[{', '.join('?' * rank)}]" if rank else ""
    return f"{onnx.TensorProto.DataType.Name(code).lower()}{sizes} {name}"


def fan_out(inputs, nodes, opset=22, **weights):
    """Every result of `nodes` is an output. A node without `=` is given the name `y<position>`."""
    lines = [n if "=" in n.split("<")[0] else f"y{i} = {n}" for i, n in enumerate(nodes)]
    outputs = ", ".join(line.split("=")[0] for line in lines)
    body = "\n".join(lines)
    return parse_onnx(f"g ({inputs}) => ({outputs}) {{ {body} }}", opset, **weights)


def fan_out_microsoft(inputs, nodes, **weights):
    """Like `fan_out`, where `ms.` stands for ONNX Runtime's domain."""
    model = fan_out(
        inputs, [node.replace("ms.", "com.microsoft.") for node in nodes], 21, **weights
    )
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return model


def assert_refused(model, message):
    with pytest.raises(dyntensor.CompileError, match=message):
        dyntensor.compile(model)


def assert_computes(inputs, expected, opset=22, rtol=1e-5, atol=1e-6):
    """`expected` maps the text of each node to its result on `inputs`."""
    declared = ", ".join(declare(name, x.dtype, x.ndim) for name, x in inputs.items())
    got = dyntensor.compile(fan_out(declared, expected, opset)).run(inputs)
    for position, (node, want) in enumerate(expected.items()):
        try:
            assert_same(got[f"y{position}"], want, rtol, atol)
        except AssertionError as error:
            raise AssertionError(node) from error


def assert_fails(model, message, **inputs):
    with pytest.raises(dyntensor.RunError, match=message):
        model.run({name: np.asarray(value) for name, value in inputs.items()})


def integers(low, high, *shape, dtype=np.int64):
    return np.random.default_rng([high, *shape]).integers(low, high, shape).astype(dtype)
