"""Translations to ONNX for the ops whose own, in PyTorch's exporter, mean something else."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import onnx_ir as ir
import torch
from onnxscript import opset18, opset23
from onnxscript.function_libs.torch_lib.ops import core
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.onnx._internal.exporter._torchlib.ops.hop import call_op

from dyntensor.torch import draws  # noqa: F401 - it defines `random_input`.
from dyntensor.torch.diagnostics import find_line, refuse
from dyntensor.torch.replay import get_traced_order

#: A value of the graph, or a Python number.
Value: TypeAlias = Any

RANDOM_INPUT = "RandomInput"

aten: Any = torch.ops.aten
op: Any = opset18
_DOUBLE, _INT64 = ir.DataType.DOUBLE, ir.DataType.INT64


def _cast(value: Value, dtype: ir.DataType) -> Value:
    if isinstance(value, ir.Value):
        return op.Cast(value, to=dtype)
    return op.Constant(value=ir.tensor(value, dtype))


# Python's numbers. The exporter computes floats in 32 bits, and divides integers as C does.


def _is_float(value: Value) -> bool:
    if isinstance(value, ir.Value):
        return value.dtype is not None and value.dtype.is_floating_point()
    return isinstance(value, float)


def _on_numbers(on_ints: Callable[..., Value], on_floats: Any = None) -> Any:  # noqa: ANN401
    def translate(*operands: Value) -> Value:
        if any(map(_is_float, operands)):
            return (on_floats or on_ints)(*(_cast(each, _DOUBLE) for each in operands))
        return on_ints(*(_cast(each, _INT64) for each in operands))

    return translate


def _divide_down(left: Value, right: Value) -> Value:
    return op.Div(op.Sub(left, op.Mod(left, right)), right)


def _floor_quotient(left: Value, right: Value) -> Value:
    return op.Floor(op.Div(left, right))


def _to_int(rounding: Callable[[Value], Value]) -> Any:  # noqa: ANN401 - a translation.
    return _on_numbers(op.Identity, lambda number: _cast(rounding(number), _INT64))


def _narrow(number: Value, dtype: int) -> Value:
    return op.Cast(number, to=dtype)


def narrow_floats(graph: torch.fx.Graph) -> None:
    """Gives the Python floats that ops on tensors take the type of those tensors."""
    for node in list(graph.nodes):
        result = node.meta.get("val")
        if node.target not in _NUMBER_OPS and isinstance(result, torch.Tensor):
            values = [result, *(operand.meta.get("val") for operand in node.all_input_nodes)]
            floats = (v.dtype for v in values if torch.is_tensor(v) and v.is_floating_point())
            dtype = next(floats, torch.float32)
            for operand in node.all_input_nodes:
                if isinstance(operand.meta.get("val"), torch.SymFloat):
                    with graph.inserting_before(node):
                        narrowed = graph.call_function(_narrow, (operand, dtype))
                    narrowed.meta["val"] = torch.zeros((), dtype=dtype)
                    node.replace_input_with(operand, narrowed)


_NUMBER_OPS = {
    operator.add: _on_numbers(op.Add),
    operator.sub: _on_numbers(op.Sub),
    operator.mul: _on_numbers(op.Mul),
    operator.pow: _on_numbers(op.Pow),
    operator.truediv: lambda left, right: op.Div(_cast(left, _DOUBLE), _cast(right, _DOUBLE)),
    operator.floordiv: _on_numbers(_divide_down, _floor_quotient),
    operator.mod: _on_numbers(op.Mod, lambda a, b: op.Sub(a, op.Mul(_floor_quotient(a, b), b))),
    operator.eq: _on_numbers(op.Equal),
    operator.ne: _on_numbers(lambda left, right: op.Not(op.Equal(left, right))),
    operator.lt: _on_numbers(op.Less),
    operator.le: _on_numbers(op.LessOrEqual),
    operator.gt: _on_numbers(op.Greater),
    operator.ge: _on_numbers(op.GreaterOrEqual),
    torch.sym_min: _on_numbers(op.Min),
    torch.sym_max: _on_numbers(op.Max),
    torch.sym_float: lambda number: _cast(number, _DOUBLE),
    torch.sym_int: _to_int(op.Identity),
    torch._sym_sqrt: lambda number: op.Sqrt(_cast(number, _DOUBLE)),
    math.trunc: _to_int(op.Identity),
    math.floor: _to_int(op.Floor),
    math.ceil: _to_int(op.Ceil),
    round: _to_int(op.Round),
}


# Ops on tensors.


def _divide(left: Value, right: Value, rounding_mode: str | None = None) -> Value:
    """The exporter divides integers in float32."""
    tensor = left if isinstance(left, ir.Value) else right
    if rounding_mode is None or not tensor.dtype.is_integer():
        return core.aten_div_mode(left, right, rounding_mode)
    divide = _divide_down if rounding_mode == "floor" else op.Div
    return divide(_cast(left, tensor.dtype), _cast(right, tensor.dtype))


def expose_storage(graph: torch.fx.Graph) -> None:
    """The exporter takes the operand of `as_strided` for its storage, so this makes it that."""
    for node in graph.find_nodes(op="call_function", target=aten.as_strided.default):
        operand = node.args[0]
        value = operand.meta["val"]
        order = list(get_traced_order(value) or range(value.dim()))
        stored = value.permute(order)
        if not statically_known_true(value.storage_offset() == 0) or not stored.is_contiguous():
            problem = "aten.as_strided is not supported on a part of a tensor"
            raise refuse(problem, find_line(node), "Clone that part first.")
        with graph.inserting_before(node):
            permuted = graph.call_function(aten.permute.default, (operand, order))
        permuted.meta["val"] = stored
        node.update_arg(0, permuted)


def _attend(
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Value = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: Value = None,
    enable_gqa: bool = False,
) -> Value:
    """A query that sees no key gives zeros, and any axes in front broadcast."""
    if dropout_p:
        raise NotImplementedError("dropout in attention")
    operands = [query, key, value] + ([] if attn_mask is None else [attn_mask])
    ranks = [len(each.shape) for each in operands]
    is_usual = ranks[:3] == [4, 4, 4] and all(
        each.shape[0] == query.shape[0] and (enable_gqa or each.shape[1] == query.shape[1])
        for each in (key, value)
    )
    lengths = op.Concat(op.Shape(query, start=-2, end=-1), op.Shape(key, start=-2, end=-1), axis=0)
    if attn_mask is not None:
        operands[3] = op.Expand(attn_mask, lengths)
    if isinstance(scale, ir.Value) or (scale is not None and scale <= 0):
        operands[0], scale = op.Mul(query, op.CastLike(scale, query)), 1.0
    attend = functools.partial(opset23.Attention, is_causal=int(is_causal), scale=scale)
    if is_usual:
        return attend(*operands)[0]
    if enable_gqa:
        raise NotImplementedError("grouped queries whose batches differ, or without four axes")
    # All axes in front become the batch.
    blanks = [op.ConstantOfShape(op.Shape(each, end=-2)) for each in operands]
    batch = op.Shape(functools.reduce(op.Add, blanks))
    count = op.ReduceProd(batch, keepdims=1)
    for position, each in enumerate(operands):
        last = op.Shape(each, start=-2)
        full = op.Expand(each, op.Concat(batch, last, axis=0))
        operands[position] = op.Reshape(full, op.Concat(count, [1], last, axis=0), allowzero=1)
    result = attend(*operands)[0]
    return op.Reshape(result, op.Concat(batch, op.Shape(result, start=-2), axis=0), allowzero=1)


#: PyTorch's own decompositions take the place of these. The exporter's clean-up would make them
#: normalise with the running statistics.
DECOMPOSED = (
    aten.native_batch_norm.default,
    aten._native_batch_norm_legit.default,
    aten._native_batch_norm_legit.no_stats,
    aten._native_batch_norm_legit_functional.default,
)

TABLE: dict[Any, Any] = _NUMBER_OPS | {
    _narrow: _narrow,
    aten.div.Tensor_mode: _divide,
    aten.div.Scalar_mode: _divide,
    aten.scaled_dot_product_attention.default: _attend,
    torch.ops.dyntensor.random_input.default: (
        lambda like, position: call_op(RANDOM_INPUT, position=position)[0]
    ),
}
