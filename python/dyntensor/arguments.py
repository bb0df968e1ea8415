"""Checks the arguments of a call of a model or a stream, and readies them for the runtime."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dyntensor.errors import RunError
from dyntensor.values import ValueInfo, is_float, to_array

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Inputs:
    """What a call takes, and the inputs that `compile` or a stream has taken over."""

    given: dict[str, ValueInfo]
    bound: dict[str, tuple[ValueInfo, bytes]]
    carried: frozenset[str] = frozenset()

    def get_constant(self, name: str) -> NDArray[Any]:
        info, data = self.bound[name]
        return np.frombuffer(data, info.dtype).reshape([n or 0 for n in info.shape or ()])

    def prepare(
        self, inputs: Mapping[str, Any], destinations: Destinations | None = None
    ) -> dict[str, object]:
        self.check(inputs, [name for name, info in self.given.items() if not info.is_optional])
        prepared = {name: info.convert(inputs.get(name)) for name, info in self.given.items()}
        if destinations:
            destinations.check_apart(inputs)
        return dict(prepared)

    def check(self, inputs: object, required: list[str]) -> None:
        """Checks the names, and that an input that was bound to a constant still has that value."""
        if not isinstance(inputs, Mapping):
            raise self._refuse([f"the inputs must be a dict, not a {type(inputs).__name__}"])
        problems = [
            f"input {name!r} is carried" if name in self.carried else f"there is no input {name!r}"
            for name in inputs
            if name not in self.given and name not in self.bound
        ]
        problems += [f"input {name!r} is missing" for name in required if name not in inputs]
        if problems:
            raise self._refuse(problems)
        for name in self.bound.keys() & inputs.keys():
            info, bound = self.bound[name][0], self.get_constant(name)
            given = np.asarray(info.convert(inputs[name]))
            if not np.array_equal(given, bound, equal_nan=is_float(info.dtype)):
                raise RunError(f"input '{name}' was bound to {bound} by `compile`, but is {given}")

    def _refuse(self, problems: list[str]) -> RunError:
        taker = "stream" if self.carried else "model"
        return RunError(f"{'; '.join(problems)} (the {taker} takes {list(self.given)})")


class Destinations:
    """For each output in `out`, by its position: an array to write to, and the caller's object."""

    def __init__(self, outputs: list[ValueInfo], out: Mapping[str, Any]) -> None:
        if not isinstance(out, Mapping):
            raise RunError(f"`out` must be a dict, not a {type(out).__name__}")
        self._outputs = outputs
        positions = {info.name: position for position, info in enumerate(outputs)}
        self.arrays: dict[int, tuple[NDArray[Any], object]] = {}
        for name, value in out.items():
            if name not in positions:
                raise RunError(f"there is no output {name!r} (the model gives {list(positions)})")
            position = positions[name]
            self.arrays[position] = _view_destination(outputs[position], value), value

    def check_apart(self, inputs: Mapping[str, Any]) -> None:
        """The runtime tests what it is given, which may be a copy of an input."""
        for name, value in inputs.items():
            for item in value if isinstance(value, list | tuple) else [value]:
                if not isinstance(item, np.ndarray) and not hasattr(item, "__dlpack__"):
                    continue
                for position, (array, _) in self.arrays.items():
                    if np.shares_memory(array, to_array(item)):
                        raise _refuse(self._outputs[position], f"overlaps input '{name}'")


def _refuse(output: ValueInfo, problem: str) -> RunError:
    return RunError(f"the array for output '{output.name}' {problem}")


def _view_destination(output: ValueInfo, value: object) -> NDArray[Any]:
    """Never copies, since the caller would not see what is written to a copy."""
    if output.is_list:
        raise RunError(f"output '{output.name}' is a list, which cannot be written into an array")
    try:
        if isinstance(value, np.ndarray):
            array = np.asarray(value)
        elif hasattr(value, "__dlpack__"):
            array = np.from_dlpack(value)  # type: ignore[arg-type,unused-ignore]
        else:
            array = np.asarray(memoryview(value))  # type: ignore[arg-type]
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise _refuse(output, f"is not an array: {error}") from None
    if array.dtype != output.dtype:
        raise _refuse(output, f"must have element type {output.dtype}, but has {array.dtype}")
    flags = array.flags
    if not flags.writeable:
        raise _refuse(output, "is read-only")
    if not (flags.c_contiguous and flags.aligned):
        raise _refuse(output, "must be contiguous in row-major order, and aligned")
    return array


def check_timeout(timeout: float) -> float:
    if not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout}")
    return float(timeout)


def make_poll(should_stop: Callable[[], bool]) -> Callable[[], None]:
    def poll() -> None:
        if should_stop():
            raise RunError("the call was stopped")

    return poll
