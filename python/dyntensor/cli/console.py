"""What the commands print, and how they end."""

from __future__ import annotations

import importlib
import json
import math
from collections.abc import Iterable, Sequence
from enum import IntEnum

from dyntensor.progress import printable


class ExitCode(IntEnum):
    SUCCESS = 0
    DIFFERENT = 1
    USAGE = 2
    COMPILE_ERROR = 3
    RUN_ERROR = 4


class UsageError(Exception):
    """An argument, or a file of inputs, is wrong."""


def require(package: str, purpose: str) -> None:
    try:
        importlib.import_module(package)
    except ImportError:
        raise UsageError(f"{purpose} needs the package {package}: pip install {package}") from None


def print_text(text: str) -> None:
    for line in text.rstrip("\n").split("\n"):
        print(printable(line))


def print_table(rows: Iterable[Sequence[str]], align: str, indent: int = 0) -> None:
    """`align` has a "<" or a ">" for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (f"{c:{side}{n}}" for c, side, n in zip(row, align, widths, strict=True))
        print(" " * indent + "  ".join(padded).rstrip())


def _to_strict_json(value: object) -> object:
    """JSON has no NaN or infinity, so they become strings."""
    if isinstance(value, dict):
        return {key: _to_strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_strict_json(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def format_json(value: object) -> str:
    return json.dumps(_to_strict_json(value))


def print_json(value: object) -> None:
    print(format_json(value))


def format_shape(shape: Iterable[int | str | None]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"
