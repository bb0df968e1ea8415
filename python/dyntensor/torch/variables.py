"""The variables of a Python loop that is being traced, and what stands in for some of them."""

from __future__ import annotations

from contextlib import suppress
from types import CellType, FunctionType, MethodType
from typing import Any

import torch

from dyntensor.torch import trees
from dyntensor.torch.steps import Steps, forbid

# ruff: noqa: ANN401 - a loop's variables may be anything.


class Appended(list[Any]):
    """Takes the place of a list that the loop appends to. The loop may not read it."""

    def append(self, item: object) -> None:
        super().append(item)

    def __iadd__(self, items: Any) -> Appended:
        super().extend(items)
        return self

    __add__ = extend = __iadd__  # type: ignore[assignment]

    def __init__(self) -> None:
        super().__init__([Lost()])

    def get_items(self) -> list[Any]:
        return list(super().__iter__())[1:]


forbid(Appended, "a loop over a dynamic length cannot read the list that it appends to")


class Lost:
    """Stands where a loop has left something that cannot be carried. Any use raises."""

    def __bool__(self) -> bool:
        raise TypeError("a loop over a dynamic length carries only tensors and numbers")

    def __eq__(self, other: object) -> bool:
        return bool(self)

    __hash__ = None  # type: ignore[assignment]


def is_number(value: object) -> bool:
    return type(value) in (int, float, torch.SymInt, torch.SymFloat)


def is_same(first: object, second: object) -> bool:
    """Unlike `==`, this assumes nothing of sizes."""
    is_value = isinstance(first, (*trees.NUMBERS, str, torch.Size, torch.device))
    return first is second or (is_value and repr(first) == repr(second))


class Variables:
    """The variables that a loop mentions, at one moment."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._tree = trees.Tree(lambda value: isinstance(value, Steps | Appended | Lost))
        self._template = self._tree.add(dict(values))
        self.leaves = dict(zip(self._tree.paths, self._tree.leaves, strict=True))
        self._versions = {id(v): v._version for v in self.leaves.values() if torch.is_tensor(v)}
        containers = self._tree.container_paths.items()
        self._owners = {path: self._tree.containers[at] for at, path in containers if path}
        #: The leaves by what holds them, which does not depend on the way to them.
        self.held = {self.locate(path): leaf for path, leaf in self.leaves.items()}

    def locate(self, path: trees.Path) -> tuple[int, trees.Path]:
        """Returns the innermost list, dict or object around a leaf, or 0, and the way from it."""
        for end in range(len(path) - 1, 0, -1):
            if not isinstance(owner := self._owners[path[:end]], tuple):
                return id(owner), path[end:]
        return 0, path

    def is_written(self, leaf: Any) -> bool:
        return id(leaf) in self._versions and leaf._version != self._versions[id(leaf)]

    def replace(self, leaves: dict[trees.Path, Any]) -> Any:
        """Returns the variables. Lists, dicts and objects are changed in place."""
        tree = self._tree
        containers = {id(node): tree.containers[at] for at, node in tree.nodes.items()}

        def visit(template: trees.Template) -> object:
            if isinstance(template, trees.Leaf):
                return leaves.get(tree.paths[template.position], tree.leaves[template.position])
            if isinstance(template, trees.Shared):
                return tree.containers[template.position]
            container = containers[id(template)]
            children = {key: visit(child) for key, child in template.children.items()}
            if trees.are_identical(children, trees.read(container)[1]):
                return container
            made = trees.join(template.kind, template.context, children)
            if isinstance(container, tuple):
                return made
            trees.overwrite(container, made)
            return container

        return visit(self._template)


def find_cells(values: dict[str, Any]) -> dict[str, CellType]:
    """Returns what the functions among some variables close over, and so may change unseen."""
    cells: dict[str, CellType] = {}
    pending = list(values.values())
    while pending:
        value, found = pending.pop(), {}
        if isinstance(value, MethodType):
            found = {"self": CellType(value.__self__)}
        elif isinstance(value, FunctionType):
            found = dict(zip(value.__code__.co_freevars, value.__closure__ or (), strict=True))
        for name, cell in found.items():
            with suppress(ValueError):
                is_known = name in values and values[name] is cell.cell_contents
                if not is_known and all(cell is not other for other in cells.values()):
                    pending.append(cell.cell_contents)
                    cells[f"{name} (closure {len(cells)})"] = cell
    return cells
