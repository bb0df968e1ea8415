"""Reads `dynamic_shapes` in any of torch.export's forms, with names in the place of `Dim`s."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import torch

from dyntensor.torch import trees
from dyntensor.torch.example import ARGS, KWARGS, Freedoms, Function, get_parameter_names

_Found: TypeAlias = Iterator[tuple[trees.Path, Any]]


def find_freedoms(
    module: Function, args: tuple[Any, ...], kwargs: dict[str, Any], dynamic_shapes: object
) -> Freedoms:
    if dynamic_shapes is None:
        return {}
    if hasattr(dynamic_shapes, "dynamic_shapes"):
        dynamic_shapes = dynamic_shapes.dynamic_shapes(module, args, kwargs)
    parameters = get_parameter_names(module)
    keywords = [name for name in parameters if name in kwargs]
    keywords += [name for name in kwargs if name not in parameters]
    values = {(ARGS, index): value for index, value in enumerate(args)}
    arguments: dict[Any, Any] = values | {(KWARGS, name): kwargs[name] for name in keywords}
    if isinstance(dynamic_shapes, Mapping):
        names = [*parameters[: len(args)], *keywords]
        if len(names) != len(arguments) or not set(dynamic_shapes) <= set(names):
            raise ValueError(
                f"dynamic_shapes names {list(dynamic_shapes)}, but the arguments are {names}"
            )
        dynamic_shapes = [dynamic_shapes.get(name) for name in names]
    found = _match_children(arguments, dynamic_shapes, "dynamic_shapes", is_keyed=False)
    return {(*path[0], *path[1:]): freedom for path, freedom in found if freedom}  # type: ignore[misc]


def _is_axes(spec: object) -> bool:
    return isinstance(spec, Mapping) and all(type(key) is int for key in spec)


def _match(value: object, spec: object, where: str) -> _Found:
    if spec is None:
        return
    if isinstance(value, torch.Tensor):
        yield (), _match_axes(value, spec, where)
    elif (parts := trees.split(value)) is None:
        yield (), _read_dim(spec, where) if type(value) is int else None
    elif _is_axes(spec):
        yield from _match_all(value, spec, where)
    else:
        yield from _match_children(parts[1], spec, where, is_keyed=True)


def _match_all(value: object, axes: Any, where: str) -> _Found:  # noqa: ANN401 - a user's.
    """Gives the same axes to each tensor inside, but for scalars, which caches count with."""
    tree = trees.Tree()
    tree.add(value)
    for path, leaf in zip(tree.paths, tree.leaves, strict=True):
        if isinstance(leaf, torch.Tensor) and leaf.dim() > 0:
            yield path, _match_axes(leaf, axes, where + "".join(f"[{key!r}]" for key in path))


def _match_children(children: trees.Children, spec: object, where: str, is_keyed: bool) -> _Found:
    if is_keyed and isinstance(spec, Mapping) and set(spec) <= set(children):
        specs = [spec.get(key) for key in children]
    elif isinstance(spec, list | tuple) and len(spec) == len(children):
        specs = list(spec)
    else:
        raise ValueError(f"{where} must describe {len(children)} values, but is {spec!r}")
    for index, (key, child) in enumerate(children.items()):
        for path, freedom in _match(child, specs[index], f"{where}[{index}]"):
            yield (key, *path), freedom


def _match_axes(tensor: torch.Tensor, spec: object, where: str) -> dict[int, Any]:
    rank = tensor.dim()
    if isinstance(spec, list | tuple) and len(spec) == rank:
        spec = dict(enumerate(spec))
    if not isinstance(spec, Mapping) or not all(axis in range(-rank, rank) for axis in spec):
        raise ValueError(f"{where} must give axes of a tensor of rank {rank}, but is {spec!r}")
    dims = {axis % rank: _read_dim(dim, where) for axis, dim in spec.items()}
    return {axis: dim for axis, dim in dims.items() if dim is not None}


def _read_dim(dim: object, where: str) -> object:
    """Returns None for a size that is fixed."""
    if dim is None or isinstance(dim, int) or dim == torch.export.Dim.STATIC:
        return None
    if not isinstance(dim, str | torch.export.Dim | type(torch.export.Dim.AUTO)):
        raise ValueError(f"{where} must give a name or a torch.export.Dim, not {dim!r}")
    return dim if dim != "" else torch.export.Dim.DYNAMIC
