"""Finds the first node, and the first pass, behind a difference in results."""

from __future__ import annotations

import bisect
import dataclasses
import heapq
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

import onnx

from dyntensor.cli.compare import Tolerance, compare
from dyntensor.compiler import build, inspect
from dyntensor.errors import CompileError, RunError
from dyntensor.model import Limits, Model
from dyntensor.options import Options
from dyntensor.source import Source

if TYPE_CHECKING:
    from pathlib import Path

    from dyntensor.cli.compare import Run
    from dyntensor.cli.data import Inputs

Engine: TypeAlias = Callable[[bytes], "Run"]

# Code is right without these, although `simplify=False` keeps them.
_CODE_OPTIMISATIONS = ("dyn-fuse-kernels", "dyn-assign-layouts", "dyn-pack-weights")


def _get_reads(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for graph in (attribute.g, *attribute.graphs):
            yield from (output.name for output in graph.output)
            for nested in graph.node:
                yield from _get_reads(nested)


def _sort(nodes: list[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """Puts each node after those that it reads, and otherwise keeps their order."""
    makers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    awaited = [{makers[name] for name in _get_reads(node) if name in makers} for node in nodes]
    readers = defaultdict(list)
    for index, sources in enumerate(awaited):
        for source in sources:
            readers[source].append(index)
    ready = [index for index, sources in enumerate(awaited) if not sources]
    order = []
    while ready:
        order.append(heapq.heappop(ready))
        for reader in readers[order[-1]]:
            awaited[reader].remove(order[-1])
            if not awaited[reader]:
                heapq.heappush(ready, reader)
    return [nodes[index] for index in order]


class Graph:
    """An ONNX model whose inner values can be made its outputs."""

    def __init__(self, path: Path) -> None:
        try:
            self._model = onnx.load(path, format="protobuf")
        except Exception as error:
            raise CompileError(f"the onnx package cannot load {path}: {error}") from None
        self.nodes = _sort(list(self._model.graph.node))
        self.outputs = [output.name for output in self._model.graph.output]
        read = {name for node in self.nodes for name in _get_reads(node)} | set(self.outputs)
        self.makers = {
            name: index
            for index, node in enumerate(self.nodes)
            for name in node.output
            if name and name in read and node.op_type != "Constant"
        }

    def describe(self, value: str) -> str:
        node = self.nodes[self.makers[value]]
        return f"{node.op_type} '{node.name or node.output[0]}'"

    def get_live_values(self, node_count: int) -> list[str]:
        """Returns the values that the first nodes hand to the rest, or to the caller."""
        read = {name for node in self.nodes[node_count:] for name in _get_reads(node)}
        read |= set(self.outputs)
        return [name for name, index in self.makers.items() if index < node_count and name in read]

    def expose(self, values: Iterable[str]) -> bytes:
        """Returns a model of the nodes up to the last of `values`, which are its outputs."""
        values = list(values)
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        del model.graph.output[:], model.graph.node[:]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in values)
        model.graph.node.extend(self.nodes[: max(self.makers[name] for name in values) + 1])
        return Source(model).read()


@dataclasses.dataclass(frozen=True)
class Blame:
    """Searches with one set of inputs, on which `own` and `reference` disagree."""

    graph: Graph
    own: Engine
    reference: Engine
    inputs: Inputs
    tolerance: Tolerance

    def find_value(self, other: Graph | None = None) -> str | None:
        """Returns the first value that differs from the reference's, which runs `other`."""
        values = [name for name in self.graph.makers if name in (other or self.graph).makers]
        if not values:
            return None
        if other:
            return self._find_among(values, other)
        try:
            if value := self._find_among(values, self.graph):
                return value
        except RunError:
            pass
        # Exposing every value has kept apart the nodes that go wrong together.
        counts = range(min(self.graph.makers.values()) + 1, len(self.graph.nodes) + 1)
        first = bisect.bisect_left(counts, True, key=lambda count: bool(self._check_cut(count)))
        return self._check_cut(counts[first]) if first < len(counts) else None

    def _check_cut(self, node_count: int) -> str | None:
        values = self.graph.get_live_values(node_count)
        try:
            return self._find_among(values[::-1], self.graph) if values else None
        except RunError:
            return values[-1]

    def _find_among(self, values: list[str], other: Graph) -> str | None:
        want = self.reference(other.expose(values))(self.inputs)
        got = self.own(self.graph.expose(values))(self.inputs)
        for name in values:
            # An inner value's small elements may be all rounding, and never matter.
            tolerance = self.tolerance._replace(is_scaled=name not in self.graph.outputs)
            if compare(got[name], want[name], tolerance).problem:
                return name
        return None


def _list_passes(source: Source, options: Options) -> list[str]:
    return [step["name"] for step in json.loads(inspect(source, "passes", options))]


def find_pass(
    source: Source, options: Options, limits: Limits, is_wrong: Callable[[Model], bool]
) -> str | None:
    """Returns the first optional pass with which the model `is_wrong`, as "NUMBER NAME".

    Returns None if it is wrong with none of them, and so the importer or the lowering is.
    """
    names = _list_passes(source, options)
    needed = set(_list_passes(source, dataclasses.replace(options, simplify=False, passes="")))
    entry, lowering = names.index("dyn-emit-entry-point"), names.index("dyn-convert-to-linalg")
    optional = [
        index + 1
        for index, name in enumerate(names)
        if index < entry
        or name not in needed
        or name in _CODE_OPTIMISATIONS
        or (index < lowering and name in ("canonicalize", "cse"))
    ]

    def is_wrong_with(count: int) -> bool:
        fewer = dataclasses.replace(options, skipped_passes=frozenset(optional[count:]))
        return is_wrong(build(source, fewer, lambda library: Model(library, limits)))

    if is_wrong_with(0):
        return None
    number = optional[bisect.bisect_left(range(1, len(optional)), True, key=is_wrong_with)]
    return f"{number} {names[number - 1]}"
