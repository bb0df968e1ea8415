"""A compiled model."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from dyntensor import _runtime
from dyntensor.arguments import Destinations, Inputs, check_timeout, make_poll
from dyntensor.files import CHUNK_BYTES, replace_file
from dyntensor.functions import Dispatcher
from dyntensor.shapes import ListShape, Shape, prepare_arguments, read_result
from dyntensor.stream import Stream, open_stream
from dyntensor.values import ValueInfo

if TYPE_CHECKING:
    from numpy.typing import NDArray

Functions: TypeAlias = Mapping[str, Callable[..., object]]

_DECLARATIONS_KEY = "dyntensor.declarations"


class Limits(NamedTuple):
    """What one call may use; 0 stands for what the machine allows."""

    threads: int = 0
    memory: int = 0

    @classmethod
    def check(cls, threads: int | None, memory: int | None) -> Limits:
        if threads is not None and not 1 <= operator.index(threads) <= _runtime.MAX_THREADS:
            raise ValueError(
                f"threads must lie between 1 and {_runtime.MAX_THREADS}, not {threads}"
            )
        if memory is not None and not 1 <= operator.index(memory) <= sys.maxsize:
            raise ValueError(f"memory_limit must be a positive number of bytes, not {memory}")
        return cls(int(threads or 0), int(memory or 0))


class KernelRun(NamedTuple):
    """One run of a kernel. `bytes` is the size of its operands and results."""

    kernel: str
    nodes: tuple[str, ...]
    begin_ns: int
    end_ns: int
    flops: int
    bytes: int


class Model:
    """Runs at any input size without compiling again. Made by `compile` and `load`.

    Many threads may run one model at once. A model can be pickled, and survives `fork`.
    """

    def __init__(self, library: Path, limits: Limits, dispatcher: Dispatcher | None = None) -> None:
        self._limits = limits
        self._dispatcher = dispatcher
        self._native = _runtime.Model(os.fsencode(library), *limits)
        self._function = _runtime.Function(self._native, False)
        self._inputs = Inputs(
            {spec.name: ValueInfo.from_spec(spec) for spec in self._function.inputs},
            {s.name: (ValueInfo.from_spec(s), data) for s, data in self._native.bound_inputs},
        )
        self._outputs = [ValueInfo.from_spec(spec) for spec in self._function.outputs]

    @property
    def inputs(self) -> list[ValueInfo]:
        return list(self._inputs.given.values())

    @property
    def outputs(self) -> list[ValueInfo]:
        return list(self._outputs)

    @property
    def constants(self) -> dict[str, NDArray[Any]]:
        """The inputs that `compile` has bound to values."""
        return {name: self._inputs.get_constant(name) for name in self._inputs.bound}

    @property
    def metadata(self) -> dict[str, str]:
        """The `metadata_props` of an ONNX model."""
        return {k: text for k, text in self._native.metadata.items() if k != _DECLARATIONS_KEY}

    @property
    def declarations(self) -> dict[str, Any]:
        """What else an ONNX model says of itself: `producer_name`, `output_shapes` and so on."""
        import json  # noqa: PLC0415 - loading a model should not pay for it.

        return dict(json.loads(self._native.metadata.get(_DECLARATIONS_KEY, "{}")))

    @property
    def threads(self) -> int:
        return self._native.threads

    @property
    def memory_limit(self) -> int:
        return self._native.memory_limit

    def run(
        self,
        inputs: Mapping[str, Any],
        *,
        out: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> dict[str, Any]:
        """Takes and returns NumPy arrays by name; a sequence is a list, an absent optional None.

        The inputs are never written to, and the outputs belong to the caller. The GIL is
        released meanwhile, and Ctrl-C interrupts the call. So does `should_stop`, which is asked
        about ten times a second.

        `out` has the caller's arrays for some outputs, which are written to and returned. Each must
        have its output's type and shape, and overlap no input and no other such array.

        Raises:
            RunError: A name, type or shape is wrong, an op cannot take these values, or the
                call needs more than `timeout` seconds or more than the memory limit.
        """
        timeout = None if timeout is None else check_timeout(timeout)
        poll = should_stop and make_poll(should_stop)
        destinations = None if out is None else Destinations(self._outputs, out)
        arrays = None if destinations is None else destinations.arrays
        outputs = self._function.call(inputs, timeout, self._dispatcher, None, poll, arrays)
        if outputs is None:
            inputs = self._inputs.prepare(inputs, destinations)
            outputs = self._function.call(inputs, timeout, self._dispatcher, None, poll, arrays)
            assert outputs is not None
        return outputs

    def stream(self, carry: Mapping[str, str], initial: Mapping[str, Any] | None = None) -> Stream:
        """Returns a stream, in which each output in `carry` is that input of the next step.

        `initial` has the first value of each carried input, which is copied; an optional one may
        be left out. A value that the model grows by concatenation is appended to in place.

        Raises:
            RunError: A name is wrong, the ends of a carry cannot match, or an initial value is
                missing or does not fit.
        """
        initial = {} if initial is None else initial
        return open_stream(
            self._function, self._inputs, self._outputs, self._dispatcher, carry, initial
        )

    def output_shapes(self, inputs: Mapping[str, Any]) -> dict[str, Shape | ListShape]:
        """Returns the shapes that `run` would, without computing any tensor.

        A tuple stands for an input of that shape. An input whose values decide a shape must be
        given in full. A size that depends on data is an `AtMost`, or None if it has no bound.

        Raises:
            RunError: The model cannot take inputs of these shapes.
        """
        self._inputs.check(inputs, required=[])
        function = _runtime.Function(self._native, True)
        arguments = prepare_arguments(function.inputs, self.inputs, inputs)
        results = function.call(arguments, None, self._dispatcher, None)
        assert results is not None
        return {info.name: read_result(info, results[info.name]) for info in self._outputs}

    def profile(self, inputs: Mapping[str, Any]) -> list[KernelRun]:
        """Runs the model, and returns the kernels that ran if it was compiled with `profile`."""
        import json  # noqa: PLC0415 - loading a model should not pay for it.

        events: list[tuple[str, int, int, int, int]] = []
        self._function.call(self._inputs.prepare(inputs), None, self._dispatcher, events)
        labels = {label: json.loads(label) for label in {event[0] for event in events}}
        return [
            KernelRun(labels[event[0]][0], tuple(labels[event[0]][1:]), *event[1:])
            for event in events
        ]

    def release_memory(self) -> None:
        """Gives back the memory that earlier calls have left for later ones."""
        self._native.release_memory()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the library that `load` and the C API open. A failure leaves `path` as it was."""
        with replace_file(path) as file:
            offset = 0
            while chunk := self._native.read(offset, CHUNK_BYTES):
                offset += file.write(chunk)

    def __reduce__(self) -> tuple[Callable[..., Model], tuple[object, ...]]:
        return _unpickle, (self._native.read(0, sys.maxsize), self._limits, self._dispatcher)

    def __repr__(self) -> str:
        outputs = [info.name for info in self._outputs]
        return f"<dyntensor.Model {list(self._inputs.given)} -> {outputs}>"


def load(
    path: str | os.PathLike[str],
    *,
    threads: int | None = None,
    memory_limit: int | None = None,
    functions: Functions | None = None,
) -> Model:
    """Opens a library from `Model.save` or `dyntensor compile`, without loading the compiler.

    A library is native code, so open only those that you trust. The options are `compile`'s.

    Raises:
        LoadError: The file is no model, has another format version, or needs another CPU.
    """
    dispatcher = None if functions is None else Dispatcher(functions)
    return Model(Path(path), Limits.check(threads, memory_limit), dispatcher)


def _unpickle(image: bytes, limits: Limits, dispatcher: Dispatcher | None) -> Model:
    import tempfile  # noqa: PLC0415 - loading a model should not pay for it.

    with tempfile.NamedTemporaryFile(prefix="dyntensor-", suffix=".so") as file:
        file.write(image)
        file.flush()
        return Model(Path(file.name), limits, dispatcher)
