"""Writes a decomposed program for the compiler. `lib/ImportTorch/Program.h` has the format."""

from __future__ import annotations

import json
import operator
import struct
from typing import Any, BinaryIO

import torch
from torch.export.graph_signature import InputKind
from torch.fx import GraphModule, Node
from torch.utils import _pytree as pytree

from dyntensor.errors import CompileError
from dyntensor.torch.assertions import ASSERTIONS, spell_assertion
from dyntensor.torch.decomposition import spell_op
from dyntensor.torch.diagnostics import UNSUPPORTED_ADVICE, find_line, refuse
from dyntensor.torch.draws import RANDOM_INPUT
from dyntensor.torch.program import Interface
from dyntensor.torch.tensors import get_bytes, get_number_type

# ruff: noqa: ANN401 - a node's value and its arguments may be anything.

Fields = dict[str, Any]


def _spell_type(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _declare(name: str, value: Any) -> Fields:
    if isinstance(value, torch.Tensor):
        shape = [size if type(size) is int else size.node.maybe_as_int() for size in value.shape]
        return {"name": name, "dtype": _spell_type(value.dtype), "shape": shape}
    dtype = get_number_type(value)
    return {"name": name, "dtype": _spell_type(dtype) if dtype else ""}


def _encode_literal(value: Any) -> object:
    if isinstance(value, float):
        return {"float": struct.unpack("q", struct.pack("d", value))[0]}
    if isinstance(value, complex):
        return {"complex": [_encode_literal(value.real), _encode_literal(value.imag)]}
    if isinstance(value, int) and value not in range(-(2**63), 2**63):
        return _encode_literal(float(value))
    return value if isinstance(value, int | None) else str(value)


def _bind(node: Node) -> Fields:
    """Returns the arguments by the names of their parameters, with the defaults."""
    if not isinstance(node.target, torch._ops.OpOverload):
        return {f"argument {position}": value for position, value in enumerate(node.args)}
    defaults = {each.name: each.default_value for each in node.target._schema.arguments}
    return defaults | dict(zip(defaults, node.args, strict=False)) | dict(node.kwargs)


class Writer:
    def __init__(self, program: torch.export.ExportedProgram, interface: Interface) -> None:
        self._interface = interface
        self._graphs: list[Fields] = []
        self._weights: list[torch.Tensor] = []
        self._weight_bytes = 0
        self._nodes: dict[str, Node] = {}
        #: What stands for each node among the arguments of others.
        self._encoded: dict[Node, object] = {}

        stored = program.state_dict | program.constants
        placeholders = program.graph.find_nodes(op="placeholder")
        specs = dict(zip(placeholders, program.graph_signature.input_specs, strict=True))
        given = [node for node, spec in specs.items() if spec.kind == InputKind.USER_INPUT]
        constants = {node: stored[spec.target] for node, spec in specs.items() if node not in given}
        inputs = [node for at, node in enumerate(given) if at not in interface.fixed]
        constants |= {given[at]: _get_constant(given[at]) for at in interface.fixed}
        draws = program.graph.find_nodes(op="call_function", target=RANDOM_INPUT)
        positions = [*range(len(inputs)), *(len(inputs) + node.args[1] for node in draws)]

        self._add_graph(program.graph_module, [*inputs, *draws], constants)
        main = self._graphs[0]
        for declared, position in zip(main["inputs"], positions, strict=True):
            declared["public_name"] = interface.inputs[position]
        for declared, axes in zip(main["inputs"], interface.axes, strict=False):
            sizes = enumerate(declared.get("shape", ()))
            labels = [axes.get(axis, "") if size is None else "" for axis, size in sizes]
            declared["axis_names"] = labels if any(labels) else []
        results = enumerate(main["output"]["arguments"])
        main["output"]["arguments"] = [r for at, r in results if at not in interface.fixed_outputs]

    def write(self, file: BinaryIO, metadata: dict[str, str]) -> None:
        names = list(self._interface.outputs)
        fields = {"graphs": self._graphs, "output_names": names, "metadata": metadata}
        file.write(json.dumps(fields).encode() + b"\0")
        for weight in self._weights:
            file.write(get_bytes(weight).numpy().data)
        file.flush()

    def explain(self, error: CompileError) -> CompileError:
        """Adds the op and the user's line to an error that begins with the label of a node."""
        for label, node in self._nodes.items():
            if str(error).startswith(f"{label}: "):
                problem = f"{node.target}{str(error).removeprefix(label)}"
                return refuse(problem, find_line(node), UNSUPPORTED_ADVICE)
        return error

    def _add_graph(
        self, module: GraphModule, inputs: list[Node], constants: dict[Node, Any]
    ) -> int:
        position = len(self._graphs)
        graph: Fields = {"inputs": [], "weights": [], "calls": []}
        self._graphs.append(graph)
        for node in inputs:
            graph["inputs"].append(_declare(node.name, node.meta.get("val")))
            self._encoded[node] = {"value": node.name}
        for node in module.graph.nodes:
            if node.op == "output":
                results = dict(enumerate(pytree.tree_leaves(node.args)))
                graph["output"] = self._describe("output", "the result", results, [])
            elif node in inputs or not (node.users or node.op == "call_function"):
                continue
            elif node.op == "call_function":
                self._add_call(graph, node)
            elif node.op == "get_attr":
                self._add_constant(graph, node, operator.attrgetter(node.target)(module))
            else:
                self._add_constant(graph, node, constants[node])
        return position

    def _add_constant(self, graph: Fields, node: Node, value: Any) -> None:
        if isinstance(value, GraphModule):
            inputs = list(value.graph.find_nodes(op="placeholder"))
            self._encoded[node] = {"graph": self._add_graph(value, inputs, {})}
        elif isinstance(value, torch.Tensor):
            graph["weights"].append(_declare(node.name, value) | {"offset": self._weight_bytes})
            self._weights.append(value)
            self._weight_bytes += value.numel() * value.element_size()
            self._encoded[node] = {"value": node.name}
        else:
            self._encoded[node] = _encode_literal(value)

    def _add_call(self, graph: Fields, node: Node) -> None:
        if node.target is operator.getitem:
            items: Any = self._encoded[node.all_input_nodes[0]]
            self._encoded[node] = items[node.args[1]]
            return
        name, value = node.name, node.meta.get("val")
        if isinstance(value, list | tuple):
            results = [_declare(f"{name}.{at}", item) for at, item in enumerate(value)]
            self._encoded[node] = [{"value": result["name"]} for result in results]
        else:
            results = [_declare(name, value)]
            self._encoded[node] = {"value": name}

        op, arguments, line = spell_op(node.target), _bind(node), find_line(node)
        title = node.name
        if node.target in ASSERTIONS:
            title, arguments = "assertion failed", spell_assertion(arguments)
        elif node.target is round and len(arguments) > 1:
            op += ".decimals"
        label = f"{title} at {line}" if line else title
        self._nodes[label] = node
        graph["calls"].append(self._describe(op, label, arguments, results))

    def _describe(self, op: str, label: str, arguments: dict[Any, Any], results: Any) -> Fields:
        return {
            "op": op,
            "label": label,
            "parameters": list(map(str, arguments)),
            "arguments": list(map(self._encode, arguments.values())),
            "results": results,
        }

    def _encode(self, value: Any) -> object:
        if isinstance(value, list | tuple):
            return list(map(self._encode, value))
        return self._encoded[value] if isinstance(value, Node) else _encode_literal(value)


def _get_constant(placeholder: Node) -> object:
    value = placeholder.meta.get("val")
    return int(value) if isinstance(value, torch.SymInt) else value
