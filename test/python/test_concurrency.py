"""Threads, `fork`, pickling, and the limits that the system sets."""

import os
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dyntensor
import pytest
from dyntensor import _runtime
from programs import count_up, dense, run_dense, run_python, save
from support import assert_same, random

# Enough rows for a kernel to use the worker threads.
LARGE = 4096


@pytest.fixture(scope="module")
def model():
    return dyntensor.compile(dense(), threads=2)


def test_many_threads_on_one_model(model):
    def work(seed):
        for rows in 1, 37, LARGE, 0, 5:
            x = random(rows, 8, seed=seed)
            assert_same(model.run({"x": x})["y"], run_dense(x))
            with pytest.raises(dyntensor.RunError):
                model.run({"x": x[:, :3]})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(12)))


def test_compiling_on_many_threads():
    def work(seed):
        weights, x = random(8, 64, seed=seed + 1), random(2, 8)
        y = dyntensor.compile(dense(weights=weights)).run({"x": x})["y"]
        assert_same(y, run_dense(x, weights))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))


def test_run_releases_the_gil():
    loop = dyntensor.compile(count_up())
    ticks, is_done = [], threading.Event()

    def tick():
        while not is_done.wait(0.005):
            ticks.append(time.monotonic())

    ticker = threading.Thread(target=tick)
    ticker.start()
    began = time.monotonic()
    with pytest.raises(dyntensor.RunError, match="timed out"):
        loop.run({"steps": 2**62, "x": [0.0]}, timeout=0.5)
    is_done.set()
    ticker.join()
    # Signals are checked ten times a second, which alone would let few ticks through.
    assert sum(began < moment < began + 0.5 for moment in ticks) > 10


def test_idle_workers_sleep(model):
    model.run({"x": random(LARGE, 8)})

    def count_running():
        states = [path.read_text() for path in Path("/proc/self/task").glob("*/stat")]
        return sum(state.rpartition(") ")[2].startswith("R") for state in states)

    deadline = time.monotonic() + 30
    while count_running() > 1:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_unpickling_needs_no_compiler_and_no_cache(model, tmp_path, monkeypatch):
    monkeypatch.setenv("DYNTENSOR_CACHE_DIR", "")
    (tmp_path / "pickle").write_bytes(pickle.dumps(pickle.loads(pickle.dumps(model))))
    code = """
import pickle, sys
model = pickle.load(open(sys.argv[1], "rb"))
print(model.threads, model.run({"x": [[1.0] * 8]})["y"].sum(), "dyntensor._compiler" in sys.modules)
"""
    total = model.run({"x": [[1.0] * 8]})["y"].sum()
    assert run_python(code, tmp_path / "pickle") == f"2 {total!s} False"


def test_fork_while_another_thread_runs(tmp_path):
    code = f"""
import os, signal, sys, threading, dyntensor, numpy as np
model = dyntensor.compile(sys.argv[1], threads=2, simplify=False)
inputs = {{"x": np.ones(({LARGE}, 8), "f")}}
want = model.run(inputs)["y"]
done = threading.Event()
def churn():
    while not done.is_set():
        model.run(inputs)
thread = threading.Thread(target=churn)
thread.start()
for child in range(20):
    if os.fork() == 0:
        signal.alarm(60)
        if child == 0:
            os.environ["DYNTENSOR_CACHE_DIR"] = ""
            model = dyntensor.compile(sys.argv[1], simplify=False)
        os._exit(int((model.run(inputs)["y"] != want).any()))
    print(os.wait()[1], end="", flush=True)
done.set()
"""
    assert run_python(code, save(dense(), tmp_path)) == "0" * 20


def test_default_threads_follow_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert dyntensor.compile(dense()).threads == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/app\n",
            "sys/fs/cgroup/pod/cpu.max": "50000 100000\n",
            "sys/fs/cgroup/pod/app/cpu.max": "max 100000\n",
            "sys/fs/cgroup/pod/memory.max": "max\n",
            "sys/fs/cgroup/pod/app/memory.max": "4096\n",
        },
        {
            "proc/self/cgroup": "5:memory:/docker/1\n4:cpuset:/\n3:cpu,cpuacct:/docker/1\n",
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000\n",
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "4096\n",
        },
    ],
    ids=["version 2", "version 1"],
)
def test_defaults_follow_control_groups(tmp_path, files):
    assert _runtime.default_thread_count(str(tmp_path)) == len(os.sched_getaffinity(0))
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert _runtime.default_thread_count(str(tmp_path)) == 1
    assert _runtime.default_memory_limit(str(tmp_path)) == 4096
