"""Runs a model once, and prints or saves its outputs."""

from __future__ import annotations

import argparse
import textwrap
from pathlib import Path

import numpy as np

from dyntensor.cli.console import ExitCode, print_json
from dyntensor.cli.data import add_input_arguments, describe_value, read_input_sets
from dyntensor.cli.models import add_model_arguments, get_limits, get_options, open_model
from dyntensor.cli.outputs import check_output_file, to_json, write_outputs
from dyntensor.progress import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, is_run=True)
    add_input_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="save as .npz, .json, .npy or .pb"
    )


def execute(args: argparse.Namespace) -> ExitCode:
    model = open_model(args.model, get_options(args), get_limits(args))
    if args.output:
        check_output_file(args.output, model.outputs)
    sets = read_input_sets(args.inputs, model.inputs)
    inputs = {name: value for inputs in sets for name, value in inputs.items()}
    outputs = model.run(inputs, timeout=args.timeout)
    if args.output:
        write_outputs(args.output, outputs)
    if args.json:
        print_json(to_json(outputs, with_values=not args.output))
        return ExitCode.SUCCESS
    for name, value in outputs.items():
        print(f"{printable(name)}: {describe_value(value)}")
        if value is None or args.output:
            continue
        for array in value if isinstance(value, list) else [value]:
            print(textwrap.indent(np.array2string(array, threshold=100), "  "))
    return ExitCode.SUCCESS
