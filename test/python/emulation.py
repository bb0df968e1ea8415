"""Runs compiled models under qemu, on CPUs that this machine is not."""

import functools
import platform
import shutil
import struct
import subprocess
import tempfile
import weakref
from pathlib import Path

import dyntensor
import numpy as np
import onnx
import pytest
from dyntensor.model import Limits

NEON, SDOT = "cortex-a72", "neoverse-n1"
needs_qemu = pytest.mark.skipif(
    platform.machine() != "x86_64"
    or not all(map(shutil.which, ["qemu-aarch64", "aarch64-linux-gnu-g++"])),
    reason="needs x86-64, qemu-user and g++-aarch64-linux-gnu",
)
_PROGRAMS = tempfile.TemporaryDirectory(prefix="dyntensor-tests-")


def is_arm(cpu):
    return cpu.startswith(("cortex", "neoverse"))


def get_emulator(cpu):
    """Takes qemu's name of a CPU, and returns the start of a command."""
    if is_arm(cpu):
        return ["qemu-aarch64", "-cpu", cpu, "-L", "/usr/aarch64-linux-gnu"]
    return ["qemu-x86_64", "-cpu", f"{cpu},check=off"]


@functools.cache
def build_c(source, for_arm):
    compiler = "aarch64-linux-gnu-gcc" if for_arm else "gcc"
    program = Path(_PROGRAMS.name, f"{compiler}-{Path(source).stem}")
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{dyntensor.get_include()}"]
    subprocess.run([compiler, *flags, source, "-o", program, "-ldl"], check=True)
    return program


def _pack(*fields):
    return b"".join(
        struct.pack("q", each) if isinstance(each, int) else _pack(len(each)) + each
        for each in fields
    )


def _pack_tensor(value, dtype):
    array = np.asarray(value, dtype)
    return _pack(array.ndim, _pack(*array.shape), array.tobytes())


def _stop(process):
    with process:
        process.kill()


class EmulatedModel:
    """Has the `run` of a `dyntensor.Model`. `features` are those of the code that it has chosen."""

    def __init__(self, cpu, library, limits=None, dispatcher=None):
        assert dispatcher is None
        server = build_c(Path(__file__).with_name("serve_model.c"), is_arm(cpu))
        command = [*get_emulator(cpu), server, library, *map(str, limits or Limits())]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        weakref.finalize(self, _stop, self._process)
        if error := self._read_bytes():
            raise dyntensor.LoadError(error.decode())
        self.features = self._read_bytes().decode().split(",")
        self._inputs, self._outputs = self._read_infos(), self._read_infos()

    def run(self, inputs, timeout=0):
        sizes = [dtype.itemsize for _, dtype, _ in self._outputs]
        self._process.stdin.write(_pack(round(1000 * timeout), _pack(*sizes)))
        for name, dtype, is_list in self._inputs:
            items = inputs[name] if is_list else [inputs[name]]
            self._process.stdin.write(_pack(len(items)))
            self._process.stdin.writelines(_pack_tensor(item, dtype) for item in items)
        self._process.stdin.flush()
        if error := self._read_bytes():
            raise dyntensor.RunError(error.decode())
        return {name: self._read_value(*info) for name, *info in self._outputs}

    def _read_word(self):
        word = self._process.stdout.read(8)
        assert word, f"the model's process ended with {self._process.wait()}"
        return struct.unpack("q", word)[0]

    def _read_bytes(self):
        return self._process.stdout.read(self._read_word())

    def _read_infos(self):
        return [
            (
                self._read_bytes().decode(),
                onnx.helper.tensor_dtype_to_np_dtype(self._read_word()),
                self._read_word(),
            )
            for _ in range(self._read_word())
        ]

    def _read_value(self, dtype, is_list):
        items = []
        for _ in range(self._read_word()):
            shape = np.frombuffer(self._read_bytes(), np.int64)
            items.append(np.frombuffer(self._read_bytes(), dtype).reshape(shape))
        return items if is_list else items[0]


def emulate(cpu, monkeypatch):
    """Makes `dyntensor.compile` return models that run on an emulated `cpu`."""
    monkeypatch.setattr("dyntensor.compiler.Model", functools.partial(EmulatedModel, cpu))
