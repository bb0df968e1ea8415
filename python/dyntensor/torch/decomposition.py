"""Brings a program down to the ops that the compiler imports, with PyTorch's decompositions."""

from __future__ import annotations

import functools
import operator
from typing import Any

import torch
from torch.export.graph_signature import OutputKind
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from dyntensor import _compiler
from dyntensor.errors import CompileError
from dyntensor.torch.assertions import ASSERTIONS
from dyntensor.torch.diagnostics import UNSUPPORTED_ADVICE, explain, find_line, refuse
from dyntensor.torch.draws import RANDOM_INPUT
from dyntensor.torch.program import get_graphs, keeping_sizes_dynamic
from dyntensor.torch.replay import get_traced_order
from dyntensor.torch.tensors import get_number_type

aten: Any = torch.ops.aten

_FLASH_ATTENTION = aten._scaled_dot_product_flash_attention_for_cpu.default

_get_imported_ops = functools.cache(_compiler.list_torch_ops)


def spell_op(op: Any) -> str:  # noqa: ANN401 - any target of a node.
    """Returns the compiler's name for an op, or for a function of Python's numbers."""
    if isinstance(op, torch._ops.OpOverload):
        return f"{op._schema.name}.{op._overloadname}"
    if isinstance(op, torch._ops.HigherOrderOperator):
        return f"higher_order::{op.name()}"
    is_on_numbers = op.__module__ in ("_operator", "builtins", "math", "torch")
    return f"python::{op.__name__.lstrip('_')}" if is_on_numbers else repr(op)


def is_imported(op: object) -> bool:
    if isinstance(op, torch._ops.OpOverload) and op._schema.is_mutable:
        return False
    name = spell_op(op)
    return not _get_imported_ops().isdisjoint((name, name.partition(".")[0]))


def _attend_with_log_sums(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: torch.Tensor | None = None,
    scale: float | None = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """PyTorch's own decomposition returns the weights in place of the second result."""
    attend = torch._decomp.decomposition_table[_FLASH_ATTENTION]
    result, _ = attend(query, key, value, dropout_p, is_causal, attn_mask=attn_mask, scale=scale)
    wide = torch.promote_types(query.dtype, torch.float32)
    keys = key.to(wide).repeat_interleave(query.shape[1] // key.shape[1], 1)
    scores = query.to(wide) @ keys.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    if attn_mask is not None:
        scores = scores + attn_mask
    if is_causal:
        scores = scores.masked_fill(torch.ones_like(scores).triu(1) > 0, -torch.inf)
    log_sums = scores.logsumexp(-1)
    return result, log_sums.masked_fill(log_sums == -torch.inf, 0)


@functools.cache
def get_decompositions() -> dict[Any, Any]:
    """Those that lead to Core ATen go before the others, which may lead to primitives."""
    table = torch._decomp.decomposition_table | dict(torch.export.default_decompositions().items())
    table[_FLASH_ATTENTION] = _attend_with_log_sums
    return {
        op: function
        for op, function in table.items()
        if isinstance(op, torch._ops.OpOverload) and not is_imported(op)
    }


def decompose(program: torch.export.ExportedProgram) -> torch.export.ExportedProgram:
    """Returns a copy that writes to no tensor, and has only ops that are imported."""
    try:
        with keeping_sizes_dynamic():
            core = program.run_decompositions(get_decompositions())
    except Exception as error:
        raise explain(error, "PyTorch cannot decompose the program:") from error
    for spec in core.graph_signature.output_specs:
        if spec.kind != OutputKind.USER_OUTPUT:
            raise CompileError(
                f"the program writes to '{spec.target}'; return the new value instead, or keep it "
                "in a buffer and compile the module with dyntensor.from_torch"
            )
    for graph in get_graphs(core):
        _drop_assertions_on_storage(graph)
        for node in list(graph.nodes):
            is_op = node.op == "call_function" and node.target not in (
                operator.getitem,
                RANDOM_INPUT,
            )
            if is_op and not is_imported(node.target):
                raise refuse(f"{node.target} is not supported", find_line(node), UNSUPPORTED_ADVICE)
            if node.target == aten.as_strided.default:
                _expose_storage(node)
    return core


def _drop_assertions_on_storage(graph: torch.fx.Graph) -> None:
    """Tracing asserts the range of each unknown, but a model has no offsets and strides."""
    for node in list(graph.nodes):
        if node.target in (aten.sym_storage_offset.default, aten.sym_stride.int):
            uses = {node}
            for later in graph.nodes:
                uses.update(later.users if later in uses else ())
            if all(use.target in ASSERTIONS or _is_number(use) for use in uses):
                for use in reversed([each for each in graph.nodes if each in uses]):
                    graph.erase_node(use)


def _is_number(node: Node) -> bool:
    return node.op == "call_function" and bool(get_number_type(node.meta.get("val")))


def _expose_storage(node: Node) -> None:
    """The compiler takes the operand of `as_strided` for its storage, so this makes it that."""
    operand: Any = node.args[0]
    value = operand.meta["val"]
    order = list(get_traced_order(value) or range(value.dim()))
    stored = value.permute(order)
    if not statically_known_true(value.storage_offset() == 0) or not stored.is_contiguous():
        problem = "aten.as_strided is not supported on a part of a tensor"
        raise refuse(problem, find_line(node), "Clone that part first.")
    with node.graph.inserting_before(node):
        permuted = node.graph.call_function(aten.permute.default, (operand, order))
    permuted.meta["val"] = stored
    node.update_arg(0, permuted)
