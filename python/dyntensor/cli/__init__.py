"""The `dyntensor` command."""

from __future__ import annotations

import argparse
import importlib.metadata
import os
import signal
import sys
from collections.abc import Sequence

from dyntensor.cli import bench, compile, inspect, run, verify
from dyntensor.cli.console import ExitCode, UsageError, print_json
from dyntensor.errors import CompileError, RunError
from dyntensor.progress import printable
from dyntensor.tools import get_c_example, get_include

_COMMANDS = {"compile": compile, "run": run, "inspect": inspect, "verify": verify, "bench": bench}


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dyntensor",
        description="Compiles and runs tensor programs whose shapes are known only at run time.",
        epilog="Exit codes: 1 results differ, 2 wrong usage, 3 cannot compile, 4 cannot run.",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument("--include-dir", action="store_true", help="print dyntensor.h's folder")
    parser.add_argument("--c-example", action="store_true", help="print the C example's path")
    parser.add_argument("command", nargs="?", choices=_COMMANDS, help="each has its own --help")
    return parser


def _build_command_parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"dyntensor {name}", description=_COMMANDS[name].__doc__)
    _COMMANDS[name].add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _run_without_command(argv: Sequence[str]) -> ExitCode:
    parser = _build_parser()
    args = parser.parse_args(argv)
    if args.include_dir or args.c_example:
        print(get_include() if args.include_dir else get_c_example())
    elif args.version:
        print(importlib.metadata.version("dyntensor"))
    else:
        parser.print_help(sys.stderr)
        return ExitCode.USAGE
    return ExitCode.SUCCESS


def _describe(error: Exception) -> tuple[str, ExitCode]:
    if isinstance(error, CompileError):
        return str(error), ExitCode.COMPILE_ERROR
    if isinstance(error, RunError | MemoryError):
        return str(error) or "out of memory", ExitCode.RUN_ERROR
    if isinstance(error, OSError) and error.filename:
        return f"{os.fsdecode(error.filename)}: {error.strerror}", ExitCode.USAGE
    return str(error), ExitCode.USAGE


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if not argv or argv[0] not in _COMMANDS:
        return _run_without_command(argv)
    # Subparsers would not let inputs stand on both sides of an option.
    args = _build_command_parser(argv[0]).parse_intermixed_args(argv[1:])
    try:
        code: ExitCode = _COMMANDS[argv[0]].execute(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (CompileError, RunError, UsageError, OSError, MemoryError, ValueError) as error:
        message, code = _describe(error)
        if args.json:
            print_json({"error": message, "exit_code": code})
        print("dyntensor: error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return code
