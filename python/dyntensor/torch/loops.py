"""Runs a Python loop over a dynamic length twice, so that tracing sees its body between markers.

The first step runs as it is written, and shows what the loop changes; a state that starts as None
is a tensor after it. The second stands for all others: its index is unknown, and so is each value
that the first has changed. `outlining` then makes a `scan` of what lies between the markers.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_true

from dyntensor.torch import trees
from dyntensor.torch.steps import Steps, as_steps
from dyntensor.torch.variables import Appended, Lost, Variables, find_cells, is_number, is_same

# ruff: noqa: ANN401 - a loop's variables may be anything.

_library = torch.library.Library("dyntensor", "FRAGMENT")


def _define_marker(schema: str, fake: Callable[..., object]) -> Any:
    name = _library.define(schema)
    _library.impl(name, fake, "CompositeExplicitAutograd")
    return torch.fx.node.has_side_effect(getattr(torch.ops.dyntensor, name).default)


def _make_like(tensor: torch.Tensor, *front: int) -> torch.Tensor:
    return tensor.new_empty((*front, *tensor.shape))


#: Gives the index of a step, which is one of `indices`.
BEGIN = _define_marker(
    "loop_begin(Tensor indices) -> Tensor", lambda indices: indices.new_empty(())
)
#: Gives the value that the step before has left.
CARRY = _define_marker("loop_carry(Tensor initial) -> Tensor", _make_like)
#: Gives the last value of each that is carried, and then the rows of all steps.
END = _define_marker(
    "loop_end(Tensor indices, Tensor[] carried, Tensor[] updated, Tensor[] rows) -> Tensor[]",
    lambda indices, carried, updated, rows: [
        *map(_make_like, carried),
        *(_make_like(row, indices.shape[0]) for row in rows),
    ],
)


def _to_tensor(value: Any) -> Any:
    dtype = torch.float64 if isinstance(value, float | torch.SymFloat) else torch.int64
    return torch.scalar_tensor(value, dtype=dtype) if is_number(value) else value


class Loop:
    """Rewritten code calls `advance` before each step and after the last, and takes `values`."""

    def __init__(self, iterable: Any, names: Sequence[str], assigned: Sequence[str]) -> None:
        self.iterable, self._names, self._assigned = iterable, names, assigned
        self._steps: Any = as_steps(iterable)
        self.is_dynamic = self._steps is not None and guard_or_true(self._steps.length > 0)
        self._phases = iter([self._begin, self._generalize, self._finish])
        self.values: dict[str, Any] = {}
        self.item: Any = None
        self._cells: dict[str, Any] | None = None

    def advance(self, variables: dict[str, Any]) -> bool:
        values = {name: variables[name] for name in self._names if name in variables}
        if self._cells is None:
            self._cells = find_cells(values)
        return next(self._phases)(values | {n: c.cell_contents for n, c in self._cells.items()})

    def _begin(self, values: dict[str, Any]) -> bool:
        torch._check(self._steps.length > 0)
        self._lists = {name: value[:] for name, value in values.items() if type(value) is list}
        self._before = Variables(values)
        self.item = self._steps.get(0)
        return True

    def _generalize(self, values: dict[str, Any]) -> bool:
        self._lists = {
            name: values.pop(name)
            for name, old in self._lists.items()
            if type(new := values.get(name)) is list
            and len(new) == len(old) + 1
            and all(a is b for a, b in zip(old, new, strict=False))
        }
        before, first = self._before, Variables(values)
        self._indices = torch.arange(1, self._steps.length)
        index = BEGIN(self._indices).item()
        torch._check(index >= 1)

        self._first, self._carried = first, dict[trees.Path, Any]()
        self._written: dict[trees.Path, Any] = {}
        given: dict[trees.Path, Any] = {}
        for path, leaf in first.leaves.items():
            owner, _ = place = first.locate(path)
            is_new = place not in before.held or not is_same(before.held[place], leaf)
            is_changed = is_new or before.is_written(leaf)
            is_enclosed = not owner and path[0] not in self._names
            if (is_changed and is_enclosed) or (isinstance(leaf, Iterator) and not is_new):
                raise _refuse(path)
            if is_changed and not is_new:
                self._written[path] = leaf
            elif not is_new and (owner or path[0] not in self._assigned):
                continue
            if torch.is_tensor(leaf) or is_number(leaf):
                marked = self._carried[path] = CARRY(_to_tensor(leaf))
                given[path] = marked.item() if is_number(leaf) else marked.clone()
            elif (is_new and callable(leaf)) or isinstance(leaf, Steps | Lost):
                given[path] = Lost()
        self._require_no_aliases()
        self._given = Variables(first.replace(given))
        self.values = self._given.replace({}) | {name: Appended() for name in self._lists}
        self.item = self._steps.get(index)
        return True

    def _require_no_aliases(self) -> None:
        others = [*self._first.leaves.values(), *itertools.chain(*self._lists.values())]
        storages = [each.untyped_storage()._cdata for each in others if torch.is_tensor(each)]
        for path, tensor in self._written.items():
            if storages.count(tensor.untyped_storage()._cdata) > 1:
                raise TypeError(f"a loop writes to '{_spell(path)}', of which it has a view too")

    def _finish(self, values: dict[str, Any]) -> bool:
        appended = [values.pop(name) for name in self._lists]
        rows = [each.get_items() if isinstance(each, Appended) else [] for each in appended]
        if any(len(items) != 1 or not torch.is_tensor(items[0]) for items in rows):
            raise TypeError(f"each step must append one tensor to each of {list(self._lists)}")
        first, given, last = self._first, self._given, Variables(values)
        for path in given.leaves.keys() | last.leaves.keys():
            old, new = given.leaves.get(path, last), last.leaves.get(path, given)
            if path in self._carried:
                is_steady = is_number(new) if is_number(old) else torch.is_tensor(new)
                is_steady &= path not in self._written or new is old
            else:
                is_steady = isinstance(old, Lost) or is_same(old, new)
            if not is_steady or (given.is_written(old) and path not in self._carried):
                raise _refuse(path)

        updated = [_to_tensor(last.leaves[path]) for path in self._carried]
        carried = list(self._carried.values())
        results = iter(END(self._indices, carried, updated, [items[0] for items in rows]))
        finals = {at: leaf for at, leaf in given.leaves.items() if isinstance(leaf, Lost)}
        for path, result in zip(self._carried, results, strict=False):
            old = first.leaves[path]
            if path in self._written:
                finals[path] = old.copy_(result)
            elif is_same(old, last.leaves[path]):
                finals[path] = old
            else:
                finals[path] = result.item() if is_number(old) else result
        self.values = last.replace(finals)
        for (name, items), stacked in zip(self._lists.items(), results, strict=True):
            # The rows of no steps have no other sizes in ONNX.
            rest = stacked.reshape(self._indices.shape[0], *items[-1].shape)
            self.values[name] = Steps.of_rows(torch.cat([torch.stack(items), rest]))
            # Whatever else refers to the list must not pass for complete.
            items.append(Lost())
        return False


def _spell(path: trees.Path) -> str:
    return ".".join(map(str, path))


def _refuse(path: trees.Path) -> TypeError:
    return TypeError(
        f"'{_spell(path)}' changes in a way that a native loop cannot carry; after the first step, "
        "only the tensors and numbers that its body can name may take other values"
    )


def collect(comprehend: Callable[[Any], list[Any]], iterable: object) -> list[Any]:
    """Stands for a list comprehension, which `comprehend` applies to an iterable."""
    loop = Loop(iterable, ["items", "comprehend"], [])
    if not loop.is_dynamic:
        return comprehend(iterable)
    values: dict[str, Any] = {"items": [], "comprehend": comprehend}
    while loop.advance(values):
        values["items"] = loop.values.get("items", values["items"])
        values["items"] += comprehend([loop.item])
    result: list[Any] = loop.values["items"]
    return result


def require(condition: Any, is_true: bool, message: str) -> Any:
    """Stands for the condition of an `assert`, or of an `if` that raises unless it is false."""
    if not isinstance(condition, torch.Tensor):
        return condition
    holds = condition.reshape(()).bool()
    torch._assert_async(holds if is_true else ~holds, message)
    return is_true
