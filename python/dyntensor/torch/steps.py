"""Sequences whose length is a dynamic size, and the built-in functions that make and take them.

Rewritten code calls the functions here in the place of Python's. For anything of a fixed length
they do just what Python's do.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false

# ruff: noqa: ANN401 - these take whatever Python's own do.


def is_dynamic(size: object) -> bool:
    return isinstance(size, torch.SymInt) and not size.node.expr.is_number


class _Joiner:
    """The one item that PyTorch's functions see in `Steps`, through which it is asked."""

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        steps, *rest = args
        given = dict(kwargs or {})
        axis = rest[0] if rest else given.pop("dim", given.pop("axis", 0))
        joins = (torch.stack, torch.cat, torch.concat, torch.concatenate)
        if function not in joins or not isinstance(steps, Steps) or given:
            raise TypeError(f"{function.__name__} cannot take a list of a dynamic length")
        rows = steps.stack()
        if function is torch.stack:
            return rows.movedim(0, axis)
        axis %= rows.dim() - 1
        return rows.movedim(0, axis).flatten(axis, axis + 1)


class Steps(list[Any]):
    """A list that computes its items. To iterate over it in Python fixes its length."""

    def __init__(self, length: Any, get: Callable[[Any], Any], rows: Any = None) -> None:
        super().__init__([_Joiner()])
        self.length, self.get, self._rows = length, get, rows

    @classmethod
    def of_rows(cls, rows: torch.Tensor) -> Steps:
        return cls(rows.shape[0], lambda index: rows.select(0, index), rows)

    def stack(self) -> Any:
        if self._rows is None:
            raise TypeError("only the tensors that a loop has collected can be joined")
        return self._rows

    def __len__(self) -> int:
        return int(self.length)

    def __bool__(self) -> bool:
        return bool(self.length > 0)

    def __iter__(self) -> Iterator[Any]:
        return map(self.get, range(len(self)))

    def __reversed__(self) -> Iterator[Any]:
        return (self.get(index) for index in reversed(range(len(self))))

    def __getitem__(self, index: Any) -> Any:
        length, get, rows = self.length, self.get, self._rows
        if isinstance(index, slice) and index == slice(None, None, -1):
            flipped = None if rows is None else rows.flip(0)
            return Steps(length, lambda step: get(length - 1 - step), flipped)
        if isinstance(index, slice):
            return [*self][index] if rows is None else Steps.of_rows(rows[index])
        if rows is not None:
            return rows[index]
        torch._check(index < length)
        torch._check(index >= -length)
        return get(index + length if guard_or_false(index < 0) else index)

    def __add__(self, other: Any) -> Any:
        return Steps.of_rows(torch.cat([self.stack(), torch.stack(other)])) if other else self

    def __radd__(self, other: Any) -> Any:
        return Steps.of_rows(torch.cat([torch.stack(other), self.stack()])) if other else self

    def append(self, item: Any) -> None:
        vars(self).update(vars(self + [item]))  # noqa: RUF005 - unpacking would fix the length.

    def reverse(self) -> None:
        vars(self).update(vars(self[::-1]))


def forbid(kind: type, message: str) -> None:
    """Makes each method of `list` that a subclass has not replaced raise, as it would be wrong."""

    def refuse(*args: object) -> NoReturn:
        raise TypeError(message)

    kept = {*vars(kind), *vars(object), "__class_getitem__"} - {"__eq__", "__ne__"}
    for name in vars(list).keys() - kept:
        setattr(kind, name, refuse)


forbid(Steps, "a list of a dynamic length can only be indexed, reversed, extended and joined")


def as_steps(value: object) -> Steps | None:
    if isinstance(value, torch.Tensor) and value.dim() > 0 and is_dynamic(value.shape[0]):
        return Steps.of_rows(value)
    return value if isinstance(value, Steps) and is_dynamic(value.length) else None


def _range(*bounds: Any) -> Any:
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if not is_dynamic(stop - start) or not isinstance(step, int) or step == 0:
        return range(*bounds)
    length = (stop - start + step - (1 if step > 0 else -1)) // step
    return Steps(torch.sym_max(length, 0), lambda index: start + index * step)


def _len(value: Any) -> Any:
    steps = as_steps(value)
    return len(value) if steps is None else steps.length


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    steps = as_steps(iterable)
    if steps is None:
        return enumerate(iterable, start)
    return Steps(steps.length, lambda index: (start + index, steps.get(index)))


def _zip(*iterables: Any, strict: bool = False) -> Any:
    parts: list[Any] = list(map(as_steps, iterables))
    if not parts or any(part is None for part in parts):
        return zip(*iterables, strict=strict)
    length = parts[0].length
    for part in parts[1:]:
        if strict:
            torch._check(part.length == length)
        length = torch.sym_min(length, part.length)
    return Steps(length, lambda index: tuple(part.get(index) for part in parts))


def _reversed(sequence: Any) -> Any:
    steps = as_steps(sequence)
    return reversed(sequence) if steps is None else steps[::-1]


def _list(iterable: Any = ()) -> Any:
    steps = as_steps(iterable)
    return list(iterable) if steps is None else Steps(steps.length, steps.get, steps._rows)


def _unbind(input: torch.Tensor, dim: int = 0) -> Any:
    is_fixed = not is_dynamic(input.shape[dim])
    return input.unbind(dim) if is_fixed else Steps.of_rows(input.movedim(dim, 0))


def _split(tensor: torch.Tensor, split_size: Any, dim: int = 0) -> Any:
    if type(split_size) is not int or split_size != 1 or not is_dynamic(tensor.shape[dim]):
        return tensor.split(split_size, dim)
    return Steps.of_rows(tensor.movedim(dim, 0).unsqueeze(dim % tensor.dim() + 1))


def _chunk(input: torch.Tensor, chunks: Any, dim: int = 0) -> Any:
    is_by_step = is_dynamic(chunks) and str(chunks) == str(input.shape[dim])
    return _split(input, 1, dim) if is_by_step else input.chunk(chunks, dim)


_BUILT_IN = {
    range: _range,
    len: _len,
    enumerate: _enumerate,
    zip: _zip,
    reversed: _reversed,
    list: _list,
}
_METHODS: dict[str, Any] = {"unbind": _unbind, "split": _split, "chunk": _chunk}

#: The names of the functions whose calls are rewritten.
FUNCTION_NAMES = {function.__name__ for function in _BUILT_IN}  # type: ignore[attr-defined]
METHOD_NAMES = set(_METHODS)


def get_function(function: Any) -> Any:
    """The name may stand for something else than the built-in function."""
    return next((ours for theirs, ours in _BUILT_IN.items() if function is theirs), function)


def get_method(owner: Any, name: str) -> Any:
    if isinstance(owner, torch.Tensor):
        return functools.partial(_METHODS[name], owner)
    return _METHODS[name] if owner is torch else getattr(owner, name)
