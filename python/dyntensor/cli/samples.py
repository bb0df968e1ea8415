"""Makes up the inputs that the user has not given."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dyntensor.cli.console import UsageError
from dyntensor.cli.data import Inputs, add_input_arguments, parse_shape, read_input_sets
from dyntensor.cli.literals import parse_sizes
from dyntensor.values import ValueInfo, is_float

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from dyntensor.model import Model

_LARGEST_BATCH = 3


def _parse_sizes(text: str) -> list[int]:
    sizes = parse_sizes(text)
    if not sizes or None in sizes:
        raise argparse.ArgumentTypeError(f"expected sizes such as 1,7,64 but got {text!r}")
    return [size for size in sizes if size is not None]


def add_sample_arguments(parser: argparse.ArgumentParser, sizes: str) -> None:
    add_input_arguments(parser)
    add = parser.add_argument_group("making up the inputs that are not given").add_argument
    add("--sizes", type=_parse_sizes, default=sizes, help=f"for dynamic axes (default {sizes})")
    add("--sample", action="append", default=[], metavar="NAME=SIZES", help="as in x=1,3,48,?")
    add("--seed", type=int, default=0, help="of the random values")


class _Sampler:
    """Gives dynamic axes one size, but keeps a leading axis small and named axes consistent."""

    def __init__(self, size: int, seed: int, shapes: Mapping[str, Sequence[int | None]]) -> None:
        self._size = size
        self._random = np.random.default_rng([seed, size])
        self._shapes = shapes
        self._named_sizes: dict[str, int] = {}

    def complete(self, infos: Sequence[ValueInfo], given: Inputs) -> Inputs:
        for info in infos:
            known = getattr(given.get(info.name), "shape", self._shapes.get(info.name, ()))
            for name, size in zip(info.axis_names, known, strict=False):
                if size is not None:
                    self._named_sizes.setdefault(name, size)
        made = {info.name: self._make(info) for info in infos if info.name not in given}
        return made | given

    def _make(self, info: ValueInfo) -> NDArray[Any] | list[NDArray[Any]]:
        if info.is_list:
            return [self._make_tensor(info) for _ in range(min(self._size, _LARGEST_BATCH))]
        return self._make_tensor(info)

    def _make_tensor(self, info: ValueInfo) -> NDArray[Any]:
        declared = self._shapes.get(info.name, (None,) if info.shape is None else info.shape)
        shape = []
        for axis, size in enumerate(declared):
            is_batch = axis == 0 and len(declared) > 1
            chosen = min(self._size, _LARGEST_BATCH) if is_batch else self._size
            name = info.axis_names[axis] if axis < len(info.axis_names) else ""
            if size is None and name.isidentifier():
                chosen = self._named_sizes.setdefault(name, chosen)
            shape.append(chosen if size is None else size)
        if is_float(info.dtype):
            return np.asarray(self._random.standard_normal(shape)).astype(info.dtype)
        # A lone integer is likely a count; others are likely indices or masks.
        if tuple(declared) in ((), (1,)):
            return np.full(shape, min(self._size, _LARGEST_BATCH)).astype(info.dtype)
        return np.asarray(self._random.integers(0, 2, shape)).astype(info.dtype)


def get_input_sets(args: argparse.Namespace, model: Model) -> list[Inputs]:
    """Returns complete sets of arrays, at each size where something had to be made up."""
    infos = {info.name: info for info in model.inputs}
    shapes = dict(map(parse_shape, args.sample))
    if unknown := shapes.keys() - infos.keys():
        raise UsageError(f"there is no input {min(unknown)!r}; the model takes {list(infos)}")
    sets = []
    for read in read_input_sets(args.inputs, model.inputs):
        given = {name: infos[name].convert(v) if name in infos else v for name, v in read.items()}
        for size in args.sizes if infos.keys() - given.keys() else args.sizes[:1]:
            sets.append(_Sampler(size, args.seed, shapes).complete(model.inputs, given))
    return sets
