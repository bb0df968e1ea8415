"""Weights of 2 and 4 bits and of float8, and quantising to those types."""

import dyntensor
import numpy as np
import onnx
import pytest
from fanout import assert_refused, fan_out, fan_out_microsoft, integers
from onnx.reference import ReferenceEvaluator
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random

INTEGERS = ["INT2", "UINT2", "INT4", "UINT4"]
FLOATS = ["FLOAT4E2M1", "FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ"]


def narrow(kind, *shape):
    """Counts through the codes of a type."""
    dtype = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, kind))
    bits = int(next(filter(str.isdigit, kind)))
    return np.uint8(np.arange(np.prod(shape, dtype=int)) * 7 % 2**bits).reshape(shape).view(dtype)


@pytest.mark.parametrize("kind", [*INTEGERS, *FLOATS, "FLOAT8E8M0"])
def test_every_code_has_its_value(kind):
    weights = {
        "rows": narrow(kind, 8, 32),
        "odd": narrow(kind, 3, 5),
        "one": narrow(kind, 2)[1],
        "none": narrow(kind, 0, 4),
    }
    model = fan_out("", [f"Cast<to = 1>({name})" for name in weights], 25, **weights)
    want = [np.asarray(values).astype(np.float32) for values in weights.values()]
    assert_same(list(dyntensor.compile(model).run({}).values()), want, rtol=0, atol=0)


@pytest.mark.parametrize("kind", ["INT4", "UINT4"])
def test_blocks_of_weights(kind):
    nodes = [
        "d = DequantizeLinear<axis = 0, block_size = 16>(w, s, z)",
        "MatMul(x, d)",
        """ms.GatherBlockQuantized<quantize_axis = 0, gather_axis = 1, block_size = 16>
            (w, ids, s, z)""",
        "ms.GatherBlockQuantized<quantize_axis = 0, block_size = 16>(w, ids, s)",
    ]
    weights = {"w": narrow(kind, 40, 6), "s": random(3, 6), "z": narrow(kind, 3, 6)}
    model = fan_out_microsoft("float[?, 40] x, int32[?] ids", nodes, **weights)
    input_sets = [{"x": random(n, 40), "ids": integers(0, 6, n, dtype=np.int32)} for n in (1, 5)]
    assert_matches_onnxruntime(model, input_sets, atol=1e-4)


@pytest.mark.parametrize("kind", INTEGERS + FLOATS)
def test_quantising_and_back(kind):
    model = parse_onnx(
        f"""g (float[?] x) => (float[?] y, float[?] wild) {{
            q = QuantizeLinear(x, s, z)
            moved = Identity(q)
            y = DequantizeLinear(moved, s, z)
            r = QuantizeLinear<output_dtype = {getattr(onnx.TensorProto, kind)}, saturate = 0>(x, s)
            wild = DequantizeLinear(r, s)
        }}""",
        25,
        s=np.float32(0.5),
        z=narrow(kind, 2)[int(kind in INTEGERS)],
    )
    # Each power of two, with the ties and the values between it and the next.
    sizes = np.outer(2.0 ** np.arange(-20, 19), 1 + np.arange(32) / 32).ravel()
    inputs = {"x": np.float32([0, *sizes, *-sizes])}
    want = ReferenceEvaluator(model).run(None, inputs)
    assert_same(list(dyntensor.compile(model).run(inputs).values()), want, rtol=0, atol=0)


def test_weights_stay_packed(tmp_path):
    text = """g (float[?, 2048] x) => (float[?, 1024] y) {
        d = DequantizeLinear(w, s)
        y = MatMul(x, d)
    }"""
    w = narrow("INT4", 2048, 1024)
    compiled = dyntensor.compile(parse_onnx(text, 21, w=w, s=np.float32(0.5)))
    x = np.float32(integers(-3, 3, 2, 2048))
    assert_same(compiled.run({"x": x})["y"], x @ w.astype(np.float32) / 2)
    compiled.save(tmp_path / "model.so")
    assert (tmp_path / "model.so").stat().st_size < 0.75 * w.size


def test_a_narrow_constant_node():
    model = parse_onnx(
        "g () => (float[?] y) { w = Constant<value = float {0}>() y = Cast<to = 1>(w) }", 21
    )
    model.graph.node[0].attribute[0].t.CopyFrom(
        onnx.helper.make_tensor("w", onnx.TensorProto.INT4, [3], [-8, 7, -1])
    )
    assert_same(dyntensor.compile(model).run({})["y"], np.float32([-8, 7, -1]))


def test_other_uses_are_refused():
    weights = {"w": narrow("INT4", 4, 4), "s": random(3, 4)}
    for node, message in [
        ("y = Transpose(w)", "output 'y': the element type INT4 is not supported here"),
        ("y = CastLike(s, w)", "CastLike 'y': the element type INT4 is not supported here"),
        ("y = DequantizeLinear<axis = 0, block_size = 2>(w, s)", "'y': .*4 does not make 3 blocks"),
    ]:
        assert_refused(fan_out("", [node], **weights), message)
    model = fan_out("", ["Cast<to = 1>(w)"], **weights)
    model.graph.initializer[0].raw_data = b"short"
    assert_refused(model, "the tensor 'w' has 5 bytes of data, but its shape needs 8")
