"""An unsupported or malformed model is a short CompileError that names the cause."""

import dyntensor
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import parse_onnx
from test_onnx_files import with_functions


def refusal(model):
    with pytest.raises(dyntensor.CompileError) as error:
        dyntensor.compile(model)
    message = str(error.value)
    assert len(message) < 1000
    return message


def graph(nodes):
    return f"g (float[N, 3] x) => (float[N, 3] y) {{ {nodes} }}"


def test_all_unsupported_ops_are_listed_at_once():
    model = parse_onnx(
        graph("""a = com.microsoft.Inverse(x)
                 b = com.microsoft.Inverse(a)
                 c = mine.Warp(b)
                 d = Rellu(c)
                 y = If(d) <then_branch = t () => (float e) { e = StringNormalizer(d) },
                            else_branch = f () => (float e) { e = Neg(d) }>""")
    )
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    model.graph.node[0].name = "/block0/inverse"
    heading, *lines = refusal(model).splitlines()
    assert heading.endswith("4 ops are not supported:")
    expected = [
        ("com.microsoft.Inverse (opset 1): 2 nodes, such as '/block0/inverse'", "ONNX Runtime"),
        ("mine.Warp (no opset imported): 1 node, 'c'", "custom op"),
        ("Rellu (opset 17): 1 node, 'd'", "spelling"),
        ("StringNormalizer (opset 17): 1 node, 'e'", "outside the model"),
    ]
    for line, (facts, advice) in zip(lines, expected, strict=True):
        assert facts in line
        assert advice in line


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Add(x)", "Add 'y': must have 2 inputs in opset 17, but has 1"),
        ("y = Relu(x, x)", "must have 1 input in opset 17, but has 2"),
        ("y, z = Relu(x)", "must have 1 output in opset 17, but has 2"),
        ("y = Gemm(x)", "at least 2 inputs"),
        ('y = Add(x, "")', "input 1 is missing"),
        ("y = Squeeze<axes = [0]>(x)", "'axes' does not exist in opset 17, where the op has none"),
        ("y = Softmax<axis = 0, axis = 1>(x)", "'axis' is given twice"),
        ("y = Softmax<axis = 1.0>(x)", "'axis' must be of type INT, but is of type FLOAT"),
        ("y = Softmax<axis: int = @a>(x)", "refers to an attribute of a function"),
        ("y = Softmax<axis = 2>(x)", "axis 2 is out of range for rank 2"),
        ("y = LRN(x)", "'size' is missing"),
        ('y = Gelu<approximate = "fast">(x)', "approximate cannot be 'fast'"),
        ("y = Relu(y)", "cycle of length 1"),
        ("a = Add(x, b)  b = Neg(y)  y = Abs(a)", "cycle of length 3"),
        (
            """y = If(x) <then_branch = t () => (float a) { a = Neg(y) },
                          else_branch = f () => (float a) { a = Neg(x) }>""",
            "cycle of length 1",
        ),
        ("y = Relu(nowhere)", "'nowhere'"),
        ("z = Relu(x)", "'y'"),
        ("y = Relu(x)  y = Neg(x)", "'y' is defined twice"),
        ("x = Relu(x)  y = Neg(x)", "'x' is defined twice"),
    ],
)
def test_malformed_node(nodes, message):
    assert message in refusal(parse_onnx(graph(nodes)))


@pytest.mark.parametrize(
    "node",
    [
        "Unsqueeze(x, list)",
        "Squeeze(x, list)",
        "ReduceSum(x, list)",
        "Reshape(x, list)",
        "Expand(x, list)",
        "Slice(x, list, list, list)",
        "ConstantOfShape(list)",
    ],
)
def test_list_longer_than_any_rank(node):
    model = parse_onnx(f"g (float[N, 3] x, int64[60000] list) => (y) {{ y = {node} }}")
    assert "a list of 60000 sizes or axes is above the limit" in refusal(model)


def test_name_with_a_null_does_not_cut_the_message():
    model = parse_onnx(graph("y = Relu(x)"))
    model.graph.node[0].input[0] = "a\0b"
    assert "'a?b' is not" in refusal(model)


@pytest.mark.parametrize("opset", [6, 1000])
def test_opset_out_of_range(opset):
    assert f"opset {opset} is not supported" in refusal(parse_onnx(graph("y = Neg(x)"), opset))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dims": [3], "raw_data": bytes(11)}, "'w' has 11 bytes of data, but its shape needs 12"),
        ({"dims": [3], "float_data": [1] * 4}, "'w' has 16 bytes of data"),
        ({"dims": [2**20, 2**20]}, "'w' has 0 bytes of data"),
        ({"dims": [-1]}, "'w' has a size of -1"),
        ({"dims": [2**40]}, "'w' has a size of 1099511627776"),
        ({"dims": [0, 2**30, 2**30, 2**30]}, "'w' has a shape that is too large"),
        ({"dims": [1] * 17, "float_data": [1]}, "'w' has rank 17"),
        ({"data_type": TensorProto.STRING}, "'w', the element type STRING is not supported"),
        ({"data_type": 999}, "the element type 999"),
        ({"data_location": TensorProto.EXTERNAL}, "has no location"),
    ],
)
def test_malformed_tensor(fields, message):
    model = parse_onnx(graph("y = Add(x, w)"))
    model.graph.initializer.add(**{"name": "w", "data_type": TensorProto.FLOAT, **fields})
    assert message in refusal(model)


@pytest.mark.parametrize(
    ("indices", "dims", "message"),
    [
        ([0, 3], [3], "has the index 3"),
        ([[0, 0], [0, -1]], [1, 3], "has the index -1"),
        ([0], [3], "has 2 values"),
        ([0, 1], [2**20, 2**20], "more than 2 GB"),
    ],
)
def test_malformed_sparse_tensor(indices, dims, message):
    model = parse_onnx(graph("y = Add(x, w)"))
    values = numpy_helper.from_array(np.float32([1, 2]), "w")
    positions = numpy_helper.from_array(np.int64(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, positions, dims))
    assert message in refusal(model)


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        (["F (x) => (y) { y = f.G(x) }", "G (x) => (y) { y = f.F(x) }"], "'F' is recursive"),
        (["F (a) => (y) { y = Neg(x) }"], "reads the value 'x', which it does not define"),
        (["F () => (y) { y = Constant<value_int = 1>() }"], "its function has 0 and 1"),
        (["F (x) => (y) { y = Neg(x) }"] * 2, "'F' is defined twice"),
        (["F (x) => (y) { y = f.Missing(x) }"], "f.Missing (opset 1): 1 node, 'F/y'"),
        (
            ["F (x) => (y) { y = f.F0(x) }"]
            + [f"F{n} (x) => (y) {{ y = f.F{n + 1}(x) }}" for n in range(40)],
            "nested more than 32 deep",
        ),
    ],
)
def test_malformed_function(functions, message):
    assert message in refusal(with_functions(graph("y = f.F(x)"), *functions))


def length_delimited(field, payload):
    """Encodes a field of a message by hand, as protobuf itself limits nesting."""
    size, header = len(payload), [field << 3 | 2]
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + payload


def nested_graphs(depth):
    inner = b""
    for _ in range(depth):
        inner = length_delimited(1, length_delimited(5, length_delimited(6, inner)))
    return length_delimited(7, inner)


WHOLE = parse_onnx(graph("y = Neg(x)")).SerializeToString()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n", "Git LFS pointer"),
        (b"<!DOCTYPE html><html>", "not an ONNX model"),
        (WHOLE[:30], "truncated"),
        (onnx.ModelProto(ir_version=8).SerializeToString(), "it has no graph"),
        (WHOLE + nested_graphs(100), "nested more than 32 deep"),
        (WHOLE + nested_graphs(5000), "not an ONNX model"),
    ],
    ids=["empty", "lfs", "html", "truncated", "no graph", "deep", "very deep"],
)
def test_file_that_is_no_model(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    assert message in refusal(tmp_path / "m.onnx")
