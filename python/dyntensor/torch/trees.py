"""Takes arguments and results apart into their tensors, and puts them together again.

Unlike PyTorch's pytrees, this looks into every Python object, as a tensor that stayed hidden would
keep the example's value for ever.
"""

from __future__ import annotations

import collections
import copyreg
import enum
import gc
import logging
import types
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import torch
from torch.utils import _pytree as pytree

Path: TypeAlias = tuple[Hashable, ...]
Children: TypeAlias = dict[Any, Any]

NUMBERS = (bool, int, float, torch.SymBool, torch.SymInt, torch.SymFloat)
_ATOMS = (torch.Tensor, *NUMBERS, str, bytes, types.NoneType, enum.Enum)
_GLOBAL = (
    type,
    types.ModuleType,
    logging.Logger,
    torch._ops.OperatorBase,
    torch._ops.OpOverloadPacket,
)
_BASES = (collections.OrderedDict, dict, list, types.SimpleNamespace, object)


class Leaf(NamedTuple):
    position: int


class Shared(NamedTuple):
    """A container that has been met before."""

    position: int


class Node(NamedTuple):
    kind: type
    context: Any
    children: dict[Any, Template]


class Item(NamedTuple):
    """The key of an item in an object that may also have attributes."""

    key: Any

    def __str__(self) -> str:
        return str(self.key)


Template: TypeAlias = Leaf | Shared | Node


class MismatchError(Exception):
    """The arguments of a call are not like those of an example."""

    def __init__(self, path: Path, problem: str) -> None:
        self.path, self.problem = path, problem


def holds_tensor(value: object) -> bool:
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if isinstance(value, torch.Tensor):
            return True
        if id(value) in seen or isinstance(value, _ATOMS + _GLOBAL):
            continue
        seen.add(id(value))
        if isinstance(value, types.FunctionType):
            pending += [value.__closure__, value.__defaults__, value.__kwdefaults__]
        else:
            pending += gc.get_referents(value)
    return False


def _get_base(kind: type) -> Any:  # noqa: ANN401 - one of several built-in types.
    return next(base for base in _BASES if issubclass(kind, base))


def is_plain_object(value: object) -> bool:
    """Whether attributes and items are all there is to it, as for most classes in Python."""
    if isinstance(value, _ATOMS + _GLOBAL) or type(value) is object:
        return False
    with suppress(TypeError):
        # Python refuses this for a type that is written in C.
        return bool(_get_base(type(value)).__new__(type(value)) is not None)
    return False


def _find_registration(kind: type) -> Any:  # noqa: ANN401 - PyTorch's private type.
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    return pytree.SUPPORTED_NODES.get(collections.namedtuple if is_named_tuple else kind)


def get_slots(kind: type) -> list[str]:
    return list(copyreg._slotnames(kind))  # type: ignore[attr-defined]


def split(value: Any) -> tuple[Any, Children] | None:  # noqa: ANN401 - anything.
    """Returns what `join` needs to make the value again, or None for a leaf."""
    kind = type(value)
    if kind is dict:
        return None, value
    if registration := _find_registration(kind):
        items, context = registration.flatten_fn(value)
        keys = value if isinstance(value, dict) else getattr(value, "_fields", ())
        keys = keys if len(keys) == len(items) else range(len(items))
        return context, dict(zip(keys, items, strict=True))
    if not is_plain_object(value):
        return None
    # What has a hash of its own, such as a path, is compared as a whole.
    if getattr(kind, "__hash__", None) not in (None, object.__hash__) and not holds_tensor(value):
        return None
    children = {name: getattr(value, name) for name in get_slots(kind) if hasattr(value, name)}
    children |= getattr(value, "__dict__", {})
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return None, {Item(key): item for key, item in items} | children
    return None, children


def read(container: object) -> tuple[Any, Children]:
    """Like `split`, but later changes to the container do not show."""
    context, children = split(container) or (None, {})
    return context, dict(children)


def are_identical(first: Children, second: Children) -> bool:
    return list(first) == list(second) and all(first[key] is second[key] for key in first)


def _fill(target: Any, children: Children) -> None:  # noqa: ANN401 - a plain object.
    base, slots = _get_base(type(target)), get_slots(type(target))
    for key, child in children.items():
        if key in slots:
            object.__setattr__(target, key, child)
        elif not isinstance(key, Item):
            vars(target)[key] = child
        elif base is list:
            list.append(target, child)
        else:
            base.__setitem__(target, key.key, child)


def join(kind: type, context: object, children: Children) -> Any:  # noqa: ANN401 - anything.
    if kind is dict:
        return children
    if registration := _find_registration(kind):
        return registration.unflatten_fn(list(children.values()), context)
    made = _get_base(kind).__new__(kind)
    _fill(made, children)
    return made


def overwrite(target: Any, source: Any) -> None:  # noqa: ANN401 - containers of one type.
    """Gives a container the contents of another."""
    if isinstance(target, dict):
        base = _get_base(type(target))
        base.clear(target)
        for key, item in source.items():
            base.__setitem__(target, key, item)
    elif isinstance(target, list | collections.deque):
        target.clear()
        target.extend(source)
    if hasattr(target, "__dict__"):
        vars(target).clear()
        vars(target).update(vars(source))
    for name in get_slots(type(target)):
        if hasattr(source, name):
            object.__setattr__(target, name, getattr(source, name))


class Tree:
    """Collects the leaves and containers of values. A leaf that occurs twice counts twice."""

    def __init__(
        self, is_leaf: Callable[[object], bool] | None = None, known: Sequence[object] = ()
    ) -> None:
        self.leaves: list[Any] = []
        self.paths: list[Path] = []
        self.containers: list[Any] = list(known)
        self.container_paths: dict[int, Path] = {}
        #: What each container was made of.
        self.nodes: dict[int, Node] = {}
        self._positions = {id(each): position for position, each in enumerate(known)}
        self._is_leaf = is_leaf

    def add(self, value: object, path: Path = ()) -> Template:
        if id(value) in self._positions:
            return Shared(self._positions[id(value)])
        parts = None if self._is_leaf and self._is_leaf(value) else split(value)
        if parts is None:
            self.leaves.append(value)
            self.paths.append(path)
            return Leaf(len(self.leaves) - 1)
        position = len(self.containers)
        self.containers.append(value)
        self.container_paths[position] = path
        # Objects may refer to each other, but one list in two places stands for two lists.
        if not _find_registration(type(value)):
            self._positions[id(value)] = position
        node = self.nodes[position] = self.add_children(type(value), *parts, path)
        return node

    def add_children(self, kind: type, context: object, children: Children, path: Path) -> Node:
        templates = {key: self.add(child, (*path, key)) for key, child in children.items()}
        return Node(kind, context, templates)


def build(template: Template, leaves: Sequence[Any], containers: list[Any]) -> Any:  # noqa: ANN401
    """Appends the containers that it makes to `containers`, in the order of a `Tree`."""
    if isinstance(template, Leaf):
        return leaves[template.position]
    if isinstance(template, Shared):
        return containers[template.position]
    position, kind = len(containers), template.kind
    # An object exists before its children, which may refer to it.
    containers.append(None if _find_registration(kind) else _get_base(kind).__new__(kind))
    children = {key: build(child, leaves, containers) for key, child in template.children.items()}
    if containers[position] is None:
        containers[position] = join(kind, template.context, children)
    else:
        _fill(containers[position], children)
    return containers[position]


def gather(
    template: Template, value: object, leaves: list[Any], containers: list[Any], path: Path = ()
) -> None:
    """Takes apart a value that should be like the one that `template` was made of."""
    if isinstance(template, Leaf):
        leaves.append(value)
        return
    if isinstance(template, Shared):
        if containers[template.position] is not value:
            raise MismatchError(path, "is an object of its own, but was shared in the example")
        return
    parts = split(value) if type(value) is template.kind else None
    if parts is None:
        found = f"a {type(value).__name__}, not a {template.kind.__name__}"
        raise MismatchError(path, f"differs in structure from the example: it is {found}")
    context, children = parts
    if children.keys() != template.children.keys() or context != template.context:
        found = f"{list(children)}, not {list(template.children)}"
        raise MismatchError(path, f"differs in structure from the example: it has {found}")
    containers.append(value)
    for key, child in template.children.items():
        gather(child, children[key], leaves, containers, (*path, key))


def map_leaves(function: Callable[[Any], object], value: object) -> Any:  # noqa: ANN401 - anything.
    tree = Tree()
    template = tree.add(value)
    return build(template, [function(leaf) for leaf in tree.leaves], [])
