"""Traces a module into a `torch.export` program whose inputs and outputs are flat."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
from torch._subclasses import FakeTensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from dyntensor.errors import CompileError
from dyntensor.torch import trees
from dyntensor.torch.diagnostics import keep_users_lines
from dyntensor.torch.draws import take_out_draws
from dyntensor.torch.example import Call, Example, Function, get_axis_name, spell_result
from dyntensor.torch.outlining import outline_loops
from dyntensor.torch.program import Interface, get_graphs, keeping_sizes_dynamic
from dyntensor.torch.replay import Replayer
from dyntensor.torch.signature import Fixed, Form, Signature, TensorForm
from dyntensor.torch.source import ProgramSource
from dyntensor.torch.tensors import (
    copy_in_order,
    copy_like,
    get_axis_order,
    get_gaps,
    get_number_type,
)
from dyntensor.torch.variant import Argument, Output, Plan, Result, View

_Gaps = dict[int, tuple[int, ...]]


class _Outputs:
    """Collects the tensors that the program returns."""

    def __init__(self, arguments: list[Any]) -> None:
        self.tensors: list[torch.Tensor] = []
        self.names: list[str] = []
        self._known: dict[int, Result] = {id(v): Argument(at) for at, v in enumerate(arguments)}

    def add(self, value: Any, name: str) -> Output:  # noqa: ANN401 - a tensor or a number.
        dtype = get_number_type(value)
        self.tensors.append(torch.scalar_tensor(value, dtype=dtype) if dtype else value)
        self.names.append(name)
        return Output(len(self.names) - 1, bool(dtype), not dtype and value.is_complex())

    def describe(self, value: object, name: str, is_returned: bool) -> Result:
        known = self._known.get(id(value))
        if not isinstance(value, (torch.Tensor, *trees.NUMBERS)):
            return known or Fixed.of(value, name)
        if type(value) in (bool, int, float):
            return Fixed(value)
        # The model has all that is returned, since a saved library has nothing else.
        if known is None or (is_returned and isinstance(known, Argument)):
            self._known.setdefault(id(value), self.add(value, name))
        return self._known[id(value)]

    def add_shared_bases(self) -> None:
        """Adds the tensors of which several outputs are views."""
        bases = [tensor._base for tensor in self.tensors if tensor._base is not None]
        for base in bases:
            if sum(other is base for other in bases) > 1 and id(base) not in self._known:
                self._known[id(base)] = self.add(base, "base")


class _FlatModule(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, module: Function, trace: _Trace) -> None:
        super().__init__()
        # As a submodule, its weights are parameters of the program, and keep their names.
        self.module = module if isinstance(module, torch.nn.Module) else None
        self.trace = trace

    def forward(self, inputs: list[Any]) -> list[torch.Tensor]:
        # Otherwise nodes know only their lines in functions that are called `forward`.
        mode: Any = get_proxy_mode()
        mode.tracer._record_forward_stack_traces_only = False
        return self.trace(inputs)


class _Trace:
    """Takes the leaves that vary, and notes in `plan` what becomes of its outputs."""

    def __init__(self, run: Callable[[Call], object], example: Example, gaps: _Gaps) -> None:
        self._run, self._example, self._gaps = run, example, gaps
        self.tree = trees.Tree()
        self.signature = Signature.of(example, self.tree)
        forms = enumerate(self.signature.forms)
        self.varying = [position for position, form in forms if not isinstance(form, Fixed)]

    def __call__(self, inputs: list[Any]) -> list[torch.Tensor]:
        leaves = [form.get() if isinstance(form, Fixed) else None for form in self.signature.forms]
        for position, value in zip(self.varying, inputs, strict=True):
            if self._gaps.get(position):
                leaves[position] = copy_like(value, self.tree.leaves[position])
            else:
                leaves[position] = value.clone() if isinstance(value, torch.Tensor) else value
        tensors: dict[int, Any] = {i: v for i, v in enumerate(leaves) if torch.is_tensor(v)}
        before = {at: (tensor._version, str(tensor.shape)) for at, tensor in tensors.items()}
        containers: list[Any] = []
        call = trees.build(self.signature.template, leaves, containers)
        contents = [trees.read(container) for container in containers]

        # Tracing would miss what is done through `.data`.
        data = property(torch.Tensor.detach, _set_data)
        with mock.patch.object(FakeTensor, "data", data, create=True):
            returned = self._run(call)

        names, paths = self._example.names, self.signature.paths
        tree, outputs = trees.Tree(known=containers), _Outputs(leaves)
        template = tree.add(returned)
        results = [
            outputs.describe(leaf, spell_result(path), is_returned=True)
            for path, leaf in zip(tree.paths, tree.leaves, strict=True)
        ]
        updates = {}
        for position, container in enumerate(containers):
            context, children = trees.read(container)
            if not trees.are_identical(children, contents[position][1]):
                path = self.tree.container_paths[position]
                updates[position] = tree.add_children(type(container), context, children, path)
        for path, leaf in list(zip(tree.paths, tree.leaves, strict=True))[len(results) :]:
            results.append(outputs.describe(leaf, names.spell(path), is_returned=False))
        for node in [*tree.nodes.values(), *updates.values()]:
            Fixed.of(node.context, node.kind.__name__)
        writes = {}
        for position, tensor in tensors.items():
            name, (version, shape) = names.spell(paths[position]), before[position]
            if tensor._version != version or paths[position] in self._example.written:
                if str(tensor.shape) != shape:
                    raise CompileError(f"the module changes the shape of '{name}' in place")
                writes[position] = outputs.add(tensor, name)
        for position, form in enumerate(self.signature.forms):
            if isinstance(form, Fixed) and form.check(leaves[position]):
                name = names.spell(paths[position])
                raise CompileError(f"the module changes '{name}'; make that a tensor")
        outputs.add_shared_bases()
        if not outputs.tensors:
            outputs.add(True, "done")
        self.plan = Plan(
            self.signature, names, {}, outputs.names, results, template, updates, writes
        )
        return outputs.tensors


def _set_data(tensor: torch.Tensor, value: torch.Tensor) -> None:
    if (tensor.dtype, str(tensor.shape)) != (value.dtype, str(value.shape)):
        raise TypeError("an assignment to `.data` must keep the shape and the type")
    tensor.copy_(value)


def _as_dims(freedom: object) -> object:
    if isinstance(freedom, dict):
        return {axis: _as_dims(dim) for axis, dim in freedom.items()}
    return torch.export.Dim.DYNAMIC if isinstance(freedom, str) else freedom


def _narrow(form: Form, traced: object) -> Form:
    """Tracing may have fixed sizes that were left to it."""
    if isinstance(form, TensorForm) and isinstance(traced, torch.Tensor):
        return form._replace(shape=tuple(n if type(n) is int else None for n in traced.shape))
    return Fixed(traced) if type(traced) is int else form


def capture(
    module: Function, run: Callable[[Call], object], example: Example
) -> tuple[Plan, ProgramSource]:
    """Traces `run`, which calls `module`.

    Gaps in an argument can only turn views of it into copies, so it is traced without them first.
    """
    plan, source = _capture(module, _Trace(run, example, {}), example)
    if any((gaps := plan.gaps).values()):
        plan, source = _capture(module, _Trace(run, example, gaps), example)
        plan.gaps |= gaps
    return plan, source


def _capture(module: Function, trace: _Trace, example: Example) -> tuple[Plan, ProgramSource]:
    paths = [trace.signature.paths[position] for position in trace.varying]
    # Tracing would take one tensor in two places for one argument.
    inputs = [
        copy_in_order(leaf, get_axis_order(leaf)) if isinstance(leaf, torch.Tensor) else leaf
        for leaf in (trace.tree.leaves[position] for position in trace.varying)
    ]
    dims = [_as_dims(example.freedoms.get(path)) for path in paths]
    with keeping_sizes_dynamic():
        flat = _FlatModule(module, trace)
        program = torch.export.export(flat, (inputs,), dynamic_shapes=(dims,), strict=False)

    for graph in get_graphs(program):
        keep_users_lines(graph)
    outline_loops(program.graph_module)
    plan, replayer = trace.plan, Replayer(program, trace.varying)
    plan.sizes = replayer.sizes
    _describe_memory(plan, replayer, dict(zip(trace.varying, inputs, strict=True)))
    shared = _find_aliased(plan).union(plan.writes)
    plan.gaps = {position: get_gaps(trace.tree.leaves[position]) for position in shared}
    forms = plan.signature.forms
    for position, node in replayer.inputs.items():
        forms[position] = _narrow(forms[position], node.meta.get("val"))
    fed = [position for position in trace.varying if not isinstance(forms[position], Fixed)]
    draws = take_out_draws(program, replayer)
    proposed = [example.names.spell(plan.signature.paths[position]) for position in fed]
    proposed += [f"random.{index}" for index in range(len(draws))]
    names, plan.outputs = example.names.choose(proposed, plan.outputs)
    plan.inputs = dict(zip(fed, names, strict=False))
    plan.draws = dict(zip(names[len(fed) :], draws, strict=True))

    def name_axes(position: int) -> dict[int, str]:
        freedom = example.freedoms.get(plan.signature.paths[position])
        axes = freedom if isinstance(freedom, dict) else {}
        return {axis: get_axis_name(dim) for axis, dim in axes.items()}

    fixed = [index for index, position in enumerate(trace.varying) if position not in fed]
    axes = [name_axes(position) for position in fed]
    interface = Interface(names, plan.outputs, fixed, axes=axes, has_guard=True)
    return plan, ProgramSource(program, interface)


def _find_aliased(plan: Plan) -> set[int]:
    views = (result for result in plan.results if isinstance(result, View))
    return {view.base.position for view in views if isinstance(view.base, Argument)}


def _describe_memory(plan: Plan, replayer: Replayer, inputs: dict[int, Any]) -> None:
    """Makes results share memory, and lie in it, as they do in eager mode."""
    outputs = {
        result: dataclasses.replace(result, order=replayer.get_order(result.position))
        for result in plan.results
        if isinstance(result, Output)
    }
    described = {old: replayer.find_view(old.position) or new for old, new in outputs.items()}
    plan.results = [described[r] if isinstance(r, Output) else r for r in plan.results]
    plan.reads_storage = replayer.reads_storage()
    # Whether `reshape` or `contiguous` copies depends on the strides.
    tensors = {at: value for at, value in inputs.items() if isinstance(value, torch.Tensor)}
    may_write = replayer.has_writes() and not all(map(torch.Tensor.is_contiguous, tensors.values()))
    if plan.writes or may_write or _find_aliased(plan) or plan.reads_storage:
        plan.orders = {position: get_axis_order(tensor) for position, tensor in tensors.items()}
