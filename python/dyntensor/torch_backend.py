"""The back end of `torch.compile(model, backend="dyntensor")`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from dyntensor.torch_example import Example, Function
from dyntensor.torch_export import MAX_VARIANTS, TorchFunction


def _get_freedom(traced: object) -> object:
    """Leaves free whatever Dynamo has, as far as the graph allows."""
    free = torch.export.Dim.AUTO
    if isinstance(traced, torch.Tensor):
        sizes = enumerate(traced.shape)
        return {axis: free for axis, size in sizes if isinstance(size, torch.SymInt)}
    return free if isinstance(traced, torch.SymInt) else None


def _read_sizes_from_tensors(module: torch.fx.GraphModule) -> list[object]:
    """Dynamo passes each size beside its tensor, which would hide that the two are equal.

    Returns the freedom of each input.
    """
    graph = module.graph
    inputs = {node: node.meta["example_value"] for node in graph.find_nodes(op="placeholder")}
    sources = {
        str(size): (node, axis)
        for node, traced in inputs.items()
        if isinstance(traced, torch.Tensor)
        for axis, size in enumerate(traced.shape)
    }
    with graph.inserting_after(list(inputs)[-1] if inputs else None):
        for node, traced in inputs.items():
            if isinstance(traced, torch.SymInt) and str(traced) in sources:
                node.replace_all_uses_with(graph.call_method("size", sources[str(traced)]))
    return [_get_freedom(traced) for traced in inputs.values()]


def _unbox_floats(module: torch.fx.GraphModule) -> list[int]:
    """Dynamo passes a float, such as a layer's `eps`, as a tensor, which could not be traced.

    Returns the positions of the inputs that now take the float itself.
    """
    positions = []
    for position, node in enumerate(module.graph.find_nodes(op="placeholder")):
        is_boxed = getattr(node.meta["example_value"], "dtype", None) == torch.float64
        if is_boxed and node.users and all(user.target == "item" for user in node.users):
            for user in list(node.users):
                user.replace_all_uses_with(node)
                module.graph.erase_node(user)
            positions.append(position)
    return positions


def compile_graph(
    module: torch.fx.GraphModule,
    example_inputs: Sequence[object],
    *,
    options: Mapping[str, Any] | None = None,
) -> Function:
    """Compiles a graph that Dynamo has captured. `options` are those of `dyntensor.compile`."""
    floats = _unbox_floats(module)
    freedoms = _read_sizes_from_tensors(module)
    module.recompile()
    for position in floats:
        freedoms[position] = None
    compiled: dict[tuple[float, ...], TorchFunction] = {}

    # torch.export cannot run inside Dynamo's own tracing, so the first call compiles.
    def run(*boxed: Any) -> object:  # noqa: ANN401 - tensors and numbers.
        inputs = tuple(v.item() if position in floats else v for position, v in enumerate(boxed))
        key = tuple(inputs[position] for position in floats)
        if (function := compiled.get(key)) is None:
            if len(compiled) >= MAX_VARIANTS:
                compiled.clear()
            function = TorchFunction(module, Example(inputs, {}, freedoms), options or {})
            compiled[key] = function
        return function(*inputs)

    return run
