"""The bytes of a model that is to be compiled."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Protocol, TypeAlias, runtime_checkable

from dyntensor.errors import CompileError
from dyntensor.files import hash_file


@runtime_checkable
class ModelProto(Protocol):
    """An `onnx.ModelProto`, without a dependency on that package."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802 - protobuf's name.


ModelSource: TypeAlias = str | os.PathLike[str] | bytes | ModelProto


class Source:
    """Keeps a file out of memory until the compiler asks for it."""

    def __init__(self, model: ModelSource) -> None:
        self._data: bytes | None = None
        self.path = Path("<model>")
        if isinstance(model, str | os.PathLike):
            self.path = Path(model)
        elif isinstance(model, bytes):
            self._data = model
        elif isinstance(model, ModelProto):
            self._data = _serialize(model)
        else:
            raise TypeError(
                f"model must be a path or an onnx.ModelProto, not {type(model).__name__}"
            )
        self.name = os.fsencode(self.path)
        self.is_mlir = self.path.suffix.lower() in (".mlir", ".mlirbc")

    def read(self) -> bytes:
        if self._data is None:
            try:
                self._data = self.path.read_bytes()
            except (OSError, ValueError) as error:
                reason = getattr(error, "strerror", error)
                raise CompileError(f"cannot read {self.path}: {reason}") from None
        return self._data

    def digest(self) -> bytes:
        """Hashes what `read` has returned, or else what it would return now."""
        if self._data is None and (digest := hash_file(self.path)):
            return digest
        return hashlib.sha256(self.read()).digest()


def _serialize(model: ModelProto) -> bytes:
    try:
        return model.SerializeToString()
    except Exception as error:
        raise CompileError(
            f"cannot serialise the model ({error}); above 2 GB, save it with external data "
            "and pass its path"
        ) from None
