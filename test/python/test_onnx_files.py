"""Model files as exporters write them: function calls, any node order, weights of every kind."""

from itertools import pairwise

import dyntensor
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random

SCALE = "g (float[N] x) => (float[N] y) { y = Mul(x, w) }"


def with_functions(graph, *functions, opset=17):
    """Each function is in the domain `f`, and imports `opset`."""
    header = f'<domain: "f", opset_import: ["" : {opset}, "f" : 1]>\n'
    model = parse_onnx(graph)
    model.opset_import.append(helper.make_opsetid("f", 1))
    model.functions.extend(onnx.parser.parse_function(header + text) for text in functions)
    return model


def test_nodes_in_reverse_order_also_in_subgraphs():
    model = parse_onnx("""g (float[N] x, bool c) => (float[N] y) {
        y = If(c) <then_branch = t () => (float[N] a) { a = Neg(b)  b = Add(late, x) },
                   else_branch = e () => (float[N] a) { a = Identity(x) }>
        late = Mul(early, x)
        early = Abs(x)
    }""")
    x = random(5)
    compiled = dyntensor.compile(model)
    assert_same(compiled.run({"x": x, "c": np.array(True)})["y"], -(abs(x) * x + x))
    assert_same(compiled.run({"x": x, "c": np.array(False)})["y"], x)


def test_function_at_two_ranks_with_own_default_and_absent_attributes():
    model = with_functions(
        """g (float[N] x, float[N, M] m) => (float[N] a, float[N, M] b, float[N] c) {
            a = f.Outer<slope = 0.5>(x)
            b = f.Outer<slope = 2.0>(m)
            c = f.Outer(x)
        }""",
        "Outer <slope> (x) => (y) { a = f.Inner<k: float = @slope>(x)  y = f.Bare(a) }",
        "Inner <k: float = 3.0> (a) => (x) { x = LeakyRelu<alpha: float = @k>(a) }",
        "Bare <k> (x) => (y) { y = LeakyRelu<alpha: float = @k>(x) }",
    )
    x, m = random(7), random(7, 3)
    got = dyntensor.compile(model).run({"x": x, "m": m})
    for name, value, slope in [("a", x, 0.5), ("b", m, 2), ("c", x, 3)]:
        assert_same(got[name], np.where(value < 0, value * slope * 0.01, value))


def test_function_with_omitted_input_shadowed_name_and_returned_argument():
    model = with_functions(
        """g (float[N] x, float top, int64 n) => (float[N] a, float[N] b, float[N] c) {
            a, b = f.Cap(x, "", top)
            c = f.Repeat(x, x, n)
        }""",
        "Cap (v, low, high) => (capped, v) { capped = Clip(v, low, high) }",
        """Repeat (sum, step, n) => (y) {
            y = Loop(n, "", sum) <body = b (int64 i, bool go, float[N] x) => (bool go, float[N] z) {
                z = Add(x, step)
            }>
        }""",
    )
    x = random(6)
    got = dyntensor.compile(model).run({"x": x, "top": np.float32(0.1), "n": np.int64(3)})
    assert_same(list(got.values()), [np.minimum(x, np.float32(0.1)), x, 4 * x])


def test_overloads():
    model = with_functions(
        "g (float[N] x) => (float[N] a, float[N] b) { a = f.F(x)  b = f.F(x) }",
        "F (x) => (y) { y = Neg(x) }",
        "F (x) => (y) { y = Abs(x) }",
    )
    model.functions[1].overload = model.graph.node[1].overload = "second"
    x = random(4)
    assert_same(list(dyntensor.compile(model).run({"x": x}).values()), [-x, abs(x)])


def test_function_keeps_its_own_opset():
    model = with_functions(
        "g (float[A, B, C] x) => (float[A, B, C] y) { y = f.Old(x) }",
        "Old (x) => (y) { y = Softmax(x) }",
        opset=11,
    )
    x = random(2, 3, 4)
    want = np.exp(x) / np.exp(x).sum((1, 2), keepdims=True)
    assert_same(dyntensor.compile(model).run({"x": x})["y"], want)


def test_sparse_initializer_and_constant():
    values = numpy_helper.from_array(np.float32([5, 7]), "w")
    flat, coordinates = (
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
        for indices in ([1, 5], [[0, 0], [1, 1]])
    )
    model = parse_onnx("g (float[2, 3] x) => (float[2, 3] y) { y = Sum(x, w, c) }")
    model.graph.sparse_initializer.append(flat)
    model.graph.node.append(helper.make_node("Constant", [], ["c"], sparse_value=coordinates))
    x = random(2, 3)
    assert_same(dyntensor.compile(model).run({"x": x})["y"], x + np.float32([[5, 5, 0], [0, 7, 7]]))


def test_weights_in_typed_fields():
    types = ["FLOAT16", "DOUBLE", "INT8", "UINT8", "INT16", "UINT32", "INT64", "UINT64", "BOOL"]
    outputs = ", ".join(f"{name.lower()}[3] {name}" for name in types)
    model = parse_onnx(f"g () => ({outputs}) {{}}")
    want = {}
    for name in types:
        code = getattr(onnx.TensorProto, name)
        want[name] = np.array([-3, 0, 100]).astype(helper.tensor_dtype_to_np_dtype(code))
        model.graph.initializer.append(helper.make_tensor(name, code, [3], want[name].tolist()))
    assert_same(list(dyntensor.compile(model).run({}).values()), list(want.values()))


def test_weights_listed_among_the_inputs_and_values_that_are_not_computed():
    model = parse_onnx(
        """g (float[2] w, float[N, 2] x)
        => (float[N, 2] x, float[2] w, float[N, 2] m, float[N, 2] y)
        { m = Mul(x, w)  y = Relu(m) }""",
        w=random(2),
    )
    assert_matches_onnxruntime(model, [{"x": random(n, 2)} for n in (0, 1, 5)])


def test_declared_shapes_and_dimension_names_are_not_believed():
    model = parse_onnx("""g (float[N, N] x, float[N] z) => (float[1, 1] y, float[N] n)
        <float[1, 1] t> { t = Transpose(x)  y = Abs(t)  n = Neg(z) }""")
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_value = -1
    x, z = random(2, 3), random(5)
    assert_same(list(dyntensor.compile(model).run({"x": x, "z": z}).values()), [abs(x.T), -z])


def test_names_are_opaque():
    names = ["in.put:0", "in_put_0", "17", '%0 = "x"\n', "a\0b", "a", "größe→高"]
    model = parse_onnx("g (float[N] x) => (float[N] y) {}")
    model.graph.input[0].name, model.graph.output[0].name = names[0], names[-1]
    for source, target in pairwise(names):
        model.graph.node.append(helper.make_node("Add", [source, source], [target], name="{} %s"))
    x = random(3)
    assert_same(dyntensor.compile(model).run({names[0]: x})[names[-1]], 64 * x)


def save_external(folder, location="w.bin", **entries):
    """Saves a model whose three weights are said to be in `location`."""
    model = parse_onnx(SCALE)
    tensor = model.graph.initializer.add(name="w", data_type=onnx.TensorProto.FLOAT, dims=[3])
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_external_data_beyond_4_gb_in_a_subfolder(tmp_path, monkeypatch):
    # The cache would read the whole file, which is otherwise a hole.
    monkeypatch.setenv("DYNTENSOR_CACHE_DIR", "")
    offset = 2**32 + 1
    path = save_external(tmp_path, "data/w.bin", offset=offset, length=12)
    (tmp_path / "data").mkdir()
    with (tmp_path / "data/w.bin").open("wb") as file:
        file.seek(offset)
        file.write(random(3).tobytes())
    assert_same(dyntensor.compile(path).run({"x": np.ones(3, np.float32)})["y"], random(3))


def test_external_data_of_constant_nodes_as_onnx_saves_it(tmp_path):
    model = parse_onnx("g (float[N] x) => (float[N] y) { y = Sum(x, w, c) }", w=random(9000))
    value = numpy_helper.from_array(random(9000, seed=1), "c")
    model.graph.node.append(helper.make_node("Constant", [], ["c"], value=value))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, convert_attribute=True)
    x = random(9000, seed=2)
    want = x + random(9000) + random(9000, seed=1)
    assert_same(dyntensor.compile(tmp_path / "m.onnx").run({"x": x})["y"], want)


def test_model_and_data_linked_into_a_download_cache(tmp_path):
    save_external(tmp_path / "blobs")
    (tmp_path / "blobs/1f2e").write_bytes(random(3).tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/model.onnx").symlink_to("../blobs/model.onnx")
    (tmp_path / "snapshot/w.bin").symlink_to("../blobs/1f2e")
    compiled = dyntensor.compile(tmp_path / "snapshot/model.onnx")
    assert_same(compiled.run({"x": np.ones(3, np.float32)})["y"], random(3))


@pytest.mark.parametrize(
    "location", ["../model2/w.bin", "a/../../model2/w.bin", "{}/model2/w.bin", "link", "up/w.bin"]
)
def test_external_data_outside_the_folder_is_refused(tmp_path, location):
    path = save_external(tmp_path / "model", location.format(tmp_path))
    (tmp_path / "model2").mkdir()
    (tmp_path / "model2/w.bin").write_bytes(bytes(12))
    (tmp_path / "model/link").symlink_to("../model2/w.bin")
    (tmp_path / "model/up").symlink_to("../model2")
    with pytest.raises(dyntensor.CompileError, match="outside the model's folder"):
        dyntensor.compile(path)


@pytest.mark.parametrize(
    ("entries", "data", "message"),
    [
        ({"location": "other.bin"}, bytes(12), "'other.bin', which cannot be read"),
        ({"location": ""}, bytes(12), "not a file name"),
        ({"location": "folder"}, bytes(12), "not a regular file"),
        ({}, bytes(11), "has only 11"),
        ({"offset": 2**64 - 1}, bytes(12), "has only 12"),
        ({"offset": -4}, bytes(12), "cannot have the offset '-4'"),
        ({"length": 8}, bytes(12), "has 8 bytes, but its shape needs 12"),
        ({}, b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_broken_external_data(tmp_path, entries, data, message):
    (tmp_path / "w.bin").write_bytes(data)
    (tmp_path / "folder").mkdir()
    with pytest.raises(dyntensor.CompileError, match=message):
        dyntensor.compile(save_external(tmp_path, **entries))


def test_external_data_needs_a_path(tmp_path, monkeypatch):
    (tmp_path / "w.bin").write_bytes(bytes(12))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(dyntensor.CompileError, match="the model has no folder"):
        dyntensor.compile(onnx.load(save_external(tmp_path), load_external_data=False))


def test_external_data_in_the_store_that_hub_models_share(tmp_path):
    repository = tmp_path / "models--an--example"
    snapshot = repository / "snapshots" / "0123"
    snapshot.mkdir(parents=True)
    (repository / "blobs").mkdir()
    w = random(300)
    model = parse_onnx("g (float[300] x) => (float[300] y) { y = Mul(x, w) }", w=w)
    onnx.save(model, snapshot / "model.onnx", save_as_external_data=True, location="weights")
    for file, digest in zip(sorted(snapshot.iterdir()), ["12" * 32, "ef" * 32], strict=True):
        (tmp_path / "blobs" / digest[:2]).mkdir(parents=True)
        (repository / "blobs" / digest).symlink_to(
            file.rename(tmp_path / "blobs" / digest[:2] / digest)
        )
        file.symlink_to(repository / "blobs" / digest)
    assert_same(dyntensor.compile(snapshot / "model.onnx").run({"x": w})["y"], w * w)
