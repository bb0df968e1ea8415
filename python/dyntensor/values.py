"""Describes a model's inputs and outputs, and converts what people pass for them."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dyntensor.errors import RunError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from dyntensor import _runtime


def get_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        # This teaches NumPy the name. Few models need it, and it is slow to load.
        importlib.import_module("ml_dtypes")
    return np.dtype(name)


def is_float(dtype: np.dtype[Any]) -> bool:
    return "float" in dtype.name


def to_array(value: object) -> NDArray[Any]:
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        # DLPack has no place for a negation that PyTorch has put off.
        value = value.resolve_neg() if hasattr(value, "resolve_neg") else value
        return np.from_dlpack(value)  # type: ignore[arg-type,unused-ignore]
    # NumPy takes bytes for a string, unlike any other buffer.
    return np.asarray(memoryview(value) if isinstance(value, bytes) else value)


@dataclass(frozen=True)
class ValueInfo:
    """One input or output: a tensor, or with `is_list` a list of tensors.

    A size of None is known only at run time; a shape of None means that the rank is too.
    `axis_names` has what the model's author calls each axis, or "", and is only a hint.
    """

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] | None
    is_list: bool = False
    is_optional: bool = False
    axis_names: tuple[str, ...] = ()

    @classmethod
    def from_spec(cls, spec: _runtime.ValueSpec) -> ValueInfo:
        shape = None if spec.shape is None else tuple(n if n >= 0 else None for n in spec.shape)
        names = tuple(spec.axis_names)
        if len(names) != len(shape or ()):
            names = ("",) * len(shape or ())
        return cls(spec.name, get_dtype(spec.dtype), shape, spec.is_list, spec.is_optional, names)

    def convert(self, value: object) -> NDArray[Any] | list[NDArray[Any]] | None:
        """Returns `value` as generated code reads it, with a copy only where that needs one."""
        if value is None and self.is_optional:
            return None
        try:
            if not self.is_list:
                return self._convert_tensor(value)
            if isinstance(value, list | tuple):
                return [self._convert_tensor(item) for item in value]
        except MemoryError as error:
            raise self._refuse(f"is too large to copy: {error}") from None
        raise self._refuse(f"must be a list of arrays, but is a {type(value).__name__}")

    def _refuse(self, problem: str) -> RunError:
        return RunError(f"input '{self.name}' {problem}")

    def _refuse_type(self, found: object) -> RunError:
        return self._refuse(f"must have element type {self.dtype}, but has {found}")

    def _convert_tensor(self, value: object) -> NDArray[Any]:
        if value is None:
            raise self._refuse("is None, but is not optional")
        try:
            array = to_array(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise self._refuse(f"is not an array: {error}") from None
        if isinstance(value, int | float | list | tuple) and not isinstance(value, np.generic):
            array = self._convert_literal(array)
        if self.dtype not in (array.dtype, array.dtype.newbyteorder()):
            is_data = array.dtype.kind not in "OSU"
            raise self._refuse_type(array.dtype if is_data else f"a {type(value).__name__}")
        if self.dtype == np.bool_:
            array = np.asarray(array.view(np.uint8) != 0)
        if array.flags.c_contiguous and array.flags.aligned and array.dtype == self.dtype:
            return array
        return np.array(array, self.dtype, order="C")

    def _convert_literal(self, array: NDArray[Any]) -> NDArray[Any]:
        """Python's numbers have no width, so they take the input's. Only floats are rounded."""
        kinds = "b" if self.dtype == np.bool_ else "iuf" if is_float(self.dtype) else "iu"
        if array.size > 0 and array.dtype.kind not in kinds:
            return array
        with np.errstate(over="ignore"):
            converted = array.astype(self.dtype)
        if not is_float(self.dtype) and not np.array_equal(converted, array):
            raise self._refuse(f"has a value that does not fit in {self.dtype}")
        return converted.reshape(1) if converted.ndim == 0 and self.shape == (1,) else converted
