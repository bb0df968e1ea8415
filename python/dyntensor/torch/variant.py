"""One compiled version of a module: how a call becomes the model's inputs, and back."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, NamedTuple

import torch
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
from torch.utils import _pytree as pytree

from dyntensor.errors import RunError
from dyntensor.model import Model
from dyntensor.torch import trees
from dyntensor.torch.example import Call, Names
from dyntensor.torch.signature import Arguments, Fixed, Signature, TensorForm
from dyntensor.torch.tensors import (
    copy_in_order,
    get_axis_order,
    get_gaps,
    may_overlap,
    to_numpy,
    to_torch,
)

#: The key in a model's metadata of what tracing has assumed of the sizes.
GUARD_KEY = "torch.guard"

Sizes = dict[str, int]


@functools.cache
def _compile_formula(text: str) -> CodeType:
    return compile(text, "<sizes>", "eval")


@dataclass(frozen=True)
class Formula:
    """A function of the sizes of a call, in the notation of PyTorch's guards."""

    text: str

    def evaluate(self, sizes: Sizes) -> Any:  # noqa: ANN401 - a number.
        return eval(_compile_formula(self.text), SYMPY_INTERP, {"L": sizes})


class Step(NamedTuple):
    """An op that PyTorch runs. Its arguments may be `Formula`s."""

    op: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def run(self, sizes: Sizes, *first: object) -> Any:  # noqa: ANN401 - a tensor or a list.
        args, kwargs = pytree.tree_map_only(
            Formula, lambda formula: formula.evaluate(sizes), (self.args, self.kwargs)
        )
        op: Any = (
            operator.getitem if self.op == "getitem" else operator.attrgetter(self.op)(torch.ops)
        )
        return op(*first, *args, **kwargs)


def _run_steps(steps: Sequence[Step], sizes: Sizes, *first: object) -> object:
    for step in steps:
        first = (step.run(sizes, *first),)
    return first[0]


class Argument(NamedTuple):
    position: int


@dataclass(frozen=True)
class Output:
    position: int
    is_number: bool = False
    is_complex: bool = False
    #: The order of the axes in memory, unless the result is contiguous.
    order: tuple[int, ...] | None = None

    def convert(self, array: Any) -> object:  # noqa: ANN401 - an array or a list.
        if self.is_number:
            return array.item()
        tensor = to_torch(array)
        tensor = torch.view_as_complex(tensor) if self.is_complex else tensor
        return copy_in_order(tensor, self.order) if self.order else tensor


class View(NamedTuple):
    """Shares the memory of an argument or of an output."""

    base: Argument | Output
    steps: tuple[Step, ...]


Result = Argument | Output | View | Fixed


@dataclass
class Plan:
    """All that a call needs besides the model."""

    signature: Signature
    names: Names
    #: The model's names for leaves of the call.
    inputs: dict[int, str]
    outputs: list[str]
    #: The leaves of `returned` and `updates`.
    results: list[Result]
    returned: trees.Template
    #: The new contents of containers among the arguments, by their position.
    updates: dict[int, trees.Node] = field(default_factory=dict)
    #: The new values of tensors among the arguments, by their position.
    writes: dict[int, Output] = field(default_factory=dict)
    #: Further inputs, for which PyTorch draws random numbers.
    draws: dict[str, tuple[Step, ...]] = field(default_factory=dict)
    #: The leaf and the axis of each size that formulas refer to; an int has no axis.
    sizes: list[tuple[int, int | None]] = field(default_factory=list)
    #: The order in memory of the tensors whose strides decide the result.
    orders: dict[int, tuple[int, ...]] = field(default_factory=dict)
    #: Whether these may not have gaps either.
    reads_storage: bool = False
    is_scripted: bool = False
    #: The gaps of the tensors that are written to or viewed, unless a step copies them first.
    gaps: dict[int, tuple[int, ...]] = field(default_factory=dict)


class Variant:
    def __init__(self, plan: Plan, model: Model) -> None:
        self.plan, self.model = plan, model
        used = {value.name for value in model.inputs}
        self._inputs = [(position, name) for position, name in plan.inputs.items() if name in used]
        self._used = used
        self._guard = Formula(model.metadata.get(GUARD_KEY, "True"))

    def takes_all(self, declared: Signature) -> bool:
        """Whether no call that fits `declared` needs another version."""
        pairs = zip(self.plan.signature.forms, declared.forms, strict=True)
        is_narrowed = any(
            type(a) is not type(b) or (isinstance(a, TensorForm) and a != b) for a, b in pairs
        )
        is_picky = self.plan.orders or self.plan.gaps or is_narrowed
        return self._guard.text == "True" and not is_picky

    def accept(self, call: Call) -> tuple[Arguments, Sizes] | None:
        """Returns what `run` needs, if this version is right for the call."""
        try:
            arguments = self.plan.signature.take(call)
        except trees.MismatchError:
            return None
        leaves = arguments.leaves
        sizes = {
            f"t{index}": leaves[position] if axis is None else leaves[position].shape[axis]
            for index, (position, axis) in enumerate(self.plan.sizes)
        }
        fits = self._guard.evaluate(sizes) and all(
            get_axis_order(leaves[at]) == order for at, order in self.plan.orders.items()
        )
        fits = fits and all(get_gaps(leaves[at]) == gaps for at, gaps in self.plan.gaps.items())
        return (arguments, sizes) if fits else None

    def run(self, arguments: Arguments, sizes: Sizes) -> object:
        plan, (leaves, containers) = self.plan, arguments
        self._check_memory(leaves)
        inputs = {name: to_numpy(leaves[position]) for position, name in self._inputs}
        for name, steps in plan.draws.items():
            # Numbers that go unused still move the generator on.
            drawn: Any = _run_steps(steps, sizes)
            if name in self._used:
                inputs[name] = to_numpy(drawn)
        arrays = self.model.run(inputs)
        made: dict[Output | int, object] = {}

        def get(result: Result) -> object:
            if isinstance(result, Output):
                if result not in made:
                    made[result] = result.convert(arrays[plan.outputs[result.position]])
                return made[result]
            if isinstance(result, View):
                if id(result) not in made:
                    base: Any = get(result.base)
                    made[id(result)] = _run_steps(result.steps, sizes, base.detach())
                return made[id(result)]
            return leaves[result.position] if isinstance(result, Argument) else result.get()

        for position, output in plan.writes.items():
            leaves[position].detach().copy_(get(output))
        results = [get(result) for result in plan.results]
        returned = trees.build(plan.returned, results, containers)
        for position, (kind, context, templates) in plan.updates.items():
            children = {key: trees.build(t, results, containers) for key, t in templates.items()}
            trees.overwrite(containers[position], trees.join(kind, context, children))
        return returned

    def _check_memory(self, leaves: list[Any]) -> None:
        """The model reads dense copies, as it were, and writes when it has finished."""
        plan = self.plan

        def spell(position: int) -> str:
            return repr(plan.names.spell(plan.signature.paths[position]))

        for written in plan.writes:
            for other, leaf in enumerate(leaves):
                is_other = other != written and isinstance(leaf, torch.Tensor)
                if is_other and may_overlap(leaves[written], leaf):
                    raise RunError(
                        f"the module writes to {spell(written)}, which shares its memory with "
                        f"{spell(other)}; pass a clone of one of them"
                    )
        for position, order in plan.orders.items() if plan.reads_storage else ():
            if (
                leaves[position].storage_offset()
                or not leaves[position].permute(order).is_contiguous()
            ):
                raise RunError(
                    f"the module uses `as_strided`, and {spell(position)} is only a part of its "
                    "storage; pass a clone"
                )
