"""What `compile` and `run` take, give and refuse."""

import gc
import gzip
import lzma
import pickle
import signal

import dyntensor
import ml_dtypes
import numpy as np
import onnx
import pytest
from built_tools import run_dyn_opt
from dyntensor import CompileError, RunError, backend
from programs import count_up, dense, run_dense, top_k
from support import assert_same, compile_mlir, parse_onnx, random

FOREVER = {"steps": 2**62, "x": [0.0]}


@pytest.fixture(scope="module")
def model():
    return dyntensor.compile(dense())


@pytest.fixture(scope="module")
def loop():
    return dyntensor.compile(count_up())


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    types = ["tensor<?xi1>", "tensor<?xbf16>", "tensor<1xui8>", "f32", "!dyn.array<tensor<?xi32>>"]
    text = f"""func.func @main({", ".join(f"%a{n}: {t}" for n, t in enumerate(types))})
        -> ({", ".join(types)}) {{ return %a0, %a1, %a2, %a3, %a4 : {", ".join(types)} }}"""
    compiled = compile_mlir(text, tmp_path_factory.mktemp("identity"))
    defaults = {"arg0": [], "arg1": [], "arg2": 0, "arg3": 0, "arg4": []}
    return lambda index, value: compiled.run(defaults | {f"arg{index}": value})[f"result{index}"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read .*model.onnx: No such file"),
        (b"", "empty"),
        (b"<html>Not found</html>", "not an ONNX model"),
        (dense().SerializeToString()[:500], "truncated"),
    ],
    ids=["missing", "empty", "html", "truncated"],
)
def test_bad_file(tmp_path, content, message):
    if content is not None:
        (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(CompileError, match=message):
        dyntensor.compile(tmp_path / "model.onnx")


@pytest.mark.parametrize(
    ("suffix", "content", "kind"),
    [
        ("onnx", gzip.compress(b"model", mtime=0), "gzip"),
        ("onnx", lzma.compress(b"model"), "xz"),
        ("pt", b"PK\3\4" + bytes(30), "zip archive"),
        ("pkl", pickle.dumps({}), "pickle"),
        ("bin", (8).to_bytes(8, "little") + b'{"a":{}}', "safetensors"),
        ("onnx", b"\n<!DOCTYPE html><title>Sign in</title>", "HTML page"),
        ("onnx", b'{\n  "error": "not found"}', "JSON"),
        ("onnx", onnx.printer.to_text(top_k()).encode(), "ONNX as text"),
        ("txt", b"func.func @main() { return }", r"suffix \.mlir"),
        ("mlir", top_k().SerializeToString(), r"suffix \.onnx"),
        ("mlirbc", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_names_the_kind_of_file(tmp_path, suffix, content, kind):
    (tmp_path / f"model.{suffix}").write_bytes(content)
    with pytest.raises(CompileError, match=f"the file is not .*{kind}"):
        dyntensor.compile(tmp_path / f"model.{suffix}")


def test_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "model.onnx", "wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(CompileError, match="2 GB"):
        dyntensor.compile(tmp_path / "model.onnx")


@pytest.mark.parametrize("alignment", [4, 64, 1 << 16])
def test_bytecode_with_aligned_weights(tmp_path, alignment):
    blob = alignment.to_bytes(4, "little") + np.int32([5, 6, 7]).tobytes()
    text = f"""func.func @main() -> tensor<3xi32> {{
      %w = arith.constant dense_resource<blob> : tensor<3xi32>
      return %w : tensor<3xi32>
    }}
    {{-# dialect_resources: {{builtin: {{blob: "0x{blob.hex()}"}}}} #-}}"""
    run_dyn_opt(text, "--emit-bytecode", "-o", tmp_path / "model.mlirbc")
    assert dyntensor.compile(tmp_path / "model.mlirbc").run({})["result0"].tolist() == [5, 6, 7]


def test_bound_values_of_every_kind(tmp_path):
    cases = [
        ("i1", False, np.False_),
        ("i1", 1, np.True_),
        ("tensor<?xi1>", [False, False], np.zeros(2, bool)),
        ("tensor<?xi1>", np.arange(99) % 3 == 1, np.arange(99) % 3 == 1),
        ("tensor<?xi1>", [], np.zeros(0, bool)),
        ("tensor<2xf32>", [True, False], np.float32([1, 0])),
        ("tensor<?xui8>", b"\0\xff", np.uint8([0, 255])),
        ("tensor<1xui64>", 2**64 - 1, np.uint64([2**64 - 1])),
        ("tensor<2x2xi16>", np.array([[1, -2], [3, 4]], ">i4").T, np.int16([[1, 3], [-2, 4]])),
        ("tensor<2xf16>", [np.inf, 0.1], np.float16([np.inf, 0.1])),
        ("tensor<1xbf16>", np.ones(1, ml_dtypes.bfloat16), np.ones(1, ml_dtypes.bfloat16)),
        ("index", 7.0, np.int64(7)),
    ]
    types, given, want = map(list, zip(*cases, strict=True))
    names = [f"%a{index}" for index in range(len(cases))]
    text = f"""func.func @main({", ".join(map("{}: {}".format, names, types))})
        -> ({", ".join(types)}) {{ return {", ".join(names)} : {", ".join(types)} }}"""
    constants = {f"arg{index}": value for index, value in enumerate(given)}
    model = compile_mlir(text, tmp_path, constants=constants)
    assert_same(list(model.run({}).values()), want, 0, 0)
    assert_same([model.constants[name] for name in constants], want, 0, 0)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"threads": 0}, ValueError, "between 1 and"),
        ({"threads": 1.5}, TypeError, "integer"),
        ({"memory_limit": -1}, ValueError, "positive"),
        ({"cpu": "z80"}, CompileError, "'z80' is not the name of a CPU"),
        ({"cpu": "i386"}, CompileError, "not a 64-bit CPU"),
        ({"shapes": [(1, 8)]}, TypeError, "must be a dict"),
        ({"shapes": {"x": (-2, 8)}}, CompileError, "sizes of 'x'"),
        ({"constants": {"x": "text"}}, CompileError, "must be numbers"),
        ({"libraries": ["/no/such/library.so"]}, CompileError, "cannot find the library"),
    ],
)
def test_bad_option(options, error, message):
    with pytest.raises(error, match=message):
        dyntensor.compile(dense(), **options)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_mlir_saved_on_windows(tmp_path, encoding):
    text = "func.func @main(%x: f32) -> f32 {\r\n  return %x : f32\r\n}\r\n"
    (tmp_path / "MODEL.MLIR").write_bytes(text.encode(encoding))
    assert dyntensor.compile(tmp_path / "MODEL.MLIR").run({"arg0": 2}) == {"result0": 2}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, r"input 'x' is missing \(the model takes \['x'\]\)"),
        ({"X": random(1, 8)}, "there is no input 'X'; input 'x' is missing"),
        ({"x": random(1, 8), "z": 1}, "there is no input 'z'"),
        ([random(1, 8)], "must be a dict, not a list"),
        ({"x": np.zeros((1, 8))}, "must have element type float32, but has float64"),
        ({"x": random(8)}, r"must have shape \[\?, 8\], but has \[8\]"),
        ({"x": random(2, 7)}, r"must have shape \[\?, 8\], but has \[2, 7\]"),
        ({"x": np.broadcast_to(np.float32(0), (2**50, 8))}, "too large to copy"),
        ({"x": None}, "is None, but is not optional"),
        ({"x": "text"}, "but has a str"),
        ({"x": [[1.0], [1.0, 2.0]]}, "is not an array"),
    ],
)
def test_bad_inputs_leave_the_model_usable(model, inputs, message):
    with pytest.raises(RunError, match=message):
        model.run(inputs)
    assert_same(model.run({"x": random(3, 8)})["y"], run_dense(random(3, 8)))


def test_failed_check_names_the_node_and_the_sizes():
    model = dyntensor.compile(top_k())
    with pytest.raises(RunError, match=r"TopK 'best'.*(9.*5|5.*9)"):
        model.run({"x": random(5), "k": 9})
    assert model.run({"x": [1, 3, 2], "k": 2})["indices"].tolist() == [1, 2]


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def read_only(x):
    return np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "subclass": lambda x: x.view(np.recarray),
    "lists": lambda x: x.tolist(),
    "dlpack": OnlyDLPack,
    "memoryview": memoryview,
}


@pytest.mark.parametrize("form", FORMS)
def test_inputs_as_people_pass_them(model, form):
    x = random(5, 8)
    assert_same(model.run({"x": FORMS[form](x)})["y"], run_dense(x))
    assert_same(x, random(5, 8), 0, 0)


def test_python_numbers_take_the_inputs_type(identity):
    assert_same(identity(0, [True, False]), np.array([True, False]))
    assert_same(identity(1, [1.5, 2]), np.array([1.5, 2], ml_dtypes.bfloat16))
    assert_same(identity(2, 255), np.array([255], np.uint8))
    assert_same(identity(2, b"a"), np.array([97], np.uint8))
    assert_same(identity(3, 7), np.float32(7))
    assert_same(identity(4, ([1, 2], [])), [np.int32([1, 2]), np.int32([])])
    for value, message in (256, "does not fit"), (-1, "does not fit"), (1.5, "but has float64"):
        with pytest.raises(RunError, match=message):
            identity(2, value)
    with pytest.raises(RunError, match="float32, but has float64"):
        identity(3, np.float64(1))
    with pytest.raises(RunError, match="must be a list of arrays"):
        identity(4, np.int32([[1]]))


def test_any_nonzero_byte_is_true(identity):
    assert identity(0, np.uint8([0, 1, 2]).view(bool)).view(np.uint8).tolist() == [0, 1, 1]


def test_output_is_never_the_input(identity):
    x = np.array([True, False])
    identity(0, x)[:] = False
    assert x.tolist() == [True, False]


def test_outputs_outlive_later_calls_and_the_model():
    model = dyntensor.compile(dense())
    results = [model.run({"x": random(4, 8, seed=seed)})["y"] for seed in range(3)]
    del model
    gc.collect()
    for seed, y in enumerate(results):
        assert_same(y, run_dense(random(4, 8, seed=seed)))


def test_optional_values_are_none(tmp_path):
    array = "!dyn.array<tensor<?xf32>>"
    model = compile_mlir(
        f"""func.func @main(%a: {array} {{dyn.name = "a", dyn.optional = "tensor"}}, %p: i1)
            -> ({array} {{dyn.name = "one", dyn.optional = "tensor"}}, i1,
                {array} {{dyn.name = "many", dyn.optional = "sequence"}}, i1) {{
          return %a, %p, %a, %p : {array}, i1, {array}, i1
        }}""",
        tmp_path,
    )
    assert [(info.name, info.is_optional) for info in model.inputs] == [("a", True)]
    assert model.run({}) == model.run({"a": None}) == {"one": None, "many": None}
    outputs = model.run({"a": random(3)})
    assert_same(outputs["one"], random(3))
    assert_same(outputs["many"], [random(3)])


def test_timeout_stops_a_loop(loop):
    with pytest.raises(RunError, match=r"timed out after 0\.05 s"):
        loop.run(FOREVER, timeout=0.05)
    assert loop.run({"steps": 3, "x": [1.0]}, timeout=60)["y"].tolist() == [4]
    with pytest.raises(ValueError, match="positive"):
        loop.run(FOREVER, timeout=0)


def test_signal_stops_a_loop(loop):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            loop.run(FOREVER, timeout=60)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert loop.run({"steps": 3, "x": [1.0]})["y"].tolist() == [4]


def test_memory_limit():
    model = dyntensor.compile(dense(), memory_limit=1 << 20)
    with pytest.raises(RunError, match=r"cannot allocate .* memory limit of 1048576 bytes"):
        model.run({"x": random(8192, 8)})
    kept = [model.run({"x": random(1024, 8)})["y"] for _ in range(8)]
    assert_same(kept[0], run_dense(random(1024, 8)))


def test_more_memory_than_the_machine_has():
    model = dyntensor.compile(
        parse_onnx("g (float[n, 1] a, float[1, n] b) => (float[n, n] y) { y = Add(a, b) }")
    )
    with pytest.raises(RunError, match="memory limit"):
        model.run({"a": np.zeros((1 << 21, 1), "f"), "b": np.zeros((1, 1 << 21), "f")})


@pytest.mark.parametrize("options", [{"simplify": False}, {"exact_nonfinite": True}])
def test_options_keep_the_result(options):
    x = random(7, 8)
    assert_same(dyntensor.compile(dense(), **options).run({"x": x})["y"], run_dense(x))


def test_profile_counts_work():
    runs = dyntensor.compile(dense(), profile=True).profile({"x": random(100, 8)})
    assert any("MatMul 'project'" in run.nodes for run in runs)
    assert 2 * 100 * 8 * 64 <= sum(run.flops for run in runs) <= 3 * 100 * 8 * 64
    assert sum(run.bytes for run in runs) >= 4 * (100 * 8 + 8 * 64 + 100 * 64)
    assert all(run.begin_ns <= run.end_ns for run in runs)


def test_profile_of_loops_whose_bounds_depend_on_data():
    model = parse_onnx(
        """g (float[1, 4, h, w] x, float[n, 4] boxes, int64[n] images) => (float[n, 4, 2, 2] y) {
            [align] y = RoiAlign<output_height = 2, output_width = 2>(x, boxes, images)
        }"""
    )
    inputs = {"x": random(1, 4, 9, 9), "boxes": [[0, 0, 7, 5]], "images": [0]}
    runs = dyntensor.compile(model, profile=True).profile(inputs)
    assert any("RoiAlign 'align'" in run.nodes for run in runs)


def test_onnx_backend():
    x = random(2, 8)
    prepared = backend.prepare(dense())
    for inputs in x, [x], {"x": x}:
        assert_same(prepared.run(inputs)["y"], run_dense(x))
    assert_same(backend.run_node(onnx.helper.make_node("Neg", ["a"], ["b"]), [x])[0], -x)
    length = onnx.helper.make_node("SequenceLength", ["items"], ["length"])
    assert backend.run_node(length, [[x, x[:1]]])[0] == 2
    assert not backend.supports_device("CUDA")


def test_bound_inputs_survive_saving(tmp_path):
    dyntensor.compile(top_k(), shapes={"x": (3,)}, constants={"k": 2}).save(tmp_path / "model.so")
    model = dyntensor.load(tmp_path / "model.so")
    assert [(info.name, info.shape) for info in model.inputs] == [("x", (3,))]
    assert model.output_shapes({}) == {"values": (2,), "indices": (2,)}
    for inputs in {}, {"k": 2}, {"k": np.int64([2])}:
        assert model.run({"x": [1, 3, 2], **inputs})["indices"].tolist() == [1, 2]
    with pytest.raises(RunError, match=r"'k' was bound to \[2\] by `compile`, but is \[1\]"):
        model.run({"x": [1, 3, 2], "k": 1})
    with pytest.raises(RunError, match=r"must have shape \[3\], but has \[4\]"):
        model.run({"x": random(4)})


def test_output_shapes_refuses_what_run_would(model):
    for x in (5, 8), random(5, 8), random(5, 8).tolist():
        assert model.output_shapes({"x": x}) == {"y": (5, 64)}
    for inputs, message in [
        ({}, "input 'x' is missing"),
        ({"z": (5, 8)}, "there is no input 'z'"),
        ({"x": (5,)}, "must have 2 axes"),
        ({"x": (5, 7)}, "is 7, but must be 8"),
        ({"x": (None, 8)}, "must be whole numbers"),
        ({"x": (-1, 8)}, "must be from 0 to"),
    ]:
        with pytest.raises(RunError, match=message):
            model.output_shapes(inputs)
    with pytest.raises(RunError, match="depend on the values of 'k'"):
        dyntensor.compile(top_k()).output_shapes({"x": (5,), "k": (1,)})
