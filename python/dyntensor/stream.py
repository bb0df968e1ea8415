"""Runs a model step by step, with outputs that become inputs of the next step."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dyntensor import _runtime
from dyntensor.arguments import Destinations, Inputs, check_timeout, make_poll
from dyntensor.errors import RunError

if TYPE_CHECKING:
    from dyntensor.functions import Dispatcher
    from dyntensor.values import ValueInfo


@dataclass(frozen=True)
class _Wiring:
    """What a stream shares with its forks."""

    inputs: Inputs
    outputs: list[ValueInfo]
    dispatcher: Dispatcher | None


class Stream:
    """Keeps the values that a model carries from one step to the next. Made by `Model.stream`.

    Many streams may run on one model at once. Threads that share a stream take turns.
    """

    def __init__(self, native: _runtime.Stream, wiring: _Wiring) -> None:
        self._native = native
        self._wiring = wiring

    def run(
        self,
        inputs: Mapping[str, Any],
        *,
        out: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> dict[str, Any]:
        """Runs one step, like `Model.run`, but neither takes nor returns what is carried.

        A step that fails or is interrupted leaves the state as it was.
        """
        wiring = self._wiring
        timeout = None if timeout is None else check_timeout(timeout)
        poll = should_stop and make_poll(should_stop)
        destinations = None if out is None else Destinations(wiring.outputs, out)
        arrays = None if destinations is None else destinations.arrays
        outputs = self._native.call(inputs, timeout, wiring.dispatcher, poll, arrays)
        if outputs is None:
            inputs = wiring.inputs.prepare(inputs, destinations)
            outputs = self._native.call(inputs, timeout, wiring.dispatcher, poll, arrays)
            assert outputs is not None
        return outputs

    @property
    def state(self) -> dict[str, Any]:
        """A copy of the carried values, by the names of their inputs. It can serve as `initial`."""
        return self._native.copy_state()

    def reset(self) -> None:
        """Goes back to the initial values."""
        self._native.reset()

    def fork(self) -> Stream:
        """Returns a stream that goes on from the same state, which they share until one writes."""
        return Stream(_runtime.Stream(self._native), self._wiring)

    def __copy__(self) -> Stream:
        return self.fork()

    def __repr__(self) -> str:
        inputs = self._wiring.inputs
        return f"<dyntensor.Stream of {list(inputs.given)}, carrying {len(inputs.carried)}>"


def open_stream(
    function: _runtime.Function,
    inputs: Inputs,
    outputs: list[ValueInfo],
    dispatcher: Dispatcher | None,
    carry: Mapping[str, str],
    initial: Mapping[str, Any],
) -> Stream:
    for role, mapping in ("carry", carry), ("initial", initial):
        if not isinstance(mapping, Mapping):
            raise RunError(f"`{role}` must be a dict, not a {type(mapping).__name__}")
    pairs = _find_carries(inputs, outputs, carry)
    function.check_carries(pairs)
    carried = {name: inputs.given[name] for name in carry.values()}
    problems = [f"{name!r} is no carried input" for name in initial if name not in carried]
    problems += [
        f"input {name!r}, which carries output {output!r}, has no value"
        for output, name in carry.items()
        if name not in initial and not carried[name].is_optional
    ]
    if problems:
        raise RunError(f"in `initial`, {'; '.join(problems)}")
    values: dict[str, object] = {n: info.convert(initial.get(n)) for n, info in carried.items()}
    given = {name: info for name, info in inputs.given.items() if name not in carried}
    wiring = _Wiring(Inputs(given, inputs.bound, frozenset(carried)), outputs, dispatcher)
    return Stream(_runtime.Stream(function, pairs, values), wiring)


def _find_carries(
    inputs: Inputs, outputs: list[ValueInfo], carry: Mapping[str, str]
) -> list[tuple[int, int]]:
    """Returns the positions of each output and its input."""
    sources = {info.name: position for position, info in enumerate(outputs)}
    targets = {name: position for position, name in enumerate(inputs.given)}
    for output, name in carry.items():
        if output not in sources:
            problem = f"there is no such output (the model gives {list(sources)})"
        elif not isinstance(name, str) or name not in targets.keys() | inputs.bound.keys():
            problem = f"there is no such input (the model takes {list(targets)})"
        elif name in inputs.bound:
            problem = "`compile` has bound that input to a constant"
        else:
            continue
        raise RunError(f"cannot carry output {output!r} to input {name!r}: {problem}")
    return [(sources[output], targets[name]) for output, name in carry.items()]
