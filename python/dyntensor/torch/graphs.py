"""Compiles a graph of Dynamo's, with its weights packed for as long as they stay the same."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import GraphModule, Node
from torch.utils import _pytree as pytree

from dyntensor.errors import CompileError, RunError
from dyntensor.torch.example import ARGS, STATE, Example, Freedoms, Names
from dyntensor.torch.export import Options, UnseededWarning, compile_eager, inference, rehearse
from dyntensor.torch.module import MAX_VARIANTS
from dyntensor.torch.state import Snapshot
from dyntensor.torch.variant import Variant
from dyntensor.torch.weights import Watch


def get_example(node: Node) -> Any:  # noqa: ANN401 - a fake tensor, or a number.
    return node.meta.get("example_value")


def _get_freedom(traced: object) -> object:
    """Leaves free whatever Dynamo has, as far as the graph allows."""
    free = torch.export.Dim.AUTO
    if isinstance(traced, torch.Tensor):
        sizes = enumerate(traced.shape)
        return {axis: free for axis, size in sizes if isinstance(size, torch.SymInt)}
    return free if isinstance(traced, torch.SymInt) else None


def _find_weights(graph: torch.fx.Graph) -> set[int]:
    """Returns the positions of the parameters and buffers of which no result is a view."""

    def get_storage(tensor: torch.Tensor) -> object:
        return tensor.untyped_storage()._cdata if tensor.layout == torch.strided else None

    results = pytree.tree_leaves([get_example(n) for n in graph.output_node().all_input_nodes])
    returned = {get_storage(result) for result in results if isinstance(result, torch.Tensor)}
    return {
        position
        for position, node in enumerate(graph.find_nodes(op="placeholder"))
        if isinstance(traced := get_example(node), torch.Tensor)
        and (isinstance(traced, torch.nn.Parameter) or _is_static(node))
        and traced.layout == torch.strided
        and traced.device.type == "cpu"
        and get_storage(traced) not in returned
    }


def _is_static(node: Node) -> bool:
    return bool(node.meta.get("tensor_dict", {}).get("_dynamo_static_input_type"))


class _WithWeights(torch.nn.Module):  # type: ignore[misc]
    """Takes the inputs of a graph at `positions`. The others are weights, or are not used."""

    def __init__(
        self, module: GraphModule, weights: dict[int, torch.Tensor], positions: list[int]
    ) -> None:
        super().__init__()
        self.graph, self.positions = module, positions
        for position, weight in weights.items():
            self.register_buffer(str(position), weight.detach())

    def forward(self, *inputs: object) -> object:
        given = dict(zip(self.positions, inputs, strict=True))
        count = len(self.graph.graph.find_nodes(op="placeholder"))
        return self.graph(*(given.get(at, self._buffers.get(str(at))) for at in range(count)))


class _Version(NamedTuple):
    variant: Variant
    positions: list[int]
    watches: dict[int, Watch]


class CompiledGraph:
    """Is called as the graph is. What it cannot do, it leaves to PyTorch, and tells `warn`."""

    def __init__(
        self,
        module: GraphModule,
        options: Options,
        warn: Callable[[str], None],
        may_refuse: bool = True,
    ) -> None:
        """With `may_refuse`, the first call raises `CompileError` instead."""
        self._module, self._options, self._warn = module, options, warn
        self._may_refuse = may_refuse
        inputs = module.graph.find_nodes(op="placeholder")
        self._freedoms = [_get_freedom(get_example(node)) for node in inputs]
        self._unused = {position for position, node in enumerate(inputs) if not node.users}
        self._weights = _find_weights(module.graph) - self._unused
        switches = module.graph.find_nodes(op="call_function", target=torch._C._set_grad_enabled)
        self._last_switch = switches[-1].args if switches else None
        self._versions: list[_Version] = []
        self._compilations, self._has_seen_change = 0, False
        self._lock = threading.Lock()

    def __call__(self, *inputs: Any) -> object:  # noqa: ANN401 - tensors and numbers.
        found = self._find(inputs)
        if not found:
            with self._lock:
                found = self._find(inputs) or self._compile(inputs)
        if not found:
            return self._module(*inputs)
        variant, accepted = found
        try:
            results = variant.run(*accepted)
        except RunError as error:
            # Nothing has been written yet, and PyTorch raises the error that its users expect.
            reason = str(error)
        else:
            if self._last_switch:
                torch._C._set_grad_enabled(*self._last_switch)
            return results
        results = self._module(*inputs)
        self._warn(f"a call, because {reason}")
        return results

    def _find(self, inputs: Sequence[Any]) -> tuple[Variant, Any] | None:
        for version in self._versions:
            variant, positions, watches = version
            # Modules of one class share a graph.
            if not all(watch.is_on(inputs[at]) for at, watch in watches.items()):
                continue
            if changed := {at for at, watch in watches.items() if watch.has_changed(inputs[at])}:
                # What changes once is likely to change again, and is an input from now on.
                self._weights = set() if self._has_seen_change else self._weights - changed
                self._has_seen_change = True
                self._versions = [other for other in self._versions if other is not version]
            elif accepted := variant.accept((tuple(inputs[at] for at in positions), {}, {})):
                return variant, accepted
        return None

    def _compile(self, inputs: Sequence[Any]) -> tuple[Variant, Any] | None:
        if self._compilations >= MAX_VARIANTS:
            self._warn(f"the calls that fit none of the first {MAX_VARIANTS} versions of a graph")
            return None
        self._compilations += 1
        if self._compilations >= MAX_VARIANTS // 2:
            self._weights = set()
        try:
            with inference(), warnings.catch_warnings():
                warnings.simplefilter("error", UnseededWarning)
                version = self._compile_version(inputs)
        except (CompileError, UnseededWarning) as error:
            if self._may_refuse and self._compilations == 1:
                raise CompileError(str(error)) from error
            self._compilations = MAX_VARIANTS
            self._warn(f"a part of a graph, because {str(error).splitlines()[0]}")
            return None
        living = (old for old in self._versions if all(map(Watch.is_alive, old.watches.values())))
        self._versions = [*living, version]
        return self._find(inputs)

    def _compile_version(self, inputs: Sequence[Any]) -> _Version:
        weights = {at: inputs[at] for at in sorted(self._weights) if inputs[at].numel()}
        positions = [at for at in range(len(inputs)) if at not in self._unused.union(weights)]
        args = tuple(inputs[at] for at in positions)
        free = enumerate(self._freedoms[at] for at in positions)
        freedoms: Freedoms = {(ARGS, index): freedom for index, freedom in free if freedom}
        snapshot = Snapshot(_WithWeights(self._module, weights, positions))
        example = rehearse(snapshot, Example((args, {}, {}), freedoms, Names()))
        if written := {int(name) for name in example.call[STATE] if name.isdecimal()}:
            self._weights -= written
            return self._compile_version(inputs)
        variant = compile_eager(snapshot, example, self._options)
        return _Version(variant, positions, {at: Watch(weight) for at, weight in weights.items()})
