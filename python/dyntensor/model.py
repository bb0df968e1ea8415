"""A compiled model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dyntensor.errors import RunError
from dyntensor.values import Port, ValueInfo

if TYPE_CHECKING:
    from dyntensor import _runtime


class Model:
    """Runs at any input size without compiling again. Made by `dyntensor.compile`."""

    def __init__(self, native: _runtime.Model) -> None:
        self._native = native
        self._inputs = {spec.name: Port(spec) for spec in native.inputs}
        self._outputs = [Port(spec) for spec in native.outputs]

    @property
    def inputs(self) -> list[ValueInfo]:
        return [port.info for port in self._inputs.values()]

    @property
    def outputs(self) -> list[ValueInfo]:
        return [port.info for port in self._outputs]

    @property
    def threads(self) -> int:
        return self._native.threads

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Takes and returns NumPy arrays by name; a sequence is a list of arrays.

        The inputs are never written to, and the outputs belong to the caller.

        Raises:
            RunError: A name, type or shape is wrong, or an op cannot take these values.
        """
        if not isinstance(inputs, Mapping) or inputs.keys() != self._inputs.keys():
            raise RunError(self._describe_wrong_names(inputs))
        arrays = [port.to_runtime(inputs[name]) for name, port in self._inputs.items()]
        results = zip(self._outputs, self._native.run(arrays), strict=True)
        return {port.info.name: port.from_runtime(result) for port, result in results}

    def _describe_wrong_names(self, inputs: object) -> str:
        if isinstance(inputs, Mapping):
            problems = [
                f"there is no input {name!r}" for name in inputs if name not in self._inputs
            ]
            problems += [
                f"input {name!r} is missing" for name in self._inputs if name not in inputs
            ]
        else:
            problems = [f"the inputs must be a dict, not a {type(inputs).__name__}"]
        return f"{'; '.join(problems)} (the model takes {list(self._inputs)})"
