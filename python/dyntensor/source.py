"""The bytes of a model that is to be compiled."""

from __future__ import annotations

import hashlib
import io
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol, TypeAlias, runtime_checkable

from dyntensor.errors import CompileError
from dyntensor.files import CHUNK_BYTES, hash_file, stamp_file

_MAX_ONNX_BYTES = 2**31 - 1


@runtime_checkable
class ModelProto(Protocol):
    """An `onnx.ModelProto`, without a dependency on that package."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802 - protobuf's name.


@runtime_checkable
class ExportedProgram(Protocol):
    """A `torch.export.ExportedProgram`, likewise."""

    def run_decompositions(self) -> object: ...


ModelSource: TypeAlias = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | ModelProto | ExportedProgram
)


class Source:
    """Leaves a regular file for the compiler to map, and holds anything else in memory."""

    def __init__(self, model: ModelSource) -> None:
        self._data: bytes | None = None
        self.path = Path("<model>")
        is_text = isinstance(model, str) and _is_mlir_text(model)
        if isinstance(model, str) and is_text:
            self._data = model.encode(errors="surrogatepass")
        elif isinstance(model, str | os.PathLike):
            self.path = Path(model)
        elif isinstance(model, bytes | bytearray | memoryview):
            self._data = bytes(model)
        elif isinstance(model, ModelProto):
            self._data = _serialize(model)
        else:
            raise TypeError(
                f"model must be a path or an onnx.ModelProto, not {type(model).__name__}"
            )
        self.name = os.fsencode(self.path)
        self.is_mlir = is_text or self.path.suffix.lower() in (".mlir", ".mlirbc")
        self.format = "mlir" if self.is_mlir else "onnx"
        self._stamp = stamp_file(self.path) if self._data is None else None

    def is_too_large(self) -> bool:
        """Whether the compiler will refuse the file unread."""
        return not self.is_mlir and self._stamp is not None and self._stamp.size > _MAX_ONNX_BYTES

    def has_changed(self) -> bool:
        return self._data is None and stamp_file(self.path) != self._stamp

    @contextmanager
    def open(self) -> Iterator[bytes | BinaryIO]:
        """Gives a regular file, or else the bytes."""
        with ExitStack() as cleanup:
            content: bytes | BinaryIO | None = self._data
            try:
                if content is None:
                    content = file = cleanup.enter_context(self.path.open("rb"))
                    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                        content = self._data = self._read_stream(file)
            except (OSError, ValueError) as error:
                reason = getattr(error, "strerror", error)
                raise CompileError(f"cannot read {self.path}: {reason}") from None
            yield content

    def read(self) -> bytes:
        with self.open() as content:
            return content if isinstance(content, bytes) else content.read()

    def digest(self) -> bytes:
        if self._data is None and (digest := hash_file(self.path)):
            return digest
        return hashlib.sha256(self.read()).digest()

    def _read_stream(self, stream: BinaryIO) -> bytes:
        data = io.BytesIO()
        while chunk := stream.read(CHUNK_BYTES):
            data.write(chunk)
            if data.tell() > _MAX_ONNX_BYTES:
                raise CompileError(f"{self.path} is no regular file, and holds more than 2 GB")
        return data.getvalue()


def read_source(model: ModelSource | Source) -> Source:
    """Imports PyTorch only for a program of its own."""
    if isinstance(model, Source):
        return model
    is_saved = isinstance(model, str | os.PathLike) and Path(model).suffix.lower() == ".pt2"
    if not is_saved and not isinstance(model, ExportedProgram):
        return Source(model)
    try:
        from dyntensor.torch.source import ProgramSource  # noqa: PLC0415
    except ModuleNotFoundError as error:
        raise CompileError(
            f"{error}; a program of PyTorch needs `pip install 'dyntensor[torch]'`"
        ) from None
    return ProgramSource.load(model)


def _is_mlir_text(model: str) -> bool:
    """A program has a function with a body, and is not the name of a file."""
    return "func.func" in model and "{" in model and not os.path.lexists(model)


def _serialize(model: ModelProto) -> bytes:
    try:
        return model.SerializeToString()
    except Exception as error:
        raise CompileError(
            f"cannot serialise the model ({error}); above 2 GB, save it with external data "
            "and pass its path"
        ) from None
