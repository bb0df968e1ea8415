"""Describes ops of a program for PyTorch to run, as it must for results that are views."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch.fx import Node
from torch.utils._sympy.printers import PythonPrinter

from dyntensor.torch.program import get_user_inputs
from dyntensor.torch.variant import Argument, Formula, Output, Step, View

aten: Any = torch.ops.aten

_COPIES = (aten.clone.default, aten.copy_.default)


class UnknownError(Exception):
    """A value does not follow from the sizes of the arguments."""


def _get_storage(value: Any) -> int | None:  # noqa: ANN401 - a node's value.
    first = value[0] if isinstance(value, list | tuple) and value else value
    return first.untyped_storage()._cdata if isinstance(first, torch.Tensor) else None


def _get_viewed(node: Node) -> Node | None:
    """Returns the operand whose memory a node's value shares."""
    operand = node.args[0] if node.op == "call_function" and node.args else None
    storage = _get_storage(node.meta.get("val"))
    is_view = isinstance(operand, Node) and storage == _get_storage(operand.meta.get("val"))
    return operand if is_view and storage and isinstance(operand, Node) else None


def _is_write(node: Node) -> bool:
    op: Any = node.target
    is_mutable = isinstance(op, torch._ops.OpOverload) and op._schema.is_mutable
    return is_mutable and torch.Tag.inplace_view not in op.tags


def _skip_writes(node: Node) -> Node:
    while _is_write(node) and (viewed := _get_viewed(node)):
        node = viewed
    return node


def get_traced_order(tensor: torch.Tensor) -> tuple[int, ...] | None:
    def guess(number: Any) -> int:  # noqa: ANN401 - an int or a SymInt.
        if isinstance(number, int):
            return number
        # Any sizes will do, if they tell the strides apart.
        return int(number.node.expr.subs(dict.fromkeys(number.node.expr.free_symbols, 1024)))

    sizes, strides = list(map(guess, tensor.shape)), list(map(guess, tensor.stride()))
    axes = [axis for axis, size in enumerate(sizes) if size != 1]
    if 0 in strides or axes == sorted(axes, key=lambda axis: -strides[axis]):
        return None
    return tuple(sorted(range(tensor.dim()), key=lambda axis: -strides[axis]))


class Replayer:
    def __init__(self, program: torch.export.ExportedProgram, positions: Sequence[int]) -> None:
        """`positions` are those of the program's inputs among the leaves of a call."""
        self._program = program
        self.inputs = dict(zip(positions, get_user_inputs(program), strict=True))
        self.sizes: list[tuple[int, int | None]] = []
        self._symbols: dict[Any, Any] = {}
        for position, node in self.inputs.items():
            value = node.meta.get("val")
            axes = enumerate(value.shape) if isinstance(value, torch.Tensor) else [(None, value)]
            for axis, size in axes:
                if isinstance(size, torch.SymInt):
                    name = sympy.Symbol(f"L['t{len(self.sizes)}']", integer=True)
                    if size.node.expr.is_symbol:
                        self._symbols.setdefault(size.node.expr, name)
                    self.sizes.append((position, axis))
        returned: Any = program.graph.output_node().args[0]
        self._outputs: list[Node] = list(returned)

    def get_order(self, position: int) -> tuple[int, ...] | None:
        return get_traced_order(self._outputs[position].meta["val"])

    def has_writes(self) -> bool:
        return any(map(_is_write, self._program.graph.nodes))

    def reads_storage(self) -> bool:
        packets = (getattr(n.target, "overloadpacket", None) for n in self._program.graph.nodes)
        return any(packet in (aten.as_strided, aten.as_strided_) for packet in packets)

    def find_view(self, position: int) -> View | None:
        """Returns how to make an output from an argument or another output, if it is a view."""
        # The module has been given a copy of each argument.
        bases: dict[Node, Argument | Output] = {}
        for at, output in reversed(list(enumerate(self._outputs))):
            is_complex = output.meta["val"].is_complex()
            bases[_skip_writes(output)] = Output(at, False, is_complex, self.get_order(at))
        for at, placeholder in self.inputs.items():
            copies = [user for user in placeholder.users if user.target in _COPIES]
            bases |= dict.fromkeys(map(_skip_writes, copies[:1]), Argument(at))

        node, steps, found = _skip_writes(self._outputs[position]), list[Step](), None
        while True:
            if node in bases and (steps or bases[node].position != position):
                found = View(bases[node], tuple(steps))
            if node in bases and isinstance(bases[node], Argument):
                return View(bases[node], tuple(steps))
            if not (viewed := _get_viewed(node)):
                return found
            try:
                steps.insert(0, self.describe(node.target, node.args[1:], node.kwargs))
            except UnknownError:
                return found
            node = _skip_writes(viewed)

    def describe(self, op: Any, args: Sequence[Any], kwargs: Any) -> Step:  # noqa: ANN401
        def spell(operand: object) -> object:
            value = operand.meta.get("val") if isinstance(operand, Node) else operand
            if isinstance(value, list | tuple):
                return [spell(item) for item in value]
            if isinstance(value, torch.SymInt | torch.SymFloat):
                if not value.node.expr.free_symbols <= self._symbols.keys():
                    raise UnknownError
                return Formula(PythonPrinter().doprint(value.node.expr.xreplace(self._symbols)))
            if isinstance(operand, Node) and not isinstance(value, int | float):
                raise UnknownError
            return value

        if op is not operator.getitem and not isinstance(op, torch._ops.OpOverload):
            raise UnknownError
        name = "getitem" if op is operator.getitem else str(op)
        return Step(name, tuple(map(spell, args)), {k: spell(v) for k, v in kwargs.items()})
