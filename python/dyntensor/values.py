"""Describes a model's inputs and outputs, and converts their values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dyntensor.errors import RunError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from dyntensor import _runtime


def _get_dtype(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    import ml_dtypes  # noqa: PLC0415 - few models need it, and it is slow to load.

    return np.dtype(ml_dtypes.bfloat16)


@dataclass(frozen=True)
class ValueInfo:
    """One input or output: a tensor, or with `is_list` a list of tensors.

    A size of None is known only at run time; a shape of None means that the rank is too.
    """

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] | None
    is_list: bool


class Port:
    """Converts between the user's values and the runtime's lists of dense arrays."""

    def __init__(self, spec: _runtime.ValueSpec) -> None:
        shape = None if spec.shape is None else tuple(n if n >= 0 else None for n in spec.shape)
        self.info = ValueInfo(spec.name, _get_dtype(spec.dtype), shape, spec.is_list)
        self._travels_as_bits = spec.dtype == "bfloat16"

    def to_runtime(self, value: object) -> list[NDArray[Any]]:
        if not self.info.is_list:
            return [self._to_dense(value)]
        if not isinstance(value, list | tuple):
            raise RunError(
                f"input '{self.info.name}' must be a list of arrays, "
                f"but is a {type(value).__name__}"
            )
        return [self._to_dense(item) for item in value]

    def from_runtime(self, arrays: list[NDArray[Any]]) -> NDArray[Any] | list[NDArray[Any]]:
        if self._travels_as_bits:
            arrays = [array.view(self.info.dtype) for array in arrays]
        return arrays if self.info.is_list else arrays[0]

    def _to_dense(self, value: object) -> NDArray[Any]:
        name, dtype = self.info.name, self.info.dtype
        try:
            array = np.asarray(value)
        except (TypeError, ValueError) as error:
            raise RunError(f"input '{name}' is not an array: {error}") from None
        if array.dtype != dtype and array.dtype.newbyteorder() != dtype:
            raise RunError(f"input '{name}' must have element type {dtype}, but has {array.dtype}")
        flags = array.flags
        if not (flags.c_contiguous and flags.aligned and array.dtype == dtype):
            array = np.array(array, dtype, order="C")
        return array.view(np.uint16) if self._travels_as_bits else array
