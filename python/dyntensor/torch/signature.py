"""Which calls a compiled version of a module takes."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from dyntensor.errors import CompileError
from dyntensor.torch import trees
from dyntensor.torch.example import Call, Example
from dyntensor.torch.tensors import is_dense_on_cpu


def _format(shape: tuple[int | None, ...]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"


class TensorForm(NamedTuple):
    dtype: torch.dtype
    shape: tuple[int | None, ...]

    def check(self, value: object) -> str | None:
        if not isinstance(value, torch.Tensor):
            return f"must be a tensor, but is a {type(value).__name__}"
        if value.dtype != self.dtype:
            return f"must have element type {self.dtype}, but has {value.dtype}"
        if not is_dense_on_cpu(value):
            return f"must be dense and on the CPU, but is a {value.type()}"
        shape = value.shape
        if shape != self.shape and (
            len(shape) != len(self.shape)
            or any(n is not None and n != size for n, size in zip(self.shape, shape, strict=True))
        ):
            return f"must have shape {_format(self.shape)}, but has {list(shape)}"
        return None


class IntForm:
    def check(self, value: object) -> str | None:
        if type(value) is int and -(2**63) <= value < 2**63:
            return None
        return f"must be an int of 64 bits, but is {value!r}"


class ListForm:
    """A list of any length. The model checks its tensors' types."""

    def check(self, value: object) -> str | None:
        if type(value) is list and all(
            isinstance(item, torch.Tensor) and is_dense_on_cpu(item) for item in value
        ):
            return None
        return "must be a list of dense tensors on the CPU"


class Fixed(NamedTuple):
    """A value that is part of the model."""

    value: Any

    @classmethod
    def of(cls, value: object, name: str) -> Fixed:
        if trees.holds_tensor(value):
            raise CompileError(
                f"'{name}' is a {type(value).__name__} with a tensor inside, which would keep "
                "the example's value; use a tuple, a dict, a dataclass or a plain object for it"
            )
        return cls(cls(value).get())

    def get(self) -> object:
        is_mutable = isinstance(self.value, np.ndarray | set | bytearray)
        return copy.copy(self.value) if is_mutable else self.value

    def check(self, value: Any) -> str | None:  # noqa: ANN401 - anything.
        fixed = self.value
        if value is fixed:
            return None
        if type(value) is not type(fixed):
            is_same = False
        elif isinstance(fixed, np.ndarray | np.generic | float):
            # Unlike `==`, bytes tell the two zeros apart, and a NaN equals itself.
            new, old = np.asarray(value), np.asarray(fixed)
            is_same = (new.dtype, new.shape, new.tobytes()) == (old.dtype, old.shape, old.tobytes())
        else:
            is_same = value == fixed
        return None if is_same else f"is {value!r}, but was compiled in as {fixed!r}"


Form = TensorForm | IntForm | ListForm | Fixed


class Arguments(NamedTuple):
    leaves: list[Any]
    containers: list[Any]


@dataclass(frozen=True)
class Signature:
    template: trees.Template
    paths: list[trees.Path]
    forms: list[Form]

    @classmethod
    def of(cls, example: Example, tree: trees.Tree | None = None) -> Signature:
        """Returns what the user has declared. `tree` is given the call."""
        tree = tree or trees.Tree()
        template = tree.add(example.call)
        for node in tree.nodes.values():
            Fixed.of(node.context, node.kind.__name__)
        pairs = zip(tree.paths, tree.leaves, strict=True)
        return cls(template, tree.paths, [_get_form(example, *pair) for pair in pairs])

    def take(self, call: Call) -> Arguments:
        """Raises `MismatchError` for a call that does not fit."""
        arguments = Arguments([], [])
        trees.gather(self.template, call, *arguments)
        for path, form, leaf in zip(self.paths, self.forms, arguments.leaves, strict=True):
            if problem := form.check(leaf):
                raise trees.MismatchError(path, problem)
        return arguments


def _get_form(example: Example, path: trees.Path, leaf: object) -> Form:
    freedom, name = example.freedoms.get(path, {}), example.names.spell(path)
    if isinstance(leaf, torch.Tensor):
        if not is_dense_on_cpu(leaf):
            raise CompileError(f"'{name}' must be dense and on the CPU, but is a {leaf.type()}")
        sizes = (None if axis in freedom else size for axis, size in enumerate(leaf.shape))
        return TensorForm(leaf.dtype, tuple(sizes))
    if isinstance(leaf, list):
        return ListForm()
    return IntForm() if freedom and type(leaf) is int else Fixed.of(leaf, name)
