"""Measures how two results differ."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dyntensor.cli.data import Inputs, describe_value
from dyntensor.values import is_float

Run: TypeAlias = Callable[[Inputs], dict[str, Any]]


class Tolerance(NamedTuple):
    """With `is_scaled`, `relative` is a share of a tensor's largest element, not of each."""

    relative: float
    absolute: float
    is_scaled: bool = False


@dataclass(frozen=True)
class Difference:
    """`problem` is empty if the values agree; `largest_error` is None if their forms differ."""

    largest_error: float | None
    problem: str = ""


def compare(got: object, want: object, tolerance: Tolerance) -> Difference:
    """Shapes, element types, integers, NaNs and infinities must be equal, and floats close."""
    if describe_value(got) != describe_value(want):
        return Difference(None, f"is {describe_value(got)}, not {describe_value(want)}")
    if isinstance(got, list) and isinstance(want, list):
        items = [compare(a, b, tolerance) for a, b in zip(got, want, strict=True)]
        problems = [f"item {n}: {item.problem}" for n, item in enumerate(items) if item.problem]
        largest = max((item.largest_error or 0.0 for item in items), default=0.0)
        return Difference(largest, next(iter(problems), ""))
    if not isinstance(got, np.ndarray) or not isinstance(want, np.ndarray):
        return Difference(0.0)

    a, b = got.astype(np.float64).ravel(), want.astype(np.float64).ravel()
    with np.errstate(invalid="ignore", over="ignore"):
        errors = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0.0, np.abs(a - b))
    errors[np.isnan(errors)] = np.inf
    if is_float(want.dtype):
        scale = np.where(np.isfinite(b), np.abs(b), 0.0)
        scale = scale.max(initial=0.0) if tolerance.is_scaled else scale
        is_wrong = errors > tolerance.absolute + tolerance.relative * scale
    else:
        is_wrong = got.ravel() != want.ravel()
    largest = float(errors.max(initial=0.0))
    if not is_wrong.any():
        return Difference(largest)
    worst = np.unravel_index(np.argmax(np.where(is_wrong, errors, -1.0)), want.shape)
    return Difference(
        largest,
        f"{np.count_nonzero(is_wrong)} of {want.size} differ; at {[int(i) for i in worst]} "
        f"it is {got[worst]!s}, not {want[worst]!s}",
    )


def compare_outputs(
    got: Mapping[str, Any], want: Mapping[str, Any], tolerance: Tolerance
) -> dict[str, Difference]:
    return {name: compare(got[name], value, tolerance) for name, value in want.items()}
