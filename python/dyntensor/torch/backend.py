"""The back end of `torch.compile(model, backend="dyntensor")`."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule

from dyntensor import compiler
from dyntensor.errors import CompileError
from dyntensor.torch.example import Function
from dyntensor.torch.graphs import CompiledGraph, get_example
from dyntensor.torch.partition import partition


class FallbackWarning(UserWarning):
    """PyTorch runs a part of the module."""


def _read_sizes_from_tensors(module: GraphModule) -> None:
    """Dynamo passes each size beside its tensor, which would hide that the two are equal."""
    graph = module.graph
    inputs = {node: get_example(node) for node in graph.find_nodes(op="placeholder")}
    sources = {
        str(size): (node, axis)
        for node, traced in inputs.items()
        if isinstance(traced, torch.Tensor)
        for axis, size in enumerate(traced.shape)
    }
    with graph.inserting_after(list(inputs)[-1] if inputs else None):
        for node, traced in inputs.items():
            if isinstance(traced, torch.SymInt) and str(traced) in sources:
                size = graph.call_method("size", sources[str(traced)])
                size.meta["example_value"] = traced
                node.replace_all_uses_with(size)


def _unbox_floats(module: GraphModule) -> list[int]:
    """Dynamo passes a float, such as a layer's `eps`, as a tensor, which could not be traced.

    Returns the positions of the inputs that now take the float itself.
    """
    positions = []
    for position, node in enumerate(module.graph.find_nodes(op="placeholder")):
        is_boxed = getattr(get_example(node), "dtype", None) == torch.float64
        if is_boxed and node.users and all(user.target == "item" for user in node.users):
            for user in list(node.users):
                user.replace_all_uses_with(node)
                module.graph.erase_node(user)
            node.meta["example_value"] = 0.0
            positions.append(position)
    return positions


class _Runner:
    """torch.export cannot run inside Dynamo's own tracing, so the first call compiles."""

    def __init__(self, module: GraphModule, options: Mapping[str, Any]) -> None:
        self._floats = _unbox_floats(module)
        _read_sizes_from_tensors(module)
        module.recompile()
        self._module, self._options, self._has_warned = module, options, False
        self._run: Function = CompiledGraph(module, options, self._warn)
        self._is_whole = True

    def __call__(self, *boxed: Any) -> object:  # noqa: ANN401 - tensors and numbers.
        inputs = list(boxed)
        for position in self._floats:
            inputs[position] = inputs[position].item()
        try:
            return self._run(*inputs)
        except CompileError as error:
            if not self._is_whole:
                raise
            reason = str(error).splitlines()[0]

        def compile_part(part: GraphModule) -> Function:
            return CompiledGraph(part, self._options, self._warn, may_refuse=False)

        results, parts, ops = partition(self._module, inputs, compile_part)
        self._run, self._is_whole = parts or self._module, False
        self._warn(", ".join(ops) if ops else f"a whole graph, because {reason}")
        return results

    def _warn(self, what: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(f"DynTensor leaves to PyTorch {what}", FallbackWarning, stacklevel=2)


def compile_graph(
    module: GraphModule,
    example_inputs: Sequence[object],
    *,
    options: Mapping[str, Any] | None = None,
    **keywords: object,
) -> Function:
    """Compiles a graph that Dynamo has captured.

    `options` are those of `dyntensor.compile`. The other keywords of `torch.compile`, such as
    `mode`, choose between ways that DynTensor does not have.
    """
    known = list(inspect.signature(compiler.compile).parameters)[1:]
    if unknown := [name for name in options or () if name not in known]:
        raise TypeError(f"the options of the back end are {known}, and not {unknown}")
    return _Runner(module, options or {}).__call__
