"""Translates a `torch.export` program to ONNX, with the parts of PyTorch's exporter.

As a whole, that drops assertions, and spends most of its time on rewrites that we do ourselves.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx_ir as ir
import onnxscript
import torch
from onnx_ir.passes import common as passes
from torch.export.graph_signature import OutputKind
from torch.onnx._internal.exporter import _core, _decomp, _flags, _fx_passes, _registration

from dyntensor.errors import CompileError
from dyntensor.torch import assertions, translations
from dyntensor.torch.diagnostics import find_line, quietly, refuse, summarize
from dyntensor.torch.program import Interface, get_graphs, get_guard, keeping_sizes_dynamic
from dyntensor.torch.variant import GUARD_KEY

#: The first with `Attention`.
_OPSET = 23
_ADVICE = "Express that step with other ops, or use torch.compile, which leaves it to PyTorch."


@functools.cache
def _get_registry() -> Any:  # noqa: ANN401 - PyTorch's private type.
    with quietly():
        registry = _registration.ONNXRegistry.from_torchlib(_OPSET)
        for target, function in (translations.TABLE | assertions.TABLE).items():
            registry.register_op(target, function)
    for target in translations.DECOMPOSED:
        registry.functions.pop(target.name(), None)
    return registry


@functools.cache
def _get_decompositions() -> dict[Any, Any]:
    translated = set(_decomp.get_onnx_implemented_overloads(_get_registry()))
    return dict(_decomp.create_onnx_friendly_decomposition_table(translated))


def is_translatable(op: object) -> bool:
    return bool(_get_registry().is_registered(op)) or op in _get_decompositions()


def write_onnx(program: torch.export.ExportedProgram, interface: Interface, path: Path) -> None:
    try:
        model = _flags.set_onnx_exporting_flag(_translate)(program, interface)
    except CompileError:
        raise
    except Exception as error:
        node = _find_node(error)
        problem = f"cannot translate {node.target if node else 'the program'}: {summarize(error)}"
        raise refuse(problem, node and find_line(node), _ADVICE) from error
    if interface.has_guard:
        model.metadata_props[GUARD_KEY] = get_guard(program)
    ir.save(model, path, external_data="weights")


def _find_node(error: Exception) -> torch.fx.Node | None:
    """Returns the node that the exporter was working on."""
    found, traceback = None, error.__traceback__
    while traceback:
        node = traceback.tb_frame.f_locals.get("node")
        found = node if isinstance(node, torch.fx.Node) else found
        traceback = traceback.tb_next
    return found


def _translate(program: torch.export.ExportedProgram, interface: Interface) -> ir.Model:
    registry = _get_registry()
    with keeping_sizes_dynamic():
        core = program.run_decompositions(dict(_get_decompositions()))
        _check_ops(core)
        _fx_passes.insert_type_promotion_nodes(core.graph_module)
    if not interface.has_guard:
        assertions.assert_input_sizes(core)
    for graph in get_graphs(core):
        assertions.prepare(graph)
        translations.narrow_floats(graph)
        translations.expose_storage(graph)
    model: ir.Model = _core._exported_program_to_onnx_program(core, registry=registry).model
    for body in [model.graph, *model.functions.values()]:
        _name_nodes(body)
        assertions.keep_alive(body)
    passes.InlinePass()(model)
    onnxscript.version_converter.convert_version(model, _OPSET, fallback=False)
    _name_values(model.graph, interface)
    passes.ClearMetadataAndDocStringPass()(model)
    passes.NameFixPass()(model)
    return model


def _check_ops(program: torch.export.ExportedProgram) -> None:
    for spec in program.graph_signature.output_specs:
        if spec.kind not in (OutputKind.USER_OUTPUT, OutputKind.TOKEN):
            raise CompileError(
                f"the program writes to '{spec.target}'; return the new value instead, or keep it "
                "in a buffer and compile the module with dyntensor.from_torch"
            )
    for graph in get_graphs(program):
        for node in graph.nodes:
            is_op = node.op == "call_function" and node.target is not operator.getitem
            if is_op and not _get_registry().is_registered(node.target):
                raise refuse(f"{node.target} is not supported", find_line(node), _ADVICE)


def _name_nodes(graph: ir.Graph | ir.Function) -> None:
    """Errors name the node, when compiling and when running."""
    for node in graph:
        if origin := node.meta.get("node"):
            line = find_line(origin)
            node.name = f"{origin.name} at {line}" if line else origin.name


def _add_random_inputs(graph: ir.Graph, names: Sequence[str]) -> None:
    for node in [node for node in graph if node.op_type == translations.RANDOM_INPUT]:
        (old,), name = node.outputs, names[node.attributes["position"].as_int()]
        graph.inputs.append(ir.Value(name=name, type=old.type, shape=old.shape))
        ir.convenience.replace_all_uses_with(old, graph.inputs[-1], replace_graph_outputs=True)
        graph.remove(node, safe=True)


def _name_values(graph: ir.Graph, interface: Interface) -> None:
    count = len(graph.inputs)
    for value, name in zip(graph.inputs, interface.inputs, strict=False):
        value.name = name
    _add_random_inputs(graph, interface.inputs[count:])
    for value, axes in itertools.zip_longest(graph.inputs, interface.axes):
        labels = [(axes or {}).get(axis) or None for axis in range(len(value.shape))]
        sizes = zip(value.shape, labels, strict=True)
        value.shape = ir.Shape([size if isinstance(size, int) else label for size, label in sizes])
    for position, name in enumerate(interface.outputs):
        # One value may be several outputs, or an input too.
        old = graph.outputs[position]
        graph.append(
            copy := ir.node("Identity", [old], outputs=[ir.Value(name=name, type=old.type)])
        )
        graph.outputs[position] = copy.outputs[0]
