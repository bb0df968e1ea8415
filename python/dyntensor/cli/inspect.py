"""Shows a model's inputs and outputs, what stays dynamic and why, its IR, or its graph."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from dyntensor.cli.console import (
    ExitCode,
    UsageError,
    format_shape,
    print_json,
    print_table,
    print_text,
)
from dyntensor.cli.models import (
    add_model_arguments,
    get_limits,
    get_options,
    get_source,
    is_library,
    open_model,
)
from dyntensor.cli.picture import draw_dot, draw_svg
from dyntensor.compiler import inspect
from dyntensor.files import replace_file
from dyntensor.progress import show_progress
from dyntensor.values import ValueInfo

_PAINTERS = {".svg": draw_svg, ".dot": draw_dot}
_JSON_STAGES = ("passes", "graph", "remarks")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, is_run=False)
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--emit",
        metavar="STAGE",
        help="print the IR at import, simplify, llvm-dialect, llvm or asm, or after the pass of "
        "this name or number; `passes` lists the passes and their times",
    )
    add("--graph", type=Path, metavar="FILE", help="draw the simplified graph, as .svg or .dot")


def _get_stage(args: argparse.Namespace, stage: str) -> str:
    source = get_source(args.model, "--graph" if args.graph else "--emit")
    with show_progress(args.model.name) as progress:
        return inspect(source, stage, get_options(args), progress)


def _draw(args: argparse.Namespace) -> None:
    paint = _PAINTERS.get(args.graph.suffix.lower())
    if paint is None:
        raise UsageError(f"--graph writes an .svg or a .dot file, not {args.graph}")
    picture = paint(json.loads(_get_stage(args, "graph")))
    with replace_file(args.graph) as file:
        file.write(picture.encode())
    if args.json:
        print_json({"graph": str(args.graph)})


def _emit(args: argparse.Namespace) -> None:
    text = _get_stage(args, args.emit)
    if args.json:
        print_json({args.emit: json.loads(text) if args.emit in _JSON_STAGES else text})
    elif args.emit == "passes":
        steps = enumerate(json.loads(text), 1)
        print_table([(str(n), s["name"], f"{1e3 * s['seconds']:.1f} ms") for n, s in steps], "><>")
    else:
        print_text(text.expandtabs())


def _format_type(info: ValueInfo) -> str:
    axes = zip(info.shape or (), info.axis_names, strict=True)
    shape = format_shape(f"?{name.strip('?')}" if n is None else n for n, name in axes)
    text = f"{info.dtype}{' of any rank' if info.shape is None else shape}"
    return "optional " * info.is_optional + "list of " * info.is_list + text


def _describe(args: argparse.Namespace) -> None:
    model = open_model(args.model, get_options(args), get_limits(args))
    sides = {"inputs": model.inputs, "outputs": model.outputs}
    shapes = None if is_library(args.model) else _get_stage(args, "shapes")
    remarks = [] if is_library(args.model) else json.loads(_get_stage(args, "remarks"))
    if args.json:
        signature = {
            side: [vars(info) | {"dtype": info.dtype.name} for info in infos]
            for side, infos in sides.items()
        }
        notes = {"metadata": model.metadata, "explanation": shapes, "remarks": remarks}
        print_json(signature | notes)
        return
    for side, infos in sides.items():
        print(side.capitalize())
        print_table([(info.name, _format_type(info)) for info in infos], "<<", indent=2)
    if shapes:
        print_text(f"\n{shapes}")
    if remarks:
        print("\nMissed fast paths")
        print_table([(remark["node"], remark["message"]) for remark in remarks], "<<", indent=2)


def execute(args: argparse.Namespace) -> ExitCode:
    (_draw if args.graph else _emit if args.emit else _describe)(args)
    return ExitCode.SUCCESS
