"""Compiles a model to one library, weights included."""

from __future__ import annotations

import argparse
import shutil
import time
from pathlib import Path

from dyntensor.cli.console import ExitCode, UsageError, print_json, print_text
from dyntensor.cli.models import add_model_arguments, get_options, get_source
from dyntensor.cli.outputs import check_suffix
from dyntensor.compiler import build
from dyntensor.files import replace_file
from dyntensor.progress import show_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, is_run=False)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.so")


def execute(args: argparse.Namespace) -> ExitCode:
    source, options = get_source(args.model, "compiling"), get_options(args)
    if args.output.exists() and args.model.exists() and args.output.samefile(args.model):
        raise UsageError(f"the output would replace the model, {args.model}")
    check_suffix(args.output, "-o", [".so"])
    began = time.monotonic()
    with replace_file(args.output) as output, show_progress(args.model.name) as progress:

        def copy(library: Path) -> int:
            with library.open("rb") as file:
                shutil.copyfileobj(file, output)
                return file.tell()

        size = build(source, options, copy, progress)
    seconds = time.monotonic() - began
    if args.json:
        print_json(
            {"output": str(args.output), "cpu": options.cpu, "bytes": size, "seconds": seconds}
        )
    else:
        print_text(f"Wrote {args.output} for {options.cpu}: {size / 1e6:.1f} MB in {seconds:.1f} s")
    return ExitCode.SUCCESS
