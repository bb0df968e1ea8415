"""The call that a module is compiled for, and the names of its values."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Final, TypeAlias

import torch

from dyntensor.torch.trees import Path

Function: TypeAlias = Callable[..., Any]
#: The positional arguments, the keyword arguments, and what the module keeps between calls.
Call: TypeAlias = tuple[tuple[Any, ...], dict[str, Any], dict[str, Any]]
#: What may vary in the leaves of a call: for an int a name or a `Dim`, for a tensor those by axis.
Freedoms: TypeAlias = dict[Path, Any]

ARGS: Final = 0
KWARGS: Final = 1
STATE: Final = 2


class NamesError(ValueError):
    """The user's names do not fit the module's inputs or outputs."""


@dataclass(frozen=True)
class Names:
    parameters: Sequence[str] = ()
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()

    def spell(self, path: Path) -> str:
        """Returns what the user calls a part of a call."""
        if len(path) < 2:
            return "kwargs" if path == (KWARGS,) else "args"
        group, first, *rest = path
        if group == ARGS:
            first = dict[Any, str](enumerate(self.parameters)).get(first, f"input_{first}")
        return ".".join(map(str, [first, *rest]))

    def choose(self, inputs: Sequence[str], outputs: Sequence[str]) -> tuple[list[str], list[str]]:
        """Puts the user's names in the place of the first proposals, and makes the rest unique."""
        taken = {*self.inputs, *self.outputs}

        def complete(given: Sequence[str], proposed: Sequence[str], noun: str) -> list[str]:
            if len(given) > len(proposed):
                raise NamesError(
                    f"{noun}_names has {len(given)} names, but the {noun}s are {list(proposed)}"
                )
            return [*given, *_make_unique(proposed[len(given) :], taken)]

        return complete(self.inputs, inputs, "input"), complete(self.outputs, outputs, "output")


def _make_unique(names: Iterable[str], taken: set[str]) -> Iterable[str]:
    for proposal in names:
        name = proposal
        while name in taken:
            name = f"new_{name}"
        taken.add(name)
        yield name


def spell_result(path: Path) -> str:
    is_named = bool(path) and not isinstance(path[0], int)
    return ".".join(map(str, path if is_named else ("output", *path)))


@dataclass(frozen=True)
class Example:
    call: Call
    freedoms: Freedoms
    names: Names
    #: The leaves that are known to be written to.
    written: frozenset[Path] = field(default_factory=frozenset)


def get_axis_name(dim: object) -> str:
    return dim if isinstance(dim, str) else getattr(dim, "__name__", "")


def is_scripted(module: object) -> bool:
    return isinstance(module, torch.jit.ScriptModule | torch.jit.ScriptFunction)


def get_entry(module: Function) -> Any:  # noqa: ANN401 - TorchScript's methods have no stubs.
    """A scripted `nn.LSTM` has no `forward` but overloads, of which the first takes a tensor."""
    return getattr(module, "forward", None) or getattr(module, "forward__0", module)


def get_parameter_names(module: Function) -> list[str]:
    function = get_entry(module)
    if hasattr(function, "schema"):
        names = [argument.name for argument in function.schema.arguments]
        return names[isinstance(module, torch.jit.ScriptModule) :]
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:
        # A built-in function, such as `torch.add`.
        return []
