"""Keeps a program's assertions in its ONNX model, so that a saved library has them too.

ONNX has no op for this. An assertion becomes an `If` whose other branch cannot be typed, which the
importer turns into a check, with the name of the faulty node in its message.
"""

from __future__ import annotations

import operator
from typing import Any

import onnx_ir as ir
import torch
from torch.onnx._internal.exporter._torchlib.ops.hop import call_op

from dyntensor.torch.diagnostics import find_line
from dyntensor.torch.program import get_user_inputs
from dyntensor.torch.variant import ASSERTION_PREFIX

aten: Any = torch.ops.aten

_ASSERTIONS = (aten._assert_scalar.default, aten._assert_async.msg, aten._assert_async.default)
#: What these say is static, or is asserted as well.
_HINTS = (
    aten._assert_tensor_metadata.default,
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
)


def _branch(*nodes: ir.Node) -> ir.Graph:
    return ir.Graph([], nodes[-1].outputs, nodes=nodes, name="branch")


def _constant(value: object) -> ir.Node:
    return ir.node("Constant", [], {"value": ir.tensor(value)})


def _translate(condition: ir.Value, message: str) -> ir.Value:
    pair = _constant([0, 0])
    fault = ir.node("Transpose", pair.outputs, {"perm": [1, 0]}, name=message)
    (holds,) = call_op("Cast", condition, to=int(ir.DataType.BOOL))
    branches = {"then_branch": _branch(_constant([0, 0])), "else_branch": _branch(pair, fault)}
    token: ir.Value = call_op("If", holds, **branches)[0]
    return token


TABLE = dict.fromkeys(_ASSERTIONS + _HINTS, _translate)


def prepare(graph: torch.fx.Graph) -> None:
    """Gives each assertion its final message, and erases those that always hold."""
    for node in list(graph.nodes):
        if node.target in _HINTS or (node.target in _ASSERTIONS and node.args[0] is True):
            graph.erase_node(node)
        elif node.target in _ASSERTIONS:
            line, text = find_line(node), "".join(map(str, node.args[1:]))
            where = f"{ASSERTION_PREFIX} at {line}" if line else ASSERTION_PREFIX
            text = text.removeprefix("Runtime assertion failed for expression ")
            node.args = node.args[0], f"{where}: {text.partition(' on node ')[0]}".rstrip(": ")
            node.meta["val"] = torch.zeros(2, dtype=torch.int64)


def assert_input_sizes(program: torch.export.ExportedProgram) -> None:
    """Asserts the ranges of the inputs' sizes, and the relations between them."""
    graph, sizes = program.graph, []

    def emit(target: Any, *args: Any, value: object = True) -> torch.fx.Node:  # noqa: ANN401
        node = graph.call_function(target, args)
        node.meta["val"] = value
        return node

    def require(compare: object, size: object, bound: object, message: str) -> None:
        emit(aten._assert_scalar.default, emit(compare, size, bound), message)

    with graph.inserting_before(next(node for node in graph.nodes if node.op != "placeholder")):
        for node in get_user_inputs(program):
            value = node.meta.get("val")
            if isinstance(value, torch.SymInt):
                sizes.append((value.node.expr, node, f"'{node.name}'"))
            for axis, size in enumerate(value.shape if isinstance(value, torch.Tensor) else ()):
                if isinstance(size, torch.SymInt):
                    read = emit(aten.sym_size.int, node, axis, value=0)
                    sizes.append((size.node.expr, read, f"axis {axis} of '{node.name}'"))
        roots = {expr: (node, name) for expr, node, name in reversed(sizes) if expr.is_symbol}
        for expr, node, name in sizes:
            if bounds := program.range_constraints.get(expr):
                # As in PyTorch, a least size of 2 is only how tracing avoids special cases.
                if bounds.lower > 2:
                    require(operator.ge, node, int(bounds.lower), f"{name} >= {bounds.lower}")
                if bounds.upper < 2**31:
                    require(operator.le, node, int(bounds.upper), f"{name} <= {bounds.upper}")
            offset, term = expr.as_coeff_Add()
            factor, root = term.as_coeff_Mul()
            if root in roots and roots[root][0] is not node:
                scaled = emit(operator.mul, roots[root][0], int(factor), value=0)
                wanted = emit(operator.add, scaled, int(offset), value=0)
                relation = str(expr).replace(str(root), roots[root][1])
                require(operator.eq, node, wanted, f"{name} == {relation}")


def keep_alive(graph: ir.Graph | ir.Function) -> None:
    """Nodes that no output needs are not imported, so a branch that is never taken uses these."""
    tokens = [
        node.outputs[0]
        for node in graph
        if node.op_type == "If" and getattr(node.meta.get("node"), "target", None) in _ASSERTIONS
    ]
    for position, output in enumerate(graph.outputs if tokens else ()):
        always = _constant(True)
        taken, other = ir.node("Identity", [output]), ir.node("Max", tokens)
        branches = {"then_branch": _branch(taken), "else_branch": _branch(other)}
        graph.extend([always, choice := ir.node("If", always.outputs, branches)])
        choice.outputs[0].type = output.type
        graph.outputs[position] = choice.outputs[0]
