"""Compiles a model to a shared library, and loads that."""

from __future__ import annotations

import operator
import os
import tempfile
from pathlib import Path
from typing import Protocol, runtime_checkable

from dyntensor import _runtime
from dyntensor.errors import CompileError
from dyntensor.model import Model


@runtime_checkable
class ModelProto(Protocol):
    """An `onnx.ModelProto`, without a dependency on that package."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802 - protobuf's name.


def _read(model: str | os.PathLike[str] | ModelProto) -> tuple[bytes, Path]:
    if isinstance(model, ModelProto):
        return model.SerializeToString(), Path("<model>")
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"model must be a path or an onnx.ModelProto, not {type(model).__name__}")
    path = Path(model)
    try:
        return path.read_bytes(), path
    except OSError as error:
        raise CompileError(f"cannot read {path}: {error.strerror}") from None


def compile(
    model: str | os.PathLike[str] | ModelProto, *, threads: int | None = None, cpu: str = "host"
) -> Model:
    """Compiles a model once, for inputs of every size.

    Args:
        model: The path of an `.onnx` or `.mlir` file, or an `onnx.ModelProto`.
        threads: The most threads that one call uses; by default, one per available CPU.
        cpu: LLVM's name of the CPU to generate code for, such as "x86-64-v3".

    Raises:
        CompileError: The model cannot be read, is malformed or uses an unsupported op.
    """
    threads = _runtime.default_thread_count() if threads is None else operator.index(threads)
    if not 1 <= threads <= _runtime.MAX_THREADS:
        raise ValueError(f"threads must lie between 1 and {_runtime.MAX_THREADS}, not {threads}")
    source, path = _read(model)
    is_mlir = path.suffix.lower() in (".mlir", ".mlirbc")

    from dyntensor import _compiler  # noqa: PLC0415 - it loads MLIR, which running does not need.

    with tempfile.TemporaryDirectory(prefix="dyntensor-") as folder:
        library = os.fsencode(Path(folder) / "model.so")
        _compiler.compile(source, os.fsencode(path), is_mlir, library, cpu)
        return Model(_runtime.Model(library, threads))
