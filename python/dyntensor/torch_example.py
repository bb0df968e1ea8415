"""An example call of a PyTorch module, and what an exporter makes of it."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch.jit import _script
from torch.utils import _pytree as pytree

OPSET = 20

Function = Callable[..., Any]
Guard = Callable[[Sequence[Any]], bool]

# PyTorch 2.16 has dropped the public name, `torch.jit.script`.
compile_script: Function = _script.script


def view_as_array(tensor: torch.Tensor) -> np.ndarray[Any, Any]:
    is_bfloat16 = tensor.dtype == torch.bfloat16
    bits = tensor.detach().view(torch.int16) if is_bfloat16 else tensor
    array: np.ndarray[Any, Any] = bits.numpy(force=True)
    return array.view(ml_dtypes.bfloat16) if is_bfloat16 else array


def is_scripted(module: object) -> bool:
    return isinstance(module, torch.jit.ScriptModule | torch.jit.ScriptFunction)


@dataclass(frozen=True)
class Example:
    """Arguments, and for each of their leaves what may vary between calls.

    The freedom of a tensor maps axes to `torch.export.Dim`s. That of an int is a `Dim` or None.
    """

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    freedoms: list[Any]


@dataclass(frozen=True)
class Result:
    """Stands in a module's return value for an output of its ONNX model."""

    name: str
    is_number: bool = False


@dataclass(frozen=True)
class Export:
    """How to call the ONNX model that an exporter has written."""

    #: Takes `(args, kwargs)` apart.
    flatten: Callable[[Any], tuple[list[Any], pytree.TreeSpec]]
    #: For each leaf its input's name, or None if the example's value is part of the model.
    input_names: list[str | None]
    #: The module's return value, with a `Result` for everything that is computed.
    returned: Any
    #: The positions of the leaves that the module writes to, and their new values.
    updates: dict[int, Result]
    #: Says whether the model is right for these leaves.
    guard: Guard = lambda _: True


def get_entry(module: Function) -> Any:  # noqa: ANN401 - TorchScript's methods have no stubs.
    """A scripted `nn.LSTM` has no `forward` but overloads, of which the first takes a tensor."""
    return getattr(module, "forward", None) or getattr(module, "forward__0", module)


def get_parameter_names(module: Function) -> list[str]:
    function = get_entry(module)
    if hasattr(function, "schema"):
        names = [argument.name for argument in function.schema.arguments]
        return names[isinstance(module, torch.jit.ScriptModule) :]
    return list(inspect.signature(function).parameters)


def find_freedoms(
    module: Function, args: tuple[Any, ...], kwargs: dict[str, Any], dynamic_shapes: object
) -> list[Any]:
    """Reads `dynamic_shapes` in any of torch.export's forms, with names in the place of `Dim`s."""
    if hasattr(dynamic_shapes, "dynamic_shapes"):
        dynamic_shapes = dynamic_shapes.dynamic_shapes(module, args, kwargs)
    values = [*args, *kwargs.values()]
    if isinstance(dynamic_shapes, Mapping):
        names = [*get_parameter_names(module)[: len(args)], *kwargs]
        if len(names) != len(values) or not set(dynamic_shapes) <= set(names):
            raise ValueError(
                f"dynamic_shapes names {list(dynamic_shapes)}, but the arguments are {names}"
            )
        dynamic_shapes = [dynamic_shapes.get(name) for name in names]
    return list(_match(values, dynamic_shapes, "dynamic_shapes"))


def _match(value: object, spec: object, where: str) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield _match_axes(value, spec, where)
        return
    if pytree.tree_is_leaf(value):
        yield _as_dim(spec, where) if type(value) is int else None
        return
    children, _ = pytree.tree_flatten(value, is_leaf=lambda child: child is not value)
    if spec is None or (isinstance(spec, Mapping) and all(type(key) is int for key in spec)):
        specs = [spec] * len(children)  # The same axes for each tensor inside.
    elif isinstance(spec, Mapping) and isinstance(value, Mapping) and set(spec) <= set(value):
        specs = [spec.get(key) for key in value]
    elif isinstance(spec, list | tuple) and len(spec) == len(children):
        specs = list(spec)
    else:
        raise ValueError(f"{where} must describe {len(children)} values, but is {spec!r}")
    for index, (child, child_spec) in enumerate(zip(children, specs, strict=True)):
        yield from _match(child, child_spec, f"{where}[{index}]")


def _match_axes(tensor: torch.Tensor, spec: object, where: str) -> dict[int, Any]:
    rank = tensor.dim()
    if isinstance(spec, list | tuple) and len(spec) == rank:
        spec = dict(enumerate(spec))
    if spec is None:
        return {}
    if not isinstance(spec, Mapping) or not all(axis in range(-rank, rank) for axis in spec):
        raise ValueError(f"{where} must give axes of a tensor of rank {rank}, but is {spec!r}")
    dims = {axis % rank: _as_dim(dim, where) for axis, dim in spec.items()}
    return {axis: dim for axis, dim in dims.items() if dim is not None}


def _as_dim(dim: object, where: str) -> object:
    """Returns None for a size that is fixed."""
    if isinstance(dim, str):
        return torch.export.Dim.DYNAMIC
    if dim is None or isinstance(dim, int) or dim == torch.export.Dim.STATIC:
        return None
    if not isinstance(dim, torch.export.Dim | type(torch.export.Dim.AUTO)):
        raise ValueError(f"{where} must give a name or a torch.export.Dim, not {dim!r}")
    return dim


def run_example(module: Function, example: Example) -> tuple[Any, list[int]]:
    """Returns the module's result, and the positions of the leaves that it writes to."""
    leaves, structure = pytree.tree_flatten((example.args, example.kwargs))
    leaves = pytree.tree_map_only(torch.Tensor, torch.clone, leaves)
    state = {}
    if isinstance(module, torch.nn.Module):
        state = dict(module.named_buffers()) | dict(module.named_parameters())

    def get_version(value: object) -> int:
        return value._version if isinstance(value, torch.Tensor) and not value.is_inference() else 0

    before = [get_version(value) for value in [*leaves, *state.values()]]
    args, kwargs = pytree.tree_unflatten(leaves, structure)
    call = get_entry(module) if isinstance(module, torch.jit.ScriptModule) else module
    returned = call(*args, **kwargs)
    for (name, tensor), version in zip(state.items(), before[len(leaves) :], strict=True):
        is_replaced = tensor is not operator.attrgetter(name)(module)
        if get_version(tensor) != version or is_replaced:
            raise ValueError(f"the module changes its own state, '{name}'; pass that in and out")
    return returned, [i for i, leaf in enumerate(leaves) if get_version(leaf) != before[i]]
