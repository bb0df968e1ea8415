"""Exports a scripted module to ONNX, with its loops and lists."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias
from unittest import mock

import onnx
import torch
from torch.utils import _pytree as pytree

from dyntensor.torch import trees
from dyntensor.torch.example import (
    Example,
    get_axis_name,
    get_entry,
    get_parameter_names,
    spell_result,
)
from dyntensor.torch.script_containers import (
    ContainerFolder,
    Graph,
    Value,
    expand_list_ops,
    is_tensor_list,
)
from dyntensor.torch.signature import Fixed, Signature
from dyntensor.torch.tensors import to_numpy
from dyntensor.torch.variant import Output, Plan, Result

_OPSET = 20

# A `torch.jit.ScriptModule` or a `torch.jit.ScriptFunction`.
Script: TypeAlias = Any

# The passes on TorchScript's graphs have no public names.
_jit: Any = torch._C


def _is_sequence(value: object) -> bool:
    """A list of tensors is one input, so that its length may vary."""
    return type(value) is list and bool(value) and all(isinstance(v, torch.Tensor) for v in value)


@dataclass
class _Inputs:
    """Gives a graph one input for each tensor, list of tensors and int inside its arguments."""

    graph: Graph
    examples: dict[str, Any] = field(default_factory=dict)
    names: list[str | None] = field(default_factory=list)

    def rebuild(self, value: Any, type_: Any) -> Value:  # noqa: ANN401 - any argument.
        """Returns a value of the graph that stands for `value`."""
        if value is not None and isinstance(type_, torch.OptionalType):
            type_ = type_.getElementType()
        if isinstance(value, torch.Tensor) or _is_sequence(value):
            return self._add(value, type_)
        if type(value) is int and isinstance(type_, torch.IntType):
            return self._create(
                "aten::Int", [self._add(torch.tensor(value), _jit.TensorType.get())], type_
            )
        if isinstance(value, dict):
            entries = [
                (self.graph.insertConstant(key), self.rebuild(item, type_.getValueType()))
                for key, item in value.items()
            ]
            return self._create("prim::DictConstruct", pytree.tree_leaves(entries), type_)
        if isinstance(type_, torch.ListType):
            items = [self.rebuild(item, type_.getElementType()) for item in value]
            return self._create("prim::ListConstruct", items, type_)
        if isinstance(type_, torch.TupleType):
            items = [self.rebuild(*pair) for pair in zip(value, type_.elements(), strict=True)]
            return self._create("prim::TupleConstruct", items, type_)
        self.names.append(None)
        return self.graph.insertConstant(value)

    def _add(self, example: object, type_: object) -> Value:
        name = f"input_{len(self.names)}"
        self.names.append(name)
        self.examples[name] = example
        return self.graph.addInput().setType(type_)

    def put_lists_last(self) -> None:
        """The exporter gives the tensors after a list the shapes of the list's items."""
        for position, (name, example) in reversed(list(enumerate(self.examples.items()))):
            if isinstance(example, list):
                old = list(self.graph.inputs())[position]
                old.replaceAllUsesWith(self.graph.addInput().setType(old.type()))
                self.graph.eraseInput(position)
                self.examples[name] = self.examples.pop(name)

    def _create(self, kind: str, operands: list[Value], type_: object) -> Value:
        return self.graph.insertNode(self.graph.create(kind, operands)).output().setType(type_)


def _freeze(script: Script) -> Graph:
    """Returns a copy of the graph, with calls inlined and weights constant."""
    if isinstance(script, torch.jit.ScriptFunction):
        return script.inlined_graph
    name = get_entry(script).name
    # A module that is frozen already has no mode.
    frozen = _jit._freeze_module(script._c, [name]) if hasattr(script, "training") else script._c
    graph = frozen._get_method(name).graph.copy()
    if next(graph.inputs()).uses():
        raise ValueError("the module changes its own attributes; pass those in and out")
    graph.eraseInput(0)
    return graph


def _flatten_inputs(graph: Graph, script: Script, example: Example) -> _Inputs:
    names = get_parameter_names(script)
    parameters = dict(zip(names, graph.inputs(), strict=True))
    args, kwargs, _ = example.call
    given = dict(zip(names, args, strict=False)) | kwargs
    schema = get_entry(script).schema
    inputs = _Inputs(graph)
    with graph.insert_point_guard(next(graph.nodes(), graph.return_node())):
        for name, value in given.items():
            parameters[name].replaceAllUsesWith(inputs.rebuild(value, parameters[name].type()))
        for argument in schema.arguments[len(schema.arguments) - len(names) :]:
            if argument.name not in given:
                default = graph.insertConstant(argument.default_value)
                parameters[argument.name].replaceAllUsesWith(default)
    for _ in names:
        graph.eraseInput(0)
    inputs.put_lists_last()
    return inputs


def _fold_containers(graph: Graph) -> ContainerFolder:
    """Each round may make a length or a position constant for the next."""
    previous = None
    while True:
        _jit._jit_pass_peephole(graph, True)
        _jit._jit_pass_constant_propagation(graph)
        folder = ContainerFolder(graph)
        count = len(str(graph).splitlines())
        if count == previous:
            return folder
        previous = count


def _flatten_outputs(graph: Graph, returned: object) -> Any:  # noqa: ANN401 - any return value.
    """Makes the graph return one flat tuple, and returns the result with `Output`s in it."""
    folder = _fold_containers(graph)
    outputs: list[Value] = []

    def describe(value: Value, example: object) -> object:
        contents = folder.get_contents(value)
        if contents is not None:
            children, structure = pytree.tree_flatten(example, lambda child: child is not example)
            items = contents.values() if isinstance(contents, dict) else contents
            return structure.unflatten([describe(*p) for p in zip(items, children, strict=True)])
        is_number = isinstance(example, int | float)
        if value.node().kind() == "prim::Constant" and not isinstance(example, torch.Tensor):
            return example
        if isinstance(value.type(), torch.TupleType) and isinstance(example, tuple):
            unpack = graph.insertNode(graph.create("prim::TupleUnpack", [value], len(example)))
            children, structure = pytree.tree_flatten(example, lambda child: child is not example)
            parts = zip(unpack.outputs(), value.type().elements(), children, strict=True)
            return structure.unflatten([describe(v.setType(t), child) for v, t, child in parts])
        if is_number:
            value = graph.insertNode(graph.create("prim::NumToTensor", [value])).output()
        elif not isinstance(value.type(), torch.TensorType) and not is_tensor_list(value.type()):
            raise ValueError(f"the structure of a returned {value.type()} is decided at run time")
        outputs.append(value)
        return Output(len(outputs) - 1, is_number)

    with graph.insert_point_guard(graph.return_node()):
        described = describe(next(graph.outputs()), returned)
        packed = graph.insertNode(graph.create("prim::TupleConstruct", outputs)).output()
    graph.eraseOutput(0)
    graph.registerOutput(packed.setType(torch.TupleType([value.type() for value in outputs])))
    folder.erase_unused()
    return described


def _declare_sequences(model: onnx.ModelProto, examples: dict[str, Any]) -> None:
    """The exporter leaves the items of a list untyped."""
    for value in model.graph.input:
        items = examples[value.name]
        if isinstance(items, list):
            ranks = {item.dim() for item in items}
            dtype = onnx.helper.np_dtype_to_tensor_dtype(to_numpy(items[0]).dtype)
            shape = [None] * ranks.pop() if len(ranks) == 1 else None
            item_type = onnx.helper.make_tensor_type_proto(dtype, shape)
            value.type.CopyFrom(onnx.helper.make_sequence_type_proto(item_type))


def _run_example(script: Script, example: Example) -> object:
    args, kwargs, _ = pytree.tree_map_only(torch.Tensor, torch.clone, example.call)
    is_module = isinstance(script, torch.jit.ScriptModule)
    state = [*script.named_buffers(), *script.named_parameters()] if is_module else []
    given = [leaf for leaf in pytree.tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
    versions = {id(tensor): tensor._version for tensor in [*given, *dict(state).values()]}
    returned = (get_entry(script) if is_module else script)(*args, **kwargs)
    for name, tensor in state:
        if tensor._version != versions[id(tensor)]:
            raise ValueError(f"the module changes its own state, '{name}'; pass that in and out")
    if any(tensor._version != versions[id(tensor)] for tensor in given):
        raise ValueError("a scripted module may not write to its arguments")
    return returned


def _find_check_of_values(block: Any) -> str | None:  # noqa: ANN401 - a block of a graph.
    """Returns the place of a `raise` that depends on the elements of a tensor."""

    def reads_tensor(value: Value) -> bool:
        node = value.node()
        if node.kind() in ("aten::Bool", "aten::item", "aten::Float", "aten::Int", "aten::equal"):
            return isinstance(node.inputsAt(0).type(), torch.TensorType)
        operands = (each for each in node.inputs() if each.type().kind() != "TensorType")
        return node.kind().startswith("aten::") and any(map(reads_tensor, operands))

    for node in block.nodes():
        for nested in node.blocks():
            raises = any(each.kind() == "prim::RaiseException" for each in nested.nodes())
            if raises and node.kind() == "prim::If" and reads_tensor(node.inputsAt(0)):
                return str(node.sourceRange()).strip().splitlines()[0].rstrip(":")
            if found := _find_check_of_values(nested):
                return found
    return None


def export_script(script: Script, example: Example, path: Path) -> tuple[Plan, str | None]:
    """Also returns the place of an assertion that the exporter has dropped."""
    returned = _run_example(script, example)
    graph = _freeze(script)
    inputs = _flatten_inputs(graph, script, example)
    results = trees.Tree()
    template = results.add(_flatten_outputs(graph, returned))
    expand_list_ops(graph)
    _jit._jit_pass_peephole(graph, True)
    _jit._jit_pass_constant_propagation(graph)
    dropped = _find_check_of_values(graph)

    tree = trees.Tree(_is_sequence)
    tree.add(example.call)
    fed = {name: position for position, name in enumerate(inputs.names) if name}
    ints = {tree.paths[at]: "n" for at in fed.values() if type(tree.leaves[at]) is int}
    fixed = {tree.paths[at] for at, name in enumerate(inputs.names) if not name}
    freedoms = {at: free for at, free in example.freedoms.items() if at not in fixed} | ints
    signature = Signature.of(
        dataclasses.replace(example, freedoms=freedoms), trees.Tree(_is_sequence)
    )
    places = zip(results.paths, results.leaves, strict=True)
    input_names, output_names = example.names.choose(
        [example.names.spell(tree.paths[position]) for position in fed.values()],
        [spell_result(place) for place, leaf in places if isinstance(leaf, Output)],
    )
    chosen = dict(zip(fed, input_names, strict=True))
    dynamic_axes = {
        chosen[old]: {a: get_axis_name(dim) or f"{chosen[old]}_{a}" for a, dim in axes.items()}
        for old, position in fed.items()
        if isinstance(axes := freedoms.get(tree.paths[position]), dict)
    }
    # The exporter turns its log on whatever it is told, and a failure writes whole graphs to it.
    silence = mock.patch.object(_jit, "_jit_set_onnx_log_enabled", mock.Mock())
    silence(torch.onnx.export)(
        _jit._create_function_from_graph("forward", graph),
        tuple(inputs.examples.values()),
        path,
        dynamo=False,
        opset_version=_OPSET,
        input_names=[chosen[old] for old in inputs.examples],
        output_names=output_names,
        dynamic_axes=dynamic_axes,
    )

    model = onnx.load(path, load_external_data=False)
    _declare_sequences(model, {chosen[old]: value for old, value in inputs.examples.items()})
    onnx.save(model, path)
    leaves: list[Result] = [
        leaf if isinstance(leaf, Output) else Fixed(leaf) for leaf in results.leaves
    ]
    outputs = [value.name for value in model.graph.output]
    names = {fed[old]: new for old, new in chosen.items()}
    plan = Plan(signature, example.names, names, outputs, leaves, template, is_scripted=True)
    return plan, dropped
