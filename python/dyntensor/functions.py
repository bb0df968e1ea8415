"""Calls the Python functions that stand for a program's external functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dyntensor.errors import RunError
from dyntensor.values import get_dtype

if TYPE_CHECKING:
    from numpy.typing import NDArray

SlotFields = tuple[int, str, list[int]]


class Passing(IntEnum):
    """As in the runtime's ABI."""

    SCALAR = 0
    TENSOR = 1
    BUFFER = 2


class Slot(NamedTuple):
    """An argument or a result. A size of -1 is for the function to choose."""

    passing: int
    dtype: str
    shape: list[int]

    def unpack(self, elements: bytearray) -> object:
        array = np.frombuffer(elements, get_dtype(self.dtype)).reshape(self.shape)
        if self.passing == Passing.SCALAR:
            return array.item()
        array.flags.writeable = self.passing == Passing.BUFFER
        return array

    def convert(self, value: object) -> NDArray[Any]:
        """Floats may be rounded, but no other value may change."""
        dtype = get_dtype(self.dtype)
        array = np.asarray(value)
        is_float = "float" in self.dtype
        is_number = array.dtype.kind in "biu" or (is_float and "float" in array.dtype.name)
        if not is_number and array.size > 0:
            found = type(value).__name__ if array.dtype.kind in "OU" else array.dtype
            raise TypeError(f"must have element type {dtype}, but has {found}")
        if array.ndim != len(self.shape) or any(
            declared not in (-1, size)
            for declared, size in zip(self.shape, array.shape, strict=True)
        ):
            sizes = ", ".join("?" if size < 0 else str(size) for size in self.shape)
            raise ValueError(f"must have shape [{sizes}], but has {list(array.shape)}")
        converted = array.astype(dtype, copy=False)
        if not is_float and not np.array_equal(converted, array):
            raise ValueError(f"does not fit in {dtype}")
        return converted


class Dispatcher:
    """The functions of one model, in the form in which its runtime calls them."""

    def __init__(self, functions: Mapping[str, Callable[..., object]]) -> None:
        if not isinstance(functions, Mapping):
            raise TypeError(f"functions must be a dict, not a {type(functions).__name__}")
        for name, function in functions.items():
            if not isinstance(name, str) or not callable(function):
                raise TypeError(f"functions must map names to callables, but has {name!r}")
        self._functions = dict(functions)

    @property
    def names(self) -> list[str]:
        return sorted(self._functions)

    def __call__(
        self,
        symbol: bytes,
        arguments: Sequence[SlotFields],
        elements: Sequence[bytearray],
        results: Sequence[SlotFields],
    ) -> list[tuple[tuple[int, ...], bytes]]:
        """Returns the shape and the elements of each result."""
        name = symbol.decode()
        if name not in self._functions:
            raise RunError(f"the model calls '{name}', which is missing from `functions`")
        values = [Slot(*slot).unpack(data) for slot, data in zip(arguments, elements, strict=True)]
        try:
            returned = self._functions[name](*values)
        except Exception as error:
            raise RunError(f"'{name}' raised {type(error).__name__}: {error}") from error

        if len(results) <= 1:
            returned = [returned] * len(results)
        if not isinstance(returned, tuple | list) or len(returned) != len(results):
            raise RunError(f"'{name}' must return a tuple of {len(results)} values")
        arrays = []
        for index, (slot, value) in enumerate(zip(results, returned, strict=True)):
            try:
                arrays.append(Slot(*slot).convert(value))
            except (TypeError, ValueError) as error:
                raise RunError(f"result {index} of '{name}' {error}") from None
        return [(array.shape, array.tobytes()) for array in arrays]
