"""A running model leaves its host's process as it found it."""

import os

import dyntensor
import numpy as np
import pytest
from programs import dense, run_python
from support import parse_onnx

PROLOGUE = """
import ctypes, os, resource, sys, threading, time, dyntensor, numpy as np
model = dyntensor.load(sys.argv[1], threads=2)
large = {"x": np.ones((50_000, 8), np.float32)}
"""
two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("guest") / "dense.so"
    dyntensor.compile(dense()).save(path)
    return path


def test_small_outputs_do_not_pin_the_memory_of_large_calls(library):
    code = """
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
before, kept = resident(), []
for step in range(12):
    output = model.run({"x": np.ones((200_000 + 10_000 * step, 8), np.float32)})["y"]
    kept.append(model.run({"x": np.ones((1_000, 8), np.float32)}))
    largest = output.nbytes
    del output
print(resident() - before < 5 * largest)
"""
    assert run_python(PROLOGUE + code, library) == "True"


@two_cpus
def test_workers_do_not_inherit_a_narrow_affinity(library):
    code = """
everywhere = os.sched_getaffinity(0)
def call_from_one_cpu():
    os.sched_setaffinity(0, [max(everywhere)])
    model.run(large)
caller = threading.Thread(target=call_from_one_cpu)
caller.start()
caller.join()
time.sleep(0.2)
model.run(large)
print({os.sched_getaffinity(int(task)) == everywhere for task in os.listdir("/proc/self/task")})
"""
    assert run_python(PROLOGUE + code, library) == "{True}"


def test_results_ignore_the_rounding_mode_and_leave_it(library):
    code = """
libm, upward = ctypes.CDLL("libm.so.6"), 0x800 if os.uname().machine == "x86_64" else 0x400000
large["x"] /= 3
libm.fesetround(upward)
first = model.run(large)["y"]
kept = libm.fegetround() == upward
libm.fesetround(0)
print(kept, (first == model.run(large)["y"]).all(), (first == first[0]).all())
"""
    assert run_python(PROLOGUE + code, library) == "True True True"


def test_models_take_address_space_as_they_need_it(library):
    code = """
mapped = lambda: int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
before = mapped()
models = [dyntensor.load(sys.argv[1], threads=1) for _ in range(20)]
for each in models:
    each.run({"x": large["x"][:1000]})
print((mapped() - before) >> 20)
"""
    assert int(run_python(PROLOGUE + code, library)) < 20 * 32


def test_python_exits_while_a_daemon_thread_runs_a_model(library):
    code = """
started = threading.Event()
def serve():
    while True:
        model.run(large)
        started.set()
threading.Thread(target=serve, daemon=True).start()
print(started.wait())
"""
    for _ in range(3):
        assert run_python(PROLOGUE + code, library) == "True"


def test_a_timeout_stops_one_long_kernel_with_a_small_result():
    rows = """g (float[n, 1] a, float[n] b) => (float[n] y) {
        sums = Add(a, b)
        y = ReduceMax<keepdims = 0, axes = [1]>(sums)
    }"""
    x = np.ones(3_000_000, np.float32)
    with pytest.raises(dyntensor.RunError, match="timed out"):
        dyntensor.compile(parse_onnx(rows)).run({"a": x[:, None], "b": x}, timeout=0.05)


def test_each_model_has_its_own_random_numbers():
    noise = parse_onnx("g (float[n] x) => (float[n] y) { y = RandomUniformLike<seed = 3.0>(x) }")
    first, second = dyntensor.compile(noise), dyntensor.compile(noise)
    draws = [model.run({"x": [0.0] * 9})["y"].tolist() for model in (first, first, second)]
    assert draws[0] == draws[2] != draws[1]
