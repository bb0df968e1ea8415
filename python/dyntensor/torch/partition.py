"""Cuts a graph of Dynamo's around the ops that only PyTorch can run."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch.fx import GraphModule, Interpreter, Node
from torch.fx.passes.split_module import split_module
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from dyntensor.torch.decomposition import get_decompositions, is_imported
from dyntensor.torch.example import Function
from dyntensor.torch.graphs import get_example
from dyntensor.torch.tensors import is_dense_on_cpu


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    """Notes the ATen ops that cannot be compiled."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self.lacking: list[str] = []

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # noqa: ANN401
        result = op(*args, **kwargs or {})
        values = pytree.tree_leaves((args, kwargs, result))
        is_plain = all(
            is_dense_on_cpu(v) and not v.is_complex() for v in values if torch.is_tensor(v)
        )
        is_random = torch.Tag.nondeterministic_seeded in getattr(op, "tags", ())
        is_drawn = is_random and "attention" not in str(op)
        if not is_plain or is_drawn or not _can_compile(op, args, kwargs or {}):
            self.lacking.append(str(op))
        return result


def _can_compile(op: Any, args: Any, kwargs: Any) -> bool:  # noqa: ANN401 - any op and operands.
    """A decomposition may lead to an op that is lacking, which only running it shows."""
    if is_imported(op):
        return True
    if not isinstance(op, torch._ops.OpOverload):
        return False
    if op._schema.is_mutable:
        # An op in place becomes its twin, which has no underscore.
        twins = getattr(torch.ops.aten, op.overloadpacket.__name__.removesuffix("_"), None)
        if is_imported(getattr(twins, op._overloadname, op)):
            return True
        args, kwargs = pytree.tree_map_only(torch.Tensor, torch.clone, (args, kwargs))
    with _Recorder() as recorder, suppress(Exception):
        result = get_decompositions().get(op, op.decompose)(*args, **kwargs)
        return result is not NotImplemented and not recorder.lacking
    return False


class _Prober(Interpreter):  # type: ignore[misc]
    def __init__(self, module: GraphModule) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.lacking: dict[Node, list[str]] = {}

    def run_node(self, node: Node) -> Any:  # noqa: ANN401 - any value.
        if isinstance(node.target, torch._ops.HigherOrderOperator):
            return super().run_node(node)
        with _Recorder() as recorder:
            result = super().run_node(node)
        if recorder.lacking:
            self.lacking[node] = recorder.lacking
        return result


def partition(
    module: GraphModule, inputs: Sequence[object], compile_part: Callable[[GraphModule], Function]
) -> tuple[object, Function | None, list[str]]:
    """Runs the graph in PyTorch.

    Returns its results, a function that does the same in parts, and the ops that PyTorch keeps.
    """
    prober = _Prober(module)
    results = prober.run(*inputs)
    if not prober.lacking:
        return results, None, []
    # Odd parts are PyTorch's. A part that only takes a tuple apart stays with it.
    parts, part = {}, 0
    for node in module.graph.nodes:
        is_item = node.target is operator.getitem and _is_tuple(node.args[0])
        if not is_item and node.op not in ("placeholder", "get_attr"):
            part += (node in prober.lacking) != (part % 2)
        parts[node] = part
    whole = split_module(module, module, parts.__getitem__, keep_original_order=True)
    for node in whole.graph.find_nodes(op="call_module"):
        if int(str(node.target).rpartition("_")[2]) % 2 == 0:
            compiled = compile_part(whole.get_submodule(str(node.target)))
            delattr(whole, str(node.target))
            setattr(whole, str(node.target), compiled)
    ops = sorted({op for names in prober.lacking.values() for op in names})
    return results, whole, ops


def _is_tuple(operand: object) -> bool:
    return isinstance(operand, Node) and isinstance(get_example(operand), tuple | list)
