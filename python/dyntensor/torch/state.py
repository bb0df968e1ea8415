"""Finds what a module keeps between calls, and shields the module from being compiled.

Everything that a callable can reach is a place: the attributes of modules and objects, the items
of their lists and dicts, and the variables that functions close over. A place that a call changes
is state, and becomes one more argument.
"""

from __future__ import annotations

import collections
import copy
import enum
import functools
import types
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeAlias

import torch

from dyntensor.errors import CompileError
from dyntensor.torch import trees
from dyntensor.torch.detection import is_set_up
from dyntensor.torch.example import Call, Function, is_scripted
from dyntensor.torch.tensors import have_same_bits

#: The value of each place, by the position of its holder.
Contents: TypeAlias = list[dict[Any, Any]]

_TABLES = ("_parameters", "_buffers", "_modules")
#: `nn.LSTM` renews these whenever its parameters are other objects.
_DERIVED = ("_flat_weights", "_flat_weight_refs")


class Absent(enum.Enum):
    """Stands for an attribute that has not been set yet."""

    ABSENT = enum.auto()


class _Holder(NamedTuple):
    """Some places. A list or a variable is a single one, whose key is None."""

    name: str
    target: Any
    #: If given, the other keys of a dict are of no concern.
    keys: tuple[str, ...] | None = None
    #: Whether what the first call leaves here is constant.
    is_set_up: bool = False

    def read(self) -> dict[Any, Any]:
        target = self.target
        if isinstance(target, list | collections.deque):
            return {None: list(target)}
        if isinstance(target, dict):
            return {key: target[key] for key in self.keys or target if key in target}
        if isinstance(target, types.CellType):
            with suppress(ValueError):
                return {None: target.cell_contents}
        return {key: getattr(target, key) for key in self.keys or () if hasattr(target, key)}

    def write(self, key: Any, value: Any) -> None:  # noqa: ANN401 - anything.
        target, is_absent = self.target, value is Absent.ABSENT
        if isinstance(target, list | collections.deque):
            trees.overwrite(target, value)
        elif isinstance(target, dict):
            target.pop(key, None) if is_absent else target.__setitem__(key, value)
        else:
            name = "cell_contents" if key is None else key
            if not is_absent:
                object.__setattr__(target, name, value)
            elif key in self.read():
                object.__delattr__(target, name)

    def spell(self, key: object) -> str:
        return self.name if key is None else f"{self.name}.{key}".lstrip(".")

    def compare(self, contents: dict[Any, Any]) -> Iterator[tuple[Any, Any, Any]]:
        """Gives each key with its value in `contents`, and its present one."""
        present = self.read()
        for key in contents | present:
            yield key, contents.get(key, Absent.ABSENT), present.get(key, Absent.ABSENT)


def _find_holders(root: Function) -> list[_Holder]:
    holders: list[_Holder] = []
    seen: dict[int, object] = {}
    pending: collections.deque[tuple[str, Any]] = collections.deque([("", root)])

    def hold(holder: _Holder) -> None:
        holders.append(holder)
        for key, value in holder.read().items():
            # A module's tables are left out of names, as they are in its `state_dict`.
            name = holder.name if type(key) is str and key in _TABLES else holder.spell(key)
            pending.append((name, tuple(value) if key is None and type(value) is list else value))

    while pending:
        name, value = pending.popleft()
        if id(value) in seen or is_scripted(value):
            continue
        seen[id(value)] = value
        if isinstance(value, tuple):
            pending += ((f"{name}.{index}", item) for index, item in enumerate(value))
        elif isinstance(value, types.CellType):
            holders.append(cell := _Holder(name, value))
            pending += ((name, content) for content in cell.read().values())
        elif isinstance(value, dict | list | collections.deque):
            hold(_Holder(name, value))
        elif isinstance(value, types.MethodType):
            pending += [(name, value.__self__), (name, value.__func__)]
        elif isinstance(value, functools.partial):
            pending += [(name, value.func), (name, value.args), (name, value.keywords)]
        elif isinstance(value, types.FunctionType):
            pending += zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
            pending.append((name, value.__defaults__))
            if keys := _find_globals(value):
                hold(_Holder("", value.__globals__, keys))
        elif isinstance(value, torch.fx.GraphModule):
            hold(_Holder(name, vars(value), _TABLES))
        elif trees.is_plain_object(value):
            if slots := trees.get_slots(type(value)):
                hold(_Holder(name, value, tuple(slots)))
            if is_set_up(value):
                hold(_Holder(name, vars(value), is_set_up=True))
            else:
                pending.append((name, getattr(value, "__dict__", None)))
            entry = "forward" if isinstance(value, torch.nn.Module) else "__call__"
            pending.append((name, getattr(type(value), entry, None)))
    return holders


def _find_globals(function: types.FunctionType) -> tuple[str, ...]:
    """Leaves out the objects and functions of libraries, from which everything can be reached."""

    def is_followed(value: object) -> bool:
        if isinstance(value, types.FunctionType):
            return value.__globals__ is function.__globals__
        data = (torch.Tensor, torch.nn.Module, list, dict, tuple, int, float, types.NoneType)
        return isinstance(value, data) or type(value).__module__ == function.__module__

    if (function.__module__ or "").partition(".")[0] == "torch":
        return ()
    known = function.__globals__
    return tuple(n for n in function.__code__.co_names if n in known and is_followed(known[n]))


def _map_tensors(function: Function, value: object) -> Any:  # noqa: ANN401 - anything.
    """Does not enter what is a holder itself."""
    if isinstance(value, torch.Tensor):
        return function(value)
    if not isinstance(value, tuple) or not (parts := trees.split(value)):
        return value
    children = {key: _map_tensors(function, child) for key, child in parts[1].items()}
    is_same = all(new is old for new, old in zip(children.values(), value, strict=True))
    return value if is_same else trees.join(type(value), parts[0], children)


def _is_same(old: Any, new: Any) -> bool:  # noqa: ANN401 - anything.
    if old is new:
        return True
    if type(old) is not type(new):
        return False
    if type(old) in (list, tuple):
        return len(old) == len(new) and all(map(_is_same, old, new))
    return isinstance(old, int | float | str | torch.Size | torch.device) and old == new


class _Copier:
    """Copies each tensor once, so that tied weights and views stay what they are."""

    def __init__(self) -> None:
        self._memo: dict[int, Any] = {}
        self._originals: dict[int, tuple[torch.Tensor, int]] = {}

    def __call__(self, tensor: torch.Tensor) -> torch.Tensor:
        if torch.nn.parameter.is_lazy(tensor):
            raise CompileError("the module has lazy parameters; call it once before compiling it")
        if id(tensor) not in self._memo:
            made = copy.deepcopy(tensor if tensor.is_leaf else tensor.detach(), self._memo)
            self._memo[id(tensor)] = made
            self._originals[id(made)] = tensor, made._version
        result: torch.Tensor = self._memo[id(tensor)]
        return result

    def is_written(self, value: object) -> bool:
        if isinstance(value, list | tuple):
            return any(self.is_written(item) for item in value if not isinstance(item, list))
        if not isinstance(value, torch.Tensor) or id(value) not in self._originals:
            return False
        original, version = self._originals[id(value)]
        # Batch normalisation, and writes through `.data`, leave the version alone.
        return value._version != version or not have_same_bits(value, original)


class Snapshot:
    """A callable as it is now, in evaluation mode and with copies of its tensors."""

    def __init__(self, module: Function) -> None:
        self.module = module
        self._holders = _find_holders(module)
        self._places: dict[str, tuple[_Holder, Any]] = {}
        self._contents = self._copy([holder.read() for holder in self._holders], _Copier())
        parts = module.modules() if isinstance(module, torch.nn.Module) else ()
        attributes = {id(vars(part)) for part in parts}
        for holder, contents in zip(self._holders, self._contents, strict=True):
            if id(holder.target) in attributes and "training" in contents:
                contents["training"] = False

    @contextmanager
    def install(self, contents: Contents | None = None) -> Iterator[None]:
        """Lends the callable the snapshot's contents, and undoes all that happens to it."""
        before = [holder.read() for holder in self._holders]
        try:
            self._write(contents or self._contents)
            yield
        finally:
            self._write(before)

    def call(self, function: Function, call: Call) -> object:
        """Calls the module, or what stands for it, with the state in `call`, and updates that."""
        args, kwargs, state = call
        places = {name: self._places[name] for name in state}
        before = [(holder, holder.read()) for holder, _ in places.values()]
        try:
            for name, (holder, key) in places.items():
                holder.write(key, state[name])
            returned = function(*args, **kwargs)
            for name, (holder, key) in places.items():
                state[name] = holder.read().get(key, Absent.ABSENT)
            return returned
        finally:
            for (holder, contents), (_, key) in zip(before, places.values(), strict=True):
                holder.write(key, contents.get(key, Absent.ABSENT))

    def find_state(self, call: Call) -> dict[str, Any]:
        """Makes the call, and returns the first values of the further places that it changes."""
        copier, changed = _Copier(), []
        contents = self._copy(self._contents, copier)
        with self.install(contents):
            self.call(self.module, call)
            for holder, given, kept in zip(self._holders, contents, self._contents, strict=True):
                if holder.is_set_up:
                    kept.update(holder.read())
                    continue
                for key, old, new in holder.compare(given):
                    is_changed = not _is_same(old, new) or copier.is_written(new)
                    if is_changed and not any(name in holder.spell(key) for name in _DERIVED):
                        changed.append((holder, key, old, new))
        if any(isinstance(new, types.FunctionType) for *_, new in changed):
            # The first call installs hooks, as Hugging Face's models do, and notes that it has.
            changed = [c for c in changed if not callable(c[3]) and trees.holds_tensor(c[2:])]
        with self.install():
            found = {self._name(h, key): h.read().get(key, Absent.ABSENT) for h, key, *_ in changed}
            copier = _Copier()
            copies: dict[str, Any] = trees.map_leaves(lambda v: _map_tensors(copier, v), found)
        return copies

    def _name(self, holder: _Holder, key: object) -> str:
        name = holder.spell(key) or "state"
        while (known := self._places.setdefault(name, (holder, key)))[1] != key or (
            known[0].target is not holder.target
        ):
            name += "_"
        return name

    def _write(self, contents: Contents) -> None:
        for holder, wanted in zip(self._holders, contents, strict=True):
            for key, value, present in holder.compare(wanted):
                is_list = key is None and isinstance(holder.target, list | collections.deque)
                if not (_is_same(value, present) if is_list else value is present):
                    holder.write(key, value)

    def _copy(self, contents: Contents, copier: _Copier) -> Contents:
        def copy_values(holder: _Holder, values: Mapping[Any, Any]) -> dict[Any, Any]:
            if isinstance(holder.target, list | collections.deque):
                return {None: [_map_tensors(copier, item) for item in values[None]]}
            return {key: _map_tensors(copier, value) for key, value in values.items()}

        return list(map(copy_values, self._holders, contents))
