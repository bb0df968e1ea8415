"""Rewrites the tuples, lists and dicts of a TorchScript graph into what ONNX can express."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.jit import _script

# PyTorch's type stubs lack most methods of these.
Graph: TypeAlias = Any
Block: TypeAlias = Any
Node: TypeAlias = Any
Value: TypeAlias = Any
Contents = list[Value] | dict[Any, Value]

# PyTorch 2.16 has dropped the public name, `torch.jit.script`.
compile_script: Any = _script.script

_CONSTRUCTORS = ("prim::TupleConstruct", "prim::ListConstruct", "prim::DictConstruct")
_LOOK_UPS = ("prim::TupleIndex", "aten::__getitem__")
_EDITS = ("aten::append", "aten::add_", "aten::extend", "aten::_set_item")
_EXPORTED_EDITS = [
    f"aten::{op}" for op in ("append", "add_", "insert", "pop", "Delete", "_set_item")
]


def is_tensor_list(type_: object) -> bool:
    return isinstance(type_, torch.ListType) and type_.isSubtypeOf(torch.ListType.ofTensors())


def _walk(block: Block) -> Iterator[Node]:
    for node in list(block.nodes()):
        for nested in node.blocks():
            yield from _walk(nested)
        yield node


def _get_constant(value: Value) -> object:
    return value.toIValue() if value.node().kind() == "prim::Constant" else None


def _is_edit(node: Node) -> bool:
    """Returns true for a node that changes its first input, a list or a dict."""
    first = next(node.inputs(), None)
    is_container = first is not None and isinstance(first.type(), torch.ListType | torch.DictType)
    return is_container and "!" in node.schema().partition("->")[0]


class ContainerFolder:
    """Follows the containers whose contents are known, and replaces what is read from them."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._known: dict[Value, Contents] = {}
        self._edits: list[Node] = []
        self._visit(graph.block())

    def get_contents(self, value: Value) -> Contents | None:
        """Returns what a container holds when the graph returns, if that is known."""
        return self._known.get(value)

    def erase_unused(self) -> None:
        """Erases the containers that are only written to, which dead code elimination keeps."""
        erased = True
        while erased:
            erased = False
            for node in reversed(list(self._graph.nodes())):
                if node.kind() not in _CONSTRUCTORS:
                    continue
                uses = node.output().uses()
                if all(use.offset == 0 and use.user in self._edits for use in uses):
                    for dead in [*(use.user for use in uses), node]:
                        self._edits = [edit for edit in self._edits if edit is not dead]
                        dead.destroy()
                    erased = True

    def _forget_aliases(self, edit: Node) -> None:
        edited = edit.inputsAt(0).type()
        self._known = {
            value: contents for value, contents in self._known.items() if value.type() != edited
        }

    def _visit(self, block: Block) -> None:
        for node in list(block.nodes()):
            for nested in node.blocks():
                for edit in filter(_is_edit, _walk(nested)):
                    self._forget_aliases(edit)
            for nested in node.blocks():
                self._visit(nested)
            if not _is_edit(node):
                self._fold(node)
            elif not self._apply_edit(node):
                self._forget_aliases(node)

    def _apply_edit(self, node: Node) -> bool:
        container, *operands = node.inputs()
        contents: Any = self._known.get(container)
        if contents is None or node.kind() not in _EDITS:
            return False
        if node.kind() == "aten::append":
            contents.append(operands[0])
        elif node.kind() != "aten::_set_item" and operands[0] in self._known:
            contents.extend(self._known[operands[0]])
        elif isinstance(contents, dict) and _get_constant(operands[0]) is not None:
            contents[_get_constant(operands[0])] = operands[1]
        else:
            return False
        for alias in node.outputs():
            alias.replaceAllUsesWith(container)
        self._edits.append(node)
        return True

    def _fold(self, node: Node) -> None:
        kind, inputs = node.kind(), list(node.inputs())
        if kind == "prim::DictConstruct":
            keys = [_get_constant(key) for key in inputs[::2]]
            if None not in keys:
                self._known[node.output()] = dict(zip(keys, inputs[1::2], strict=True))
        elif kind in _CONSTRUCTORS:
            self._known[node.output()] = inputs
        elif inputs and inputs[0] in self._known:
            results = self._read(node, self._known[inputs[0]])
            if results is not None and len(results) == node.outputsSize():
                for output, result in zip(node.outputs(), results, strict=True):
                    output.replaceAllUsesWith(result)
                node.destroy()

    def _read(self, node: Node, contents: Contents) -> list[Value] | None:
        if node.kind() in ("prim::TupleUnpack", "prim::ListUnpack"):
            return list(contents)
        if node.kind() == "aten::len":
            with self._graph.insert_point_guard(node):
                return [self._graph.insertConstant(len(contents))]
        if node.kind() not in _LOOK_UPS:
            return None
        key: Any = _get_constant(node.inputsAt(1))
        valid = contents if isinstance(contents, dict) else range(-len(contents), len(contents))
        return [contents[key]] if key in valid else None


def _join(first: list[Tensor], second: list[Tensor]) -> list[Tensor]:
    joined: list[Tensor] = []
    for position in range(len(first)):
        joined.append(first[position])
    for position in range(len(second)):
        joined.append(second[position])
    return joined


def _slice(items: list[Tensor], start: int | None, end: int | None, step: int) -> list[Tensor]:
    positions = torch.arange(len(items))
    if step < 0:
        first = len(items) - 1 if start is None else start
        last = -len(items) - 1 if end is None else end
        positions = positions.flip(0)[-1 - first : -1 - last : -step]
    else:
        positions = positions[start:end:step]
    chosen: list[Tensor] = []
    for position in range(positions.size(0)):
        chosen.append(items[int(positions[position])])
    return chosen


def _extend(items: list[Tensor], more: list[Tensor]) -> None:
    for position in range(len(more)):
        items.append(more[position])


def _reverse(items: list[Tensor]) -> None:
    for position in range(len(items) // 2):
        first, last = items[position], items[-1 - position]
        items[position] = last
        items[len(items) - 1 - position] = first


@functools.cache
def _get_expansions() -> dict[str, Graph]:
    functions = {"add": _join, "extend": _extend, "reverse": _reverse, "slice": _slice}
    return {f"aten::{name}": compile_script(body).graph for name, body in functions.items()}


def expand_list_ops(graph: Graph) -> None:
    """Spells out as loops the ops on tensor lists that PyTorch's exporter gets wrong or drops."""
    for node in _walk(graph.block()):
        expansion = _get_expansions().get(node.kind())
        if expansion is not None and is_tensor_list(node.inputsAt(0).type()):
            with graph.insert_point_guard(node):
                results = graph.insertGraph(expansion, list(node.inputs()))
            for output, result in zip(node.outputs(), results, strict=False):
                output.replaceAllUsesWith(result)
            node.destroy()
        elif _is_edit(node) and not (
            node.kind() in _EXPORTED_EDITS and isinstance(node.inputsAt(0).type(), torch.ListType)
        ):
            raise ValueError(f"{node.kind()} on a {node.inputsAt(0).type()} cannot be exported")
