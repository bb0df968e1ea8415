"""Turns an example call of a module into a compiled `Variant`."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from dyntensor import compiler
from dyntensor.errors import CompileError
from dyntensor.torch import trees
from dyntensor.torch.capture import capture
from dyntensor.torch.detection import find_substitutes
from dyntensor.torch.diagnostics import explain, find_line, quietly, refuse, summarize
from dyntensor.torch.draws import is_random
from dyntensor.torch.example import STATE, Example, Function, NamesError, is_scripted
from dyntensor.torch.program import get_graphs
from dyntensor.torch.rewriting import replace_code, rewrite
from dyntensor.torch.signature import Fixed, Signature
from dyntensor.torch.source import ProgramSource
from dyntensor.torch.state import Snapshot
from dyntensor.torch.tensors import copy_like, have_same_bits
from dyntensor.torch.variant import Variant

Options = Mapping[str, Any]


class UnseededWarning(UserWarning):
    """A model draws random numbers that `torch.manual_seed` has no effect on."""


class TracingError(CompileError):
    """The module's Python code is in the way, and not an op."""


@contextlib.contextmanager
def inference() -> Iterator[None]:
    """Also leaves PyTorch's random numbers as they are."""
    with torch.inference_mode(False), torch.no_grad(), torch.random.fork_rng(devices=[]):
        yield


def rehearse(snapshot: Snapshot, example: Example) -> Example:
    """Makes the call on copies, and adds to the example the state and the writes that it shows."""
    tree = trees.Tree()
    signature = Signature.of(example, tree)
    leaves: list[Any] = [
        copy_like(leaf.detach(), leaf) if isinstance(leaf, torch.Tensor) else Fixed(leaf).get()
        for leaf in tree.leaves
    ]
    versions = [getattr(leaf, "_version", 0) for leaf in leaves]
    call = trees.build(signature.template, leaves, [])
    try:
        with quietly():
            found = snapshot.find_state(call)
    except CompileError:
        raise
    except Exception as error:
        raise explain(error, "the example call raises") from error
    if found:
        args, kwargs, state = example.call
        return rehearse(snapshot, dataclasses.replace(example, call=(args, kwargs, state | found)))

    after = trees.Tree()
    after.add(call)
    results = dict(zip(after.paths, after.leaves, strict=True))
    freedoms, written = dict(example.freedoms), set()
    for path, old, used, version in zip(tree.paths, tree.leaves, leaves, versions, strict=True):
        new = results.get(path, old)
        if isinstance(old, torch.Tensor):
            if used._version != version or not have_same_bits(old, used):
                written.add(path)
            if path[0] == STATE and isinstance(new, torch.Tensor) and new.dim() == old.dim():
                axes = (axis for axis in range(old.dim()) if old.shape[axis] != new.shape[axis])
                freedoms[path] = dict.fromkeys(axes, torch.export.Dim.AUTO) | freedoms.get(path, {})
        elif type(old) is int and type(new) is int and old != new:
            # It counts something, so the next call has another value.
            freedoms.setdefault(path, torch.export.Dim.AUTO)
    return dataclasses.replace(example, freedoms=freedoms, written=frozenset(written))


def compile_eager(
    snapshot: Snapshot, example: Example, options: Options, keeps_loops: bool = False
) -> Variant:
    """Takes an example that has been rehearsed. Without `keeps_loops`, loops are unrolled."""
    module = snapshot.module
    codes = rewrite(lambda: rehearse(snapshot, example)) if keeps_loops else {}
    with snapshot.install(), replace_code(codes | find_substitutes()):
        try:
            with quietly():
                plan, source = capture(module, functools.partial(snapshot.call, module), example)
        except (CompileError, NamesError):
            raise
        except Exception as error:
            refusal = explain(error, "torch.export cannot trace the module:")
            raise TracingError(*refusal.args) from error
    _warn_of_own_draws(source)
    return Variant(plan, compiler.compile(source, **options))


def _warn_of_own_draws(source: ProgramSource) -> None:
    nodes = (node for graph in get_graphs(source.program) for node in graph.nodes)
    if node := next(filter(is_random, nodes), None):
        line = find_line(node)
        message = f"{node.target}{f' at {line}' if line else ''} does not follow torch.manual_seed"
        warnings.warn(message, UnseededWarning, stacklevel=2)


def compile_scripted(module: Function, example: Example, options: Options) -> Variant:
    """Scripts the module first, unless it is scripted already."""
    # TorchScript may leave PyTorch at any time.
    from dyntensor.torch.script import export_script  # noqa: PLC0415
    from dyntensor.torch.script_containers import compile_script  # noqa: PLC0415

    with tempfile.TemporaryDirectory(prefix="dyntensor-") as folder:
        path = Path(folder) / "module.onnx"
        try:
            with quietly():
                scripted = module if is_scripted(module) else compile_script(module)
                if isinstance(scripted, torch.nn.Module):
                    scripted = _copy_for_inference(scripted)
                plan, dropped = export_script(scripted, example, path)
        except NamesError:
            raise
        except Exception as error:
            problem = f"TorchScript cannot export the module: {summarize(error)}"
            raise refuse(problem, None, "Change that code, or leave it unscripted.") from error
        if dropped:
            warnings.warn(f"TorchScript's exporter drops the check in {dropped}", stacklevel=2)
        return Variant(plan, compiler.compile(path, **options))


def _copy_for_inference(module: torch.nn.Module) -> torch.nn.Module:
    copied = copy.deepcopy(module)
    # A module that is frozen has no mode.
    return copied.eval() if hasattr(copied, "training") else copied
