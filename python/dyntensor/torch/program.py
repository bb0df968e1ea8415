"""What several steps need to know of a `torch.export` program."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple
from unittest import mock

import torch
from torch._library.fake_impl import FakeImplCtx
from torch.export.graph_signature import InputKind
from torch.fx.experimental import _config as shape_config


class Interface(NamedTuple):
    inputs: Sequence[str]
    outputs: Sequence[str]
    #: The positions of the program's inputs and outputs that are constants, and have no names.
    fixed: Sequence[int] = ()
    fixed_outputs: Sequence[int] = ()
    #: For the first inputs, the names of their axes.
    axes: Sequence[dict[int, str]] = ()
    #: Whether the caller checks the sizes, with a guard from the metadata. If not, the model does.
    has_guard: bool = False


def get_user_inputs(program: torch.export.ExportedProgram) -> list[torch.fx.Node]:
    nodes = program.graph.find_nodes(op="placeholder")
    specs = program.graph_signature.input_specs
    return [n for n, spec in zip(nodes, specs, strict=True) if spec.kind == InputKind.USER_INPUT]


def get_graphs(program: torch.export.ExportedProgram) -> list[torch.fx.Graph]:
    modules = program.graph_module.modules()
    return [module.graph for module in modules if isinstance(module, torch.fx.GraphModule)]


def _make_step(steps: torch.Tensor) -> torch.Tensor:
    return steps.new_zeros(steps.shape[1:])


@contextmanager
def _multiplying_copies() -> Iterator[None]:
    """`matmul` tries to view its factors, and so asks whether a transposed axis has size 1."""
    op, key = torch.ops.aten.matmul.default, torch._C.DispatchKey.CompositeImplicitAutograd
    multiply = op.py_kernels[key]

    def multiply_copies(*factors: torch.Tensor, **options: object) -> object:
        dense = torch.contiguous_format
        return multiply(*(factor.clone(memory_format=dense) for factor in factors), **options)

    with (
        mock.patch.dict(op.py_kernels, {key: multiply_copies}),
        mock.patch.dict(op._dispatch_cache, clear=True),
    ):
        yield


@contextmanager
def keeping_sizes_dynamic() -> Iterator[None]:
    """Otherwise sizes of 0 and 1 are special cases, and `nn.LSTM` and `nn.GRU` are unrolled."""
    with ExitStack() as patches:
        patches.enter_context(shape_config.patch(backed_size_oblivious=True))
        patches.enter_context(_multiplying_copies())
        # To get an example of a step, `scan` asks whether there are any.
        scan = importlib.import_module("torch._higher_order_ops.scan")
        patches.enter_context(mock.patch.object(scan, "first_slice_copy", _make_step))
        # torchvision's `nms` would claim that at least two boxes are kept.
        new_size = FakeImplCtx.new_dynamic_size
        patches.enter_context(mock.patch.object(FakeImplCtx, "create_unbacked_symint", new_size))
        # PyTorch 2.10 lacks these.
        with suppress(ImportError):
            recurrent = importlib.import_module("torch.export._patches")
            patches.enter_context(recurrent.register_lstm_while_loop_decomposition())
            patches.enter_context(recurrent.register_gru_while_loop_decomposition())
        yield


def get_guard(program: torch.export.ExportedProgram) -> str:
    """Returns what tracing has assumed of the sizes, such as the way that an `if` went."""
    values = [node.meta.get("val") for node in get_user_inputs(program)]
    sizes = [
        (size, isinstance(value, torch.Tensor))
        for value in values
        for size in (value.shape if isinstance(value, torch.Tensor) else [value])
        if isinstance(size, torch.SymInt)
    ]
    if not sizes:
        return "True"
    symbols = [size for size, _ in sizes]
    text = symbols[0].node.shape_env.produce_guards_expression(symbols, ignore_static=False)
    given = {f"0 <= L['t{index}']" for index, (_, is_axis) in enumerate(sizes) if is_axis}
    return "True" if not text or set(text.split(" and ")) <= given else str(text)
