"""Whatever happens to the compiler's process, the caller's goes on as it was."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import dyntensor
import pytest
from built_tools import BIN
from dyntensor.cli import main
from programs import dense, run_python, save

PLUGIN = str(BIN.parent / "lib/WrongRewritePlugin.so")
PRELUDE = """
import os, resource, signal, socket, sys, dyntensor
def attempt(model=sys.argv[1]):
    try:
        return dyntensor.compile(model).run({"x": [[0.0] * 8]})["y"].shape
    except dyntensor.CompileError as error:
        return error
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv("DYNTENSOR_CACHE_DIR", "")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return str(save(dense(), tmp_path))


def test_compiling_leaves_no_trace(model):
    def get_state():
        lines = Path("/proc/self/status").read_text().splitlines()
        signals = [line for line in lines if line.startswith(("SigCgt", "SigIgn", "SigBlk"))]
        return signals, os.listdir("/proc/self/fd")

    before = get_state()
    dyntensor.compile(model)
    assert get_state() == before


def test_llvm_stays_out_of_the_process(model):
    maps = run_python(f"{PRELUDE}print(attempt(), open('/proc/self/maps').read())", model)
    assert maps.startswith("(1, 64)")
    assert "libLLVM" not in maps


@pytest.mark.parametrize(
    ("setting", "outcome"),
    [
        ("signal.signal(signal.SIGCHLD, signal.SIG_IGN)", "(1, 64)"),
        ("socket.setdefaulttimeout(0)", "(1, 64)"),
        ("os.close(0); os.close(2)", "(1, 64)"),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))", "File too large"),
        ("resource.setrlimit(resource.RLIMIT_NOFILE, (5, 5))", "Too many open files"),
        # A thread's stack is as large as this limit.
        ("resource.setrlimit(resource.RLIMIT_STACK, (1 << 46, -1))", "the compiler"),
    ],
)
def test_unusual_hosts(model, tmp_path, setting, outcome):
    assert outcome in run_python(f"{PRELUDE}{setting}; print(attempt())", model)
    assert os.listdir(tmp_path) == ["model.onnx"]


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="needs the address space")
def test_compiler_that_ends_before_it_has_the_model(model):
    code = """
data = bytes(20 << 20)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
import dyntensor._compiler, tempfile
resource.setrlimit(resource.RLIMIT_AS, (50 << 20, -1))
print(attempt(data))
"""
    assert "the compiler" in run_python(PRELUDE + code, model)


def test_crash_is_an_error(model, capsys):
    assert main(["inspect", model, "--pass-plugin", PLUGIN, "--passes", "crash"]) == 3
    assert "was killed, perhaps for lack of memory\nlast words" in capsys.readouterr().err


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_compiler_ends_with_its_caller(model, number, code):
    arguments = ["inspect", model, "--pass-plugin", PLUGIN, "--passes", "hang"]
    script = """
import signal, sys, dyntensor.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(dyntensor.cli.main())
"""
    command = [sys.executable, "-c", script, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as caller:
        status = Path(f"/proc/{int(caller.stdout.readline())}/status")
        caller.send_signal(number)
        assert caller.wait(60) == code

    def is_alive():
        try:
            return "zombie" not in status.read_text()
        except OSError:
            return False

    deadline = time.monotonic() + 60
    while is_alive():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_model_behind_a_descriptor(model):
    reader, writer = os.pipe()
    with open(writer, "wb") as pipe:
        pipe.write(Path(model).read_bytes())
    with open(reader, "rb") as pipe, open(model, "rb") as file:
        for stream in pipe, file:
            assert dyntensor.compile(f"/dev/fd/{stream.fileno()}").inputs[0].name == "x"
