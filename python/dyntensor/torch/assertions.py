"""The assertions of a program, which its model keeps, so that a saved library has them too."""

from __future__ import annotations

import operator
from typing import Any

import torch

from dyntensor.torch.program import get_user_inputs

aten: Any = torch.ops.aten

ASSERTIONS = (aten._assert_scalar.default, aten._assert_async.msg, aten._assert_async.default)


def spell_assertion(arguments: dict[str, Any]) -> dict[str, Any]:
    """Takes the words of PyTorch's tracing out of the message."""
    text = arguments.get("assert_msg", "").removeprefix("Runtime assertion failed for expression ")
    return arguments | {"assert_msg": text.partition(" on node ")[0] or None}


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
