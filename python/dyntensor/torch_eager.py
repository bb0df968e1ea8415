"""Exports an eager module to ONNX, through torch.export."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.fx.experimental import _config as shape_config
from torch.utils import _pytree as pytree

from dyntensor.torch_example import OPSET, Example, Export, Function, Guard, Result, run_example

_NUMBER_TYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}


class _FlatModule(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Takes the leaves that vary, and returns a tensor per result and per changed leaf."""

    def __init__(self, module: Function, example: Example) -> None:
        super().__init__()
        self.module = module
        self.leaves, self.structure = pytree.tree_flatten((example.args, example.kwargs))
        self.varying = [i for i, freedom in enumerate(example.freedoms) if freedom is not None]
        self.returned, self.written = run_example(module, example)
        self.dtypes = [_NUMBER_TYPES.get(type(leaf)) for leaf in pytree.tree_leaves(self.returned)]

    def forward(self, inputs: list[Any]) -> list[torch.Tensor]:
        leaves = list(self.leaves)
        for position, value in zip(self.varying, inputs, strict=True):
            leaves[position] = value.clone() if position in self.written else value
        args, kwargs = pytree.tree_unflatten(leaves, self.structure)
        results = pytree.tree_leaves(self.module(*args, **kwargs))
        return [
            torch.scalar_tensor(result, dtype=dtype) if dtype else result
            for result, dtype in zip(results, self.dtypes, strict=True)
            if dtype or isinstance(result, torch.Tensor)
        ] + [leaves[position] for position in self.written]


def _make_guard(program: torch.export.ExportedProgram, varying: list[int]) -> Guard:
    """ONNX drops what tracing assumed of the sizes, such as the way that an `if` went."""
    placeholders = {node.name: node.meta.get("val") for node in program.graph.nodes}
    traced = [
        placeholders[spec.arg.name]
        for spec in program.graph_signature.input_specs
        if spec.kind == torch.export.graph_signature.InputKind.USER_INPUT
    ]

    def get_sizes(values: Sequence[Any]) -> list[Any]:
        return [n for v in values for n in (v.shape if isinstance(v, torch.Tensor) else [v])]

    sizes = get_sizes(traced)
    symbols = [size for size in sizes if isinstance(size, torch.SymInt)]
    if not symbols:
        return lambda _: True
    environment: Any = symbols[0].node.shape_env
    text = environment.produce_guards_expression(symbols, ignore_static=False)
    code = compile(text or "True", "<guards>", "eval")

    def guard(leaves: Sequence[Any]) -> bool:
        actual = get_sizes([leaves[position] for position in varying])
        if len(actual) != len(sizes) or not all(type(size) is int for size in actual):
            return True  # Running will say which argument is wrong.
        values = [
            n for n, size in zip(actual, sizes, strict=True) if isinstance(size, torch.SymInt)
        ]
        return bool(environment.evaluate_guards_expression(code, values))

    return guard


def export_eager(module: Function, example: Example, path: Path) -> Export:
    flat = _FlatModule(module, example)
    # Tracing would take one tensor in two places for one argument.
    inputs = pytree.tree_map_only(
        torch.Tensor,
        lambda tensor: tensor.detach().clone(memory_format=torch.contiguous_format),
        [flat.leaves[position] for position in flat.varying],
    )
    freedoms = [example.freedoms[position] for position in flat.varying]
    # Otherwise sizes of 0 and 1 are taken for special cases.
    with shape_config.patch(backed_size_oblivious=True):  # type: ignore[attr-defined, unused-ignore]
        program = torch.export.export(flat, (inputs,), dynamic_shapes=(freedoms,), strict=False)
        converted = torch.onnx.export(program, dynamo=True, opset_version=OPSET, verbose=False)
    assert converted is not None
    converted.save(path)

    graph = converted.model.graph
    names = dict(zip(flat.varying, (value.name for value in graph.inputs), strict=True))
    outputs = (str(value.name) for value in graph.outputs)
    returned = pytree.tree_map_only(
        (torch.Tensor, *_NUMBER_TYPES),
        lambda leaf: Result(next(outputs), is_number=not isinstance(leaf, torch.Tensor)),
        flat.returned,
    )
    return Export(
        pytree.tree_flatten,
        [names.get(position) for position in range(len(flat.leaves))],
        returned,
        {position: Result(name) for position, name in zip(flat.written, outputs, strict=True)},
        _make_guard(program, flat.varying),
    )
