"""Compiles a PyTorch module into another."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import torch

from dyntensor.errors import CompileError, RunError
from dyntensor.model import Model
from dyntensor.torch import trees
from dyntensor.torch.dynamic_shapes import find_freedoms
from dyntensor.torch.example import (
    STATE,
    Call,
    Example,
    Freedoms,
    Function,
    Names,
    get_parameter_names,
    is_scripted,
)
from dyntensor.torch.export import (
    Options,
    TracingError,
    compile_eager,
    compile_scripted,
    inference,
    rehearse,
)
from dyntensor.torch.signature import Signature
from dyntensor.torch.state import Snapshot
from dyntensor.torch.variant import Variant

#: The most times that one module is compiled because its code branches on sizes.
MAX_VARIANTS = 16


class _Compiler:
    """Holds what it takes to compile a module again, for a call that goes another way."""

    def __init__(self, module: Function, example: Example, options: Options) -> None:
        self._snapshot = Snapshot(module)
        self._example, self._options = example, options
        self._state_shapes: dict[trees.Path, torch.Size] = {}
        self._keeps_loops = False
        self.lock = threading.Lock()

    def compile_first(self) -> tuple[Variant, Example]:
        example = self._example = self._rehearse(self._example)
        try:
            return self._compile(example), example
        except CompileError as error:
            if example.call[STATE]:
                raise
            try:
                with self._snapshot.install():
                    return compile_scripted(self._snapshot.module, example, self._options), example
            except CompileError:
                raise error from error.__cause__

    def compile_next(self, call: Call) -> tuple[Variant, Example]:
        freedoms = {path: _relax(freedom) for path, freedom in self._example.freedoms.items()}
        freedoms = {path: freedom for path, freedom in freedoms.items() if path[0] != STATE}
        example = self._rehearse(Example(call, freedoms, self._example.names))
        return self._compile(example), example

    def _compile(self, example: Example) -> Variant:
        """The module's code is rewritten only if it cannot be traced as it is."""
        if not self._keeps_loops:
            with suppress(TracingError):
                return compile_eager(self._snapshot, example, self._options)
        self._keeps_loops = True
        return compile_eager(self._snapshot, example, self._options, keeps_loops=True)

    def _rehearse(self, example: Example) -> Example:
        """Also frees the sizes of the state that have been seen to change."""
        example = rehearse(self._snapshot, example)
        state, freedoms = trees.Tree(), dict(example.freedoms)
        state.add(example.call[STATE], (STATE,))
        for path, leaf in zip(state.paths, state.leaves, strict=True):
            if isinstance(leaf, torch.Tensor):
                first = self._state_shapes.setdefault(path, leaf.shape)
                axes = [a for a, size in enumerate(leaf.shape) if first[a : a + 1] != (size,)]
                freedoms[path] = dict.fromkeys(axes, torch.export.Dim.AUTO) | freedoms.get(path, {})
        return dataclasses.replace(example, freedoms=freedoms)


def _relax(freedom: object) -> object:
    """Lets tracing fix a size that has no range of its own, as it may for sizes of 0 and 1."""
    if isinstance(freedom, dict):
        return {axis: _relax(dim) for axis, dim in freedom.items()}
    is_open = isinstance(freedom, str) or freedom == torch.export.Dim.DYNAMIC
    return torch.export.Dim.AUTO if is_open else freedom


class CompiledModule(torch.nn.Module):  # type: ignore[misc]
    """Takes and returns what the module does. Made by `dyntensor.from_torch`.

    Attributes:
        model: The model that was compiled for the example, whose inputs and outputs are flat.
        state: What the module keeps between calls, by the name of its buffer or attribute.
    """

    def __init__(self, module: Function, example: Example, options: Options) -> None:
        super().__init__()
        self.training = False
        self._compiler: _Compiler | None = None
        with inference():
            if is_scripted(module):
                variant = compile_scripted(module, example, options)
            else:
                self._compiler = _Compiler(module, example, options)
                variant, example = self._compiler.compile_first()
        self.model: Model = variant.model
        self.state: dict[str, Any] = example.call[STATE]
        self._variants, self._names = [variant], example.names
        # What the user has declared, which tracing may have narrowed.
        self._signature = Signature.of(dataclasses.replace(example, call=(*example.call[:2], {})))
        if variant.plan.is_scripted:
            self._signature = variant.plan.signature
        if not self.state and variant.takes_all(self._signature):
            self._compiler = None

    def forward(self, *args: Any, **kwargs: Any) -> Any:  # noqa: ANN401 - as the module.
        call = (args, kwargs, self.state)
        for variant in self._variants:
            if accepted := variant.accept(call):
                return variant.run(*accepted)
        try:
            self._signature.take((args, kwargs, {}))
        except trees.MismatchError as error:
            raise RunError(f"'{self._names.spell(error.path)}' {error.problem}") from None
        self._add_variant(call)
        return self.forward(*args, **kwargs)

    def get_extra_state(self) -> dict[str, Any]:
        return self.state

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.state = trees.map_leaves(lambda v: v.clone() if torch.is_tensor(v) else v, state)

    def extra_repr(self) -> str:
        return repr(self.model)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the machine code, and needs neither the module nor the compiler."""
        return dict(super().__getstate__()) | {"_compiler": None}

    def _add_variant(self, call: Call) -> None:
        leaves = trees.Tree()
        leaves.add(call)
        shapes = [list(leaf.shape) for leaf in leaves.leaves if isinstance(leaf, torch.Tensor)]
        what = f"the shapes {shapes}" + (f" and the state {list(self.state)}" if self.state else "")
        if not self._compiler:
            raise RunError(
                f"{what} need another version of the module, which a copy cannot compile; "
                "make such a call before pickling"
            )
        with self._compiler.lock, inference():
            if any(variant.accept(call) for variant in self._variants):
                return
            if len(self._variants) == MAX_VARIANTS:
                raise RunError(
                    f"{what} fit none of the {MAX_VARIANTS} versions that have been compiled; "
                    "use torch.cond for branches on sizes, and tensors for state"
                )
            try:
                variant, example = self._compiler.compile_next(call)
            except CompileError as error:
                raise RunError(f"the module cannot take {what}: {error}") from error
            # If the call has shown further state, no earlier version takes it.
            self.state.update(example.call[STATE])
            if not variant.accept(call):
                raise RunError(f"{what} lie outside the ranges of dynamic_shapes")
            self._variants = [*self._variants, variant]


def _read_names(names: Sequence[str] | None, keyword: str) -> tuple[str, ...]:
    if isinstance(names, str) or not all(isinstance(name, str) and name for name in names or ()):
        raise TypeError(f"{keyword} must be a list of names, not {names!r}")
    return tuple(names or ())


def from_torch(
    module: Function,
    example_args: tuple[Any, ...] | list[Any] | torch.Tensor,
    example_kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: object = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    **options: Any,  # noqa: ANN401 - those of `compile`.
) -> CompiledModule:
    """Compiles a module or a function, eager or scripted, for inference.

    Args:
        module: Its weights are copied, and it is compiled as in evaluation mode.
        example_args: The positional arguments of one call, which is made on copies.
        example_kwargs: The keyword arguments of that call.
        dynamic_shapes: The sizes that may vary, as for `torch.export`; a name will do for a `Dim`.
        input_names: Names for the first inputs of the compiled model, which are flat.
        output_names: Likewise for its outputs.
        options: Passed on to `dyntensor.compile`.

    Raises:
        CompileError: The module cannot be exported, or uses an unsupported op.
        ValueError: `dynamic_shapes` or the names do not fit the arguments.
    """
    if not callable(module):
        raise TypeError(f"module must be a torch.nn.Module or a function, not {module!r}")
    inputs, outputs = (
        _read_names(input_names, "input_names"),
        _read_names(output_names, "output_names"),
    )
    if len({*inputs, *outputs}) != len(inputs) + len(outputs):
        raise ValueError(f"the names of inputs and outputs must differ, but are {inputs + outputs}")
    args = tuple(example_args) if isinstance(example_args, list | tuple) else (example_args,)
    kwargs = dict(example_kwargs or {})
    freedoms: Freedoms = find_freedoms(module, args, kwargs, dynamic_shapes)
    names = Names(get_parameter_names(module), inputs, outputs)
    return CompiledModule(module, Example((args, kwargs, {}), freedoms, names), options)
