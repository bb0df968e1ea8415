"""Leaves the drawing of random numbers to PyTorch, so that they follow `torch.manual_seed`."""

from __future__ import annotations

import operator
from contextlib import suppress
from typing import Any

import torch
from torch.fx import Node

from dyntensor.torch.replay import Replayer, UnknownError, get_traced_order
from dyntensor.torch.variant import Step

aten: Any = torch.ops.aten

_FACTORIES = (aten.rand, aten.randn, aten.randint, aten.randperm, aten.normal)
#: These use no more than the shape of their first operand.
_LIKE = (aten.rand_like, aten.randn_like, aten.randint_like)
_FILLS = (
    *(aten.uniform_, aten.normal_, aten.bernoulli_, aten.exponential_, aten.random_),
    *(aten.cauchy_, aten.geometric_, aten.log_normal_),
)


@torch.library.custom_op("dyntensor::random_input", mutates_args=())  # type: ignore[untyped-decorator]
def random_input(like: torch.Tensor, position: int) -> torch.Tensor:
    """Stands for a further input of the model."""
    raise NotImplementedError("only a compiled model has this input")


random_input.register_fake(lambda like, position: torch.empty_like(like))
RANDOM_INPUT = torch.ops.dyntensor.random_input.default


def is_random(node: Node) -> bool:
    op: Any = node.target
    if torch.Tag.nondeterministic_seeded not in getattr(op, "tags", ()):
        return False
    given = _get_operands(node)
    return all(given.get(name, True) for name in ("train", "training", "dropout_p", "dropout"))


def _get_operands(node: Node) -> dict[str, Any]:
    op: Any = node.target
    defaults = {argument.name: argument.default_value for argument in op._schema.arguments}
    return defaults | dict(zip(defaults, node.args, strict=False)) | dict(node.kwargs)


def take_out_draws(
    program: torch.export.ExportedProgram, replayer: Replayer
) -> list[tuple[Step, ...]]:
    """Replaces the random numbers whose shape is known beforehand, and says how to draw them."""
    draws: list[tuple[Step, ...]] = []
    for node in list(filter(is_random, program.graph.nodes)):
        with suppress(UnknownError), program.graph.inserting_before(node):
            _replace(node, replayer, draws)
    if draws:
        program.graph_module.recompile()
    return draws


def _replace(node: Node, replayer: Replayer, draws: list[tuple[Step, ...]]) -> None:
    """Computes an op as PyTorch's kernel does, from numbers that depend on no tensor."""
    op: Any = node.target
    packet, given = op.overloadpacket, _get_operands(node)
    first: Any = node.args[0]

    def emit(target: Any, *args: Any, **kwargs: Any) -> Node:  # noqa: ANN401 - any op.
        made = node.graph.call_function(target, args, kwargs)
        made.meta.update(node.meta)
        return made

    def become(target: Any, *args: Any) -> None:  # noqa: ANN401 - any op.
        node.target, node.args, node.kwargs = target, args, {}

    def draw(like: Node, *steps: Step) -> Node:
        draws.append(steps)
        return emit(RANDOM_INPUT, like, len(draws) - 1)

    def step(op: object, *args: object, **kwargs: object) -> Step:
        return replayer.describe(op, args, kwargs)

    def fill(like: Node, *steps: Step) -> Node:
        value = like.meta["val"]
        order = list(get_traced_order(value) or range(value.dim()))
        empty = step(aten.empty_permuted.default, list(value.shape), order, dtype=value.dtype)
        return draw(like, empty, *steps)

    tensors = [each for each in node.all_input_nodes if torch.is_tensor(each.meta.get("val"))]
    dtype = node.meta["val"].dtype if torch.is_tensor(node.meta.get("val")) else None
    if op == aten.multinomial.default and (given["num_samples"] == 1 or not given["replacement"]):
        scores = emit(aten.div.Tensor, first, fill(first, step(aten.exponential_.default)))
        become(operator.getitem, emit(aten.topk.default, scores, given["num_samples"]), 1)
    elif op == aten.bernoulli.default:
        is_below = emit(aten.lt.Tensor, fill(first, step(aten.uniform_.default)), first)
        become(aten.type_as.default, is_below, first)
    elif packet == aten.normal and tensors:
        shaped = emit(aten.add.Tensor, tensors[0], tensors[-1])
        scaled = emit(aten.mul.Tensor, fill(shaped, step(aten.normal_.default)), given["std"])
        become(aten.add.Tensor, scaled, given["mean"])
    elif packet in (aten.dropout, aten.dropout_):
        kept = 1 - given["p"]
        if 0 < kept < 1:
            mask = fill(first, step(aten.bernoulli_.float, kept), step(aten.div_.Scalar, kept))
            become(aten.mul.Tensor if packet == aten.dropout else aten.mul_.Tensor, first, mask)
    elif packet in _FACTORIES:
        made = step(op, *node.args, **node.kwargs)
        shape = [given["n"]] if packet == aten.randperm else given["size"]
        become(aten.clone.default, draw(emit(aten.zeros.default, shape, dtype=dtype), made))
    elif packet in _LIKE:
        made = step(op, *node.args[1:], **node.kwargs)
        become(aten.clone.default, fill(emit(aten.zeros_like.default, first, dtype=dtype), made))
    elif packet in _FILLS:
        become(aten.copy_.default, first, fill(first, step(op, *node.args[1:], **node.kwargs)))
