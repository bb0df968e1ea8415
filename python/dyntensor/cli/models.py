"""The arguments that say which model to use, and how to compile it."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from dyntensor.cli.console import UsageError
from dyntensor.cli.data import parse_shape, read_value, split_assignment
from dyntensor.cli.literals import parse_bytes, parse_seconds
from dyntensor.compiler import build
from dyntensor.model import Limits, Model
from dyntensor.options import (
    Options,
    read_constants,
    read_cpu,
    read_libraries,
    read_precision,
    read_shapes,
)
from dyntensor.progress import show_progress
from dyntensor.source import Source, read_source


def add_model_arguments(parser: argparse.ArgumentParser, *, is_run: bool) -> None:
    parser.add_argument("model", type=Path, help="an .onnx, .mlir or .pt2 file, or a library")
    add = parser.add_argument_group("compiling").add_argument
    add("--cpu", default="host", help="the CPUs to generate code for, as in x86-64-v3,x86-64-v4")
    add("--precision", default="f32", help="bf16 multiplies by weights in bfloat16")
    for flag, metavar, text in [
        ("--shape", "NAME=SIZES", "specialise for an input's shape, as in x=1,3,48,?"),
        ("--constant", "NAME=VALUE", "specialise for an input's value: k=100, or k=k.npy"),
        ("--library", "FILE", "a shared library that defines external functions"),
        ("--pass-plugin", "FILE", "an MLIR plugin with passes for --passes"),
    ]:
        add(flag, action="append", default=[], metavar=metavar, help=text)
    add("--passes", default="", metavar="PIPELINE", help="MLIR passes to run before all others")
    add("--no-simplify", action="store_true", help="leave out the rewrites from dyn to dyn")
    add(
        "--exact-nonfinite",
        action="store_true",
        help="do without Winograd's algorithm and the recognition of attentions",
    )
    if is_run:
        add = parser.add_argument_group("running").add_argument
        add("--threads", type=int, metavar="N", help="by default, one per available CPU")
        add("--memory-limit", type=parse_bytes, metavar="SIZE", help="for one call, such as 2G")
        add(
            "--timeout", type=parse_seconds, metavar="SECONDS", help="stop a call that takes longer"
        )


def get_options(args: argparse.Namespace, *, profile: bool = False) -> Options:
    constants = {name: read_value(text) for name, text in map(split_assignment, args.constant)}
    return Options(
        cpu=read_cpu(args.cpu),
        precision=read_precision(args.precision),
        simplify=not args.no_simplify,
        exact_nonfinite=args.exact_nonfinite,
        profile=profile,
        shapes=read_shapes(dict(map(parse_shape, args.shape))),
        constants=read_constants(constants),
        libraries=read_libraries(args.library),
        passes=args.passes,
        pass_plugins=tuple(os.fsencode(os.path.abspath(path)) for path in args.pass_plugin),
    )


def get_limits(args: argparse.Namespace) -> Limits:
    return Limits.check(getattr(args, "threads", None), getattr(args, "memory_limit", None))


def is_library(path: Path) -> bool:
    if path.suffix == ".so" or not os.path.isfile(path):
        return path.suffix == ".so"
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def get_source(path: Path, purpose: str) -> Source:
    if is_library(path):
        raise UsageError(f"{purpose} needs an .onnx or .mlir file, but {path} is compiled")
    return read_source(path)


def open_model(path: Path, options: Options, limits: Limits) -> Model:
    if options == Options() and is_library(path):
        return Model(path, limits)
    source = get_source(path, "an option for compiling")
    with show_progress(path.name) as progress:
        return build(source, options, lambda library: Model(library, limits), progress)
