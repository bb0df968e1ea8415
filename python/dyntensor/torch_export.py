"""Compiles a PyTorch module into a function on torch tensors."""

from __future__ import annotations

import contextlib
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch.utils import _pytree as pytree

from dyntensor import compiler
from dyntensor.errors import CompileError, RunError
from dyntensor.model import Model
from dyntensor.torch_eager import export_eager
from dyntensor.torch_example import (
    Example,
    Export,
    Function,
    Result,
    compile_script,
    find_freedoms,
    is_scripted,
    view_as_array,
)
from dyntensor.torch_script import export_script

#: The most times that one module is compiled because its code branches on sizes.
MAX_VARIANTS = 16


def _to_numpy(value: object) -> object:
    if isinstance(value, list):
        return [_to_numpy(item) for item in value]
    if type(value) is int:
        return np.array(value, np.int64)
    if not isinstance(value, torch.Tensor):
        raise RunError(f"a {type(value).__name__} stands where the example has a tensor or an int")
    if value.device.type != "cpu" or value.layout != torch.strided:
        raise RunError(f"a tensor must be dense and on the CPU, not {value.type()}")
    return view_as_array(value)


def _to_torch(value: np.ndarray[Any, Any] | list[Any]) -> torch.Tensor | list[Any]:
    if isinstance(value, list):
        return [_to_torch(item) for item in value]
    if value.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(value.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(value)


@contextlib.contextmanager
def _inference(module: Function) -> Iterator[None]:
    """Puts a module into evaluation mode for a while, and hides the exporters' chatter."""
    parts = list(module.modules()) if isinstance(module, torch.nn.Module) else []
    training = [part for part in parts if getattr(part, "training", False)]
    try:
        for part in training:
            part.training = False
        with torch.inference_mode(False), torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        for part in training:
            part.training = True


def _summarize(error: Exception) -> str:
    cause = error.__cause__ if isinstance(error.__cause__, Exception) else error
    return f"{type(cause).__name__}: {' '.join(str(cause).split())[:400]}"


def _export(module: Function, example: Example, path: Path) -> Export:
    """An eager module that cannot be traced, as with a loop over a dynamic size, is scripted."""
    problems = []
    with _inference(module):
        if not is_scripted(module):
            try:
                return export_eager(module, example, path)
            except Exception as error:
                problems.append(f"torch.export: {_summarize(error)}")
        try:
            script = module if is_scripted(module) else compile_script(module)
            return export_script(script, example, path)
        except Exception as error:
            problems.append(f"TorchScript: {_summarize(error)}")
            raise CompileError("\n  ".join(["cannot export the module", *problems])) from error


class _Variant:
    """One export of a module, compiled."""

    def __init__(self, module: Function, example: Example, options: Mapping[str, Any]) -> None:
        with tempfile.TemporaryDirectory(prefix="dyntensor-") as folder:
            path = Path(folder) / "module.onnx"
            self.export = _export(module, example, path)
            self.model = compiler.compile(path, **options)
        leaves, self._structure = self.export.flatten((example.args, example.kwargs))
        names = list(enumerate(self.export.input_names))
        used = {value.name for value in self.model.inputs}
        self._inputs = [(position, name) for position, name in names if name and name in used]
        self._constants = [(position, leaves[position]) for position, name in names if not name]
        self._results, self._returned = pytree.tree_flatten(self.export.returned)

    def flatten(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        try:
            leaves: list[Any] = self._structure.flatten_up_to((args, kwargs))
        except ValueError as error:
            raise RunError(f"the arguments differ in structure from the example: {error}") from None
        for position, constant in self._constants:
            if type(leaves[position]) is not type(constant) or leaves[position] != constant:
                raise RunError(
                    f"an argument is {leaves[position]!r}, but was compiled in as {constant!r}"
                )
        return leaves

    def run(self, leaves: list[Any]) -> object:
        outputs = self.model.run({name: _to_numpy(leaves[at]) for at, name in self._inputs})

        def get(result: object) -> object:
            if not isinstance(result, Result):
                return result
            output = outputs[result.name]
            return output.item() if result.is_number else _to_torch(output)

        for position, result in self.export.updates.items():
            leaves[position].detach().copy_(get(result))
        return self._returned.unflatten([get(result) for result in self._results])


class TorchFunction:
    """Takes and returns what the module does. Made by `dyntensor.from_torch`."""

    def __init__(self, module: Function, example: Example, options: Mapping[str, Any]) -> None:
        self._module, self._options = module, options
        self._freedoms = example.freedoms
        self._variants = [_Variant(module, example, options)]
        leaves, self._structure = pytree.tree_flatten((example.args, example.kwargs))
        self._shapes = [getattr(leaf, "shape", None) for leaf in leaves]
        self._lock = threading.Lock()

    @property
    def model(self) -> Model:
        """The model that was compiled for the example, whose inputs and outputs are flat."""
        return self._variants[0].model

    def __call__(self, *args: Any, **kwargs: Any) -> Any:  # noqa: ANN401 - as the module.
        leaves = self._variants[0].flatten(args, kwargs)
        variant = self._find_variant(leaves)
        if not variant:
            with self._lock:
                variant = self._find_variant(leaves) or self._add_variant(leaves)
        return variant.run(variant.flatten(args, kwargs) if len(self._variants) > 1 else leaves)

    def _find_variant(self, leaves: list[Any]) -> _Variant | None:
        return next((v for v in self._variants if v.export.guard(leaves)), None)

    def _add_variant(self, leaves: list[Any]) -> _Variant:
        """Exports again, for sizes that take another way through the module's code."""
        shapes = [tuple(leaf.shape) for leaf in leaves if isinstance(leaf, torch.Tensor)]
        if len(self._variants) == MAX_VARIANTS:
            raise RunError(
                f"the shapes {shapes} fit none of the {MAX_VARIANTS} versions that have been "
                "compiled; script the module, so that its branches and loops are kept"
            )
        for leaf, shape, free in zip(leaves, self._shapes, self._freedoms, strict=True):
            if shape and any(leaf.shape[a] != n for a, n in enumerate(shape) if a not in free):
                raise RunError(f"only the axes {list(free)} of {list(shape)} may vary: {shapes}")
        dims = torch.export.Dim
        freedoms = pytree.tree_map(lambda d: dims.AUTO if d == dims.DYNAMIC else d, self._freedoms)
        args, kwargs = self._structure.unflatten(leaves)
        try:
            variant = _Variant(self._module, Example(args, kwargs, freedoms), self._options)
        except CompileError as error:
            raise RunError(f"the module cannot take the shapes {shapes}: {error}") from error
        self._variants.append(variant)
        return variant


def from_torch(
    module: Function,
    example_args: tuple[Any, ...] | list[Any] | torch.Tensor,
    example_kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: object = None,
    **options: Any,  # noqa: ANN401 - those of `compile`.
) -> TorchFunction:
    """Compiles a module or a function, eager or scripted, for inference.

    Args:
        module: Its weights are copied, and it is compiled as in evaluation mode.
        example_args: The positional arguments of one call, which is made once.
        example_kwargs: The keyword arguments of that call.
        dynamic_shapes: The sizes that may vary, as for `torch.export`; a name will do for a `Dim`.
        options: Passed on to `dyntensor.compile`.

    Raises:
        CompileError: The module cannot be exported, or uses an unsupported op.
        ValueError: `dynamic_shapes` does not fit the arguments.
    """
    if not callable(module):
        raise TypeError(f"module must be a torch.nn.Module or a function, not {module!r}")
    args = tuple(example_args) if isinstance(example_args, list | tuple) else (example_args,)
    kwargs = dict(example_kwargs or {})
    freedoms = find_freedoms(module, args, kwargs, dynamic_shapes)
    return TorchFunction(module, Example(args, kwargs, freedoms), options)
