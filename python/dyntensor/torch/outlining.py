"""Makes a `scan` of each traced loop body, which lies between the markers of `loops`."""

from __future__ import annotations

import itertools
from typing import Any, cast

import torch
from torch.fx import Graph, GraphModule, Node

from dyntensor.torch.diagnostics import find_line, refuse
from dyntensor.torch.loops import BEGIN, CARRY, END

aten: Any = torch.ops.aten

_ADVICE = "Keep what one step leaves to the next in local variables, with one shape and type."


def outline_loops(module: GraphModule) -> None:
    # An inner loop ends first.
    ends = module.graph.find_nodes(op="call_function", target=END)
    for number, end in enumerate(ends):
        _outline(module, end, f"loop_body_{number}")
    if ends:
        module.recompile()


def _find_body(end: Node) -> list[Node]:
    """Leaves out the sizes that all steps share, as later code may use those too."""
    indices: Any = end.args[0]
    begin = next(user for user in indices.users if user.target == BEGIN)
    body, node = {begin: None}, begin.next
    while node is not end:
        is_size = isinstance(node.meta.get("val"), torch.SymInt | torch.SymBool | torch.SymFloat)
        if not is_size or any(operand in body for operand in node.all_input_nodes):
            body[node] = None
        node = node.next
    return list(body)


def _outline(module: GraphModule, end: Node, name: str) -> None:
    graph = module.graph
    graph.eliminate_dead_code()
    indices, all_carried, all_updated, rows = cast(Any, end.args)
    items = {cast(int, user.args[1]): user for user in end.users}
    region = _find_body(end)
    begin = region[0]

    # Temporaries are marked too, although neither another step nor later code reads them.
    needed: set[Node] = set()
    pending = [*rows, *(all_carried[at] for at in items if at < len(all_carried))]
    pending += [node for node in region if node.is_impure() and node.target not in (BEGIN, CARRY)]
    updates = dict(zip(all_carried, all_updated, strict=True))
    inside = set(region)
    while pending:
        if (node := pending.pop()) in inside and node not in needed:
            needed.add(node)
            pending += [updates[node]] if node in updates else node.all_input_nodes
    carried = [node for node in all_carried if node in needed]
    # A carried number becomes a tensor after the marker that begins the loop.
    initial = [node.args[0] for node in carried]
    inside -= set(initial)
    body = [n for n in region[1:] if n in needed and n in inside and n not in updates]

    for node in carried:
        old, new = node.meta["val"], updates[node].meta["val"]
        if (old.dtype, str(old.shape)) != (new.dtype, str(new.shape)):
            problem = "a value changes its shape or type from one step of a loop to the next"
            raise refuse(problem, find_line(updates[node]), _ADVICE)
    for node in inside:
        if any(user not in inside and user is not end for user in node.users):
            problem = "a value leaves a loop over a dynamic length by a way that cannot be followed"
            raise refuse(problem, find_line(node), _ADVICE)

    results = [*(updates[node] for node in carried), *rows]
    used = itertools.chain(*(node.all_input_nodes for node in body), results)
    captured = list(dict.fromkeys(node for node in used if node not in inside))
    setattr(module, name, _build_body(module, [*carried, begin, *captured], body, results))

    with graph.inserting_before(end):
        initial = [_copy(graph, node) for node in initial]
        arguments = graph.get_attr(name), initial, [indices], tuple(captured)
        scan = graph.call_function(torch.ops.higher_order.scan, arguments)
    kept = [at for at, node in enumerate(all_carried) if node in needed]
    kept += range(len(all_carried), len(all_carried) + len(rows))
    scan.meta = end.meta | {"val": [end.meta["val"][at] for at in kept]}
    for position, item in items.items():
        item.args = scan, kept.index(position)
    for node in [end, *(node for node in reversed(region) if node in inside)]:
        graph.erase_node(node)


def _copy(graph: Graph, node: Node) -> Node:
    """`scan` takes no aliases, and wants the same strides at each step."""
    made = graph.call_function(
        aten.clone.default, (node,), {"memory_format": torch.contiguous_format}
    )
    made.meta = {key: value for key, value in node.meta.items() if key != "unbacked_bindings"}
    return made


def _build_body(
    module: GraphModule, inputs: list[Node], body: list[Node], results: list[Node]
) -> GraphModule:
    graph, copies = Graph(), dict[Node, Node]()
    for node in inputs:
        copies[node] = graph.placeholder(node.name)
        copies[node].meta["val"] = node.meta["val"]
    for node in body:
        copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output([_copy(graph, copies[node]) for node in results])
    return GraphModule(module, graph)
