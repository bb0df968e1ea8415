"""`dyntensor.onnxruntime` does what ONNX Runtime does, side by side."""

import os
import pickle
import pty
import subprocess
import sys
import threading
from pathlib import Path

import dyntensor
import dyntensor.onnxruntime as ours
import numpy as np
import onnx
import onnxruntime as theirs
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as their_errors
from programs import count_up, save, top_k
from support import assert_same, parse_onnx

ONES = np.ones(2, np.float32)
NEGATION = "g (float[n] x) => (float[n] y) { y = Neg(x) }"

both = pytest.mark.parametrize("runtime", [ours, theirs], ids=["ours", "theirs"])


def open_session(runtime, graph=NEGATION, *arguments, **keywords):
    model = parse_onnx(graph) if isinstance(graph, str) else graph
    return runtime.InferenceSession(model.SerializeToString(), *arguments, **keywords)


@pytest.mark.parametrize(
    "graph",
    [
        "g (float[n, 8] x, int64[2] s) => (float[m, 4] y) { y = Reshape(x, s) }",
        "g (float[n, 1] x) => (float[n] y) { y = Squeeze(x) }",
        "g (float[n, 3] x) => (float[a, b] y) { y = Neg(x) }",
        "g (double[-1, 3] x) => (double[5] y) { y = Neg(x) }",
        "g (seq(int8[2]) x) => (int64 y) { y = SequenceLength(x) }",
    ],
)
def test_descriptions(graph):
    model = parse_onnx(graph)
    model.producer_name, model.doc_string, model.model_version = 'a "tool"', "é", 3
    onnx.helper.set_model_props(model, {"alphabet": "abc"})

    def describe(session):
        values, metadata = session.get_inputs() + session.get_outputs(), session.get_modelmeta()
        fields = [getattr(metadata, name) for name in vars(ours.ModelMetadata({}))]
        return [(value.name, value.type, value.shape) for value in values], fields

    assert describe(open_session(ours, model)) == describe(open_session(theirs, model))


@both
def test_conversions(runtime):
    graph = (
        "g (int64[n] x, int64 s, bool[n] b) => (int64[n] y, bool[n] c) {y = Mul(x, s) c = Not(b)}"
    )
    feed = {"x": [True, 2.5], "s": np.int64([3]), "b": [1, 0], "unknown": None}
    assert_same(
        open_session(runtime, graph).run(["c", "y"], feed),
        [np.array([False, True]), np.int64([3, 6])],
    )


@both
@pytest.mark.parametrize(
    ("names", "feed", "kind"),
    [
        (None, {}, ValueError),
        (None, {"x": ONES, "k": [1], "z": ONES}, their_errors.InvalidArgument),
        (None, {"x": np.ones(2), "k": [1]}, their_errors.InvalidArgument),
        (None, {"x": ONES[None], "k": [1]}, their_errors.InvalidArgument),
        (None, {"x": [[1], [1, 2]], "k": [1]}, RuntimeError),
        (["z"], {"x": ONES, "k": [1]}, their_errors.InvalidArgument),
        (None, {"x": ONES, "k": [3]}, their_errors.Fail),
    ],
)
def test_errors_of_a_call(runtime, names, feed, kind):
    with pytest.raises(kind) as caught:
        open_session(runtime, top_k()).run(names, feed)
    if runtime is ours:
        copy = pickle.loads(pickle.dumps(caught.value))
        assert isinstance(copy, kind)
        assert isinstance(copy, dyntensor.RunError)


@both
def test_errors_of_loading(runtime, tmp_path):
    with pytest.raises(their_errors.NoSuchFile):
        runtime.InferenceSession(tmp_path / "missing.onnx")
    with pytest.raises(their_errors.InvalidProtobuf):
        runtime.InferenceSession(b"no model")
    with pytest.raises(their_errors.InvalidGraph, match="Unknown"):
        open_session(runtime, NEGATION.replace("Neg", "Unknown"))


@both
def test_options_and_providers(runtime, tmp_path):
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("n", 2)
    with pytest.warns(UserWarning, match="'CUDAExecutionProvider' is not"):
        session = open_session(runtime, NEGATION, options, [("CUDAExecutionProvider", {})])
    assert session.get_provider_options() == {name: {} for name in session.get_providers()}
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert session.get_inputs()[0].shape == [2]
    assert onnx.load(options.optimized_model_filepath).graph.node[0].op_type == "Neg"
    assert runtime is theirs or session.model.threads == 1


def test_weights_in_the_options_are_not_ignored():
    options = ours.SessionOptions()
    options.add_initializer("w", ours.OrtValue.ortvalue_from_numpy(ONES))
    with pytest.raises(dyntensor.CompileError, match=r"the options give \['w'\]"):
        open_session(ours, NEGATION, options)


@both
def test_values_and_bindings(runtime):
    session, x, y = open_session(runtime), ONES.copy(), np.zeros(2, np.float32)
    value = runtime.OrtValue.ortvalue_from_numpy(x)
    (result,) = session.run_with_ort_values(None, {"x": value})
    assert (result.shape(), result.data_type(), result.element_type()) == ([2], "tensor(float)", 1)
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", value)
    binding.bind_output("y", "cpu", 0, np.float32, [2], y.ctypes.data)
    value.update_inplace(ONES * 3)
    session.run_with_iobinding(binding)
    assert_same([x, y], [ONES * 3, ONES * -3])
    binding.bind_input("x", "cpu", 0, 1, [1], x.ctypes.data)
    with pytest.raises(RuntimeError):
        session.run_with_iobinding(binding)
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    assert_same(binding.copy_outputs_to_cpu(), [np.float32([-3])])


def test_terminate_stops_a_call_that_has_begun():
    session, options = open_session(ours, count_up()), ours.RunOptions()
    feed = {"steps": 2**62, "x": ONES}
    ended, problems = threading.Event(), []
    session.run_async(None, feed, lambda *got: (problems.append(got[2]), ended.set()), 0, options)
    assert not ended.wait(0.05)
    options.terminate = True
    assert ended.wait(60)
    assert "terminate flag" in problems[0]


def test_memory_is_given_back():
    def get_resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    session, options, x = open_session(ours), ours.RunOptions(), np.ones(2**24, np.float32)
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    session.run(None, {"x": x})
    before = get_resident_bytes()
    assert_same(session.run(None, {"x": ONES}, options), [-ONES])
    assert before - get_resident_bytes() > x.nbytes * 0.9


def test_only_its_name_makes_a_file_a_library(tmp_path):
    session = open_session(ours, "g (float[n, 1] x) => (float[n] y) { y = Squeeze(x) }")
    for name in "model.so", "model.onnx":
        session.model.save(tmp_path / name)
    assert dyntensor.InferenceSession(tmp_path / "model.so").get_outputs()[0].shape == ["n"]
    with pytest.raises(dyntensor.CompileError):
        ours.InferenceSession(tmp_path / "model.onnx")


APPLICATION = """
import multiprocessing, sys
from onnxruntime import InferenceSession
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

def work(_):
    session = InferenceSession(sys.argv[1])
    try:
        session.run(["z"], {"x": [1]})
    except InvalidArgument:
        return session.run(None, {"x": [2]})[0].item(), type(session.model).__name__

if __name__ == "__main__":
    for method in sys.argv[2:]:
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(*pool.map(work, [0])[0])
"""


def launch(*arguments, **keywords):
    command = [sys.executable, "-u", "-m", "dyntensor.onnxruntime", *map(str, arguments)]
    keywords = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | keywords
    return subprocess.run(command, text=True, check=False, **keywords)


def test_an_application_and_its_workers(tmp_path):
    (tmp_path / "app.py").write_text(APPLICATION)
    model = save(parse_onnx(NEGATION), tmp_path)
    done = launch("-m", "app", model, "fork", "spawn", "forkserver", cwd=tmp_path)
    assert done.stdout == "-2.0 Model\n" * 3, done.stderr


def test_tools_and_another_sitecustomize_still_load(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("MARK = 7")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = launch("-c", "import onnxruntime.quantization, sitecustomize; exit(sitecustomize.MARK)")
    assert done.returncode == 7, done.stderr


def test_falling_back_must_be_asked_for_and_is_said(tmp_path):
    graph = "g (float[n] x) => (float[n] y) { y = ai.onnx.ml.Scaler<scale=[2.], offset=[0.]>(x) }"
    model = parse_onnx(graph)
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 1))
    (tmp_path / "app.py").write_text(APPLICATION)
    arguments = tmp_path / "app.py", save(model, tmp_path), "fork"
    refused, done = launch(*arguments), launch("--fallback", *arguments)
    assert refused.returncode == 1
    assert "ai.onnx.ml.Scaler" in refused.stderr
    assert done.stdout == "4.0 NoneType\n", done.stderr
    assert "FallbackWarning: ONNX Runtime runs" in done.stderr


def test_a_compilation_shows_on_a_terminal(monkeypatch):
    monkeypatch.setattr("dyntensor.progress._QUIET_SECONDS", 0)
    monkeypatch.setenv("DYNTENSOR_CACHE_DIR", "")
    screen, terminal = pty.openpty()
    with open(terminal, "w") as stream, open(screen, "rb", buffering=0) as shown:
        monkeypatch.setattr(sys, "stderr", stream)
        open_session(ours)
        print(file=stream, flush=True)
        assert b"DynTensor compiles a model" in shown.read(4096)
