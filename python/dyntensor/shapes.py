"""Asks a model's shape function for the shapes of its outputs."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dyntensor.errors import RunError
from dyntensor.values import ValueInfo

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from dyntensor import _runtime


@dataclass(frozen=True)
class AtMost:
    """A size that depends on data, and cannot be above `limit`."""

    limit: int


Size: TypeAlias = int | AtMost | None
Shape: TypeAlias = tuple[Size, ...] | None


@dataclass(frozen=True)
class ListShape:
    """The length of a list, and the shape of each of its items."""

    length: Size
    item: Shape


def _read_shape(info: ValueInfo, given: object) -> NDArray[np.int64]:
    sizes = given if isinstance(given, tuple) else getattr(given, "shape", None)
    try:
        if sizes is None:
            sizes = np.shape(info.convert(given))  # type: ignore[arg-type]
        shape = np.array([operator.index(size) for size in sizes], np.int64)
    except (OverflowError, TypeError):
        raise RunError(f"the shape of '{info.name}' must be whole numbers, not {sizes}") from None
    if info.shape is not None and len(shape) != len(info.shape):
        raise RunError(f"input '{info.name}' must have {len(info.shape)} axes, not {len(shape)}")
    if ((shape < 0) | (shape >= 2**31)).any():
        raise RunError(f"the sizes of '{info.name}' must be from 0 to {2**31 - 1}, not {sizes}")
    return shape


def prepare_arguments(
    specs: Sequence[_runtime.ValueSpec], inputs: Sequence[ValueInfo], given: Mapping[str, object]
) -> dict[str, object]:
    """Returns the arguments of the shape function, whose signature is `specs`."""
    infos = {info.name: info for info in inputs}
    arguments: dict[str, object] = {}
    for spec in specs:
        info = infos.get(spec.name)
        if info is None:
            raise RunError("the shapes of this model depend on whether an optional is present")
        value = given.get(info.name)
        if value is None and spec.is_shape_only and None not in (info.shape or ()):
            value = info.shape
        if value is None and not spec.is_optional:
            raise RunError(f"input '{info.name}' is missing")
        if spec.is_shape_only:
            arguments[info.name] = _read_shape(info, value)
        elif isinstance(value, tuple) and not info.is_list:
            raise RunError(f"the shapes depend on the values of '{info.name}', so pass an array")
        else:
            arguments[info.name] = info.convert(value)
    return arguments


def read_result(info: ValueInfo, bounds: NDArray[Any]) -> Shape | ListShape:
    """Takes a row of the least and the greatest size for each axis."""
    sizes: list[Size] = [
        least if least == most else None if most < 0 else AtMost(most)
        for least, most in bounds.tolist()
    ]
    length = sizes.pop(0) if sizes and (info.is_list or info.is_optional) else None
    shape = tuple(sizes) if sizes or info.shape == () else None
    return ListShape(length, shape) if info.is_list else shape
