"""Keeps PyTorch's exporters quiet, and says in a few lines why one has failed."""

from __future__ import annotations

import contextlib
import io
import linecache
import logging
import os
import re
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from dyntensor.errors import CompileError

_FRAME = re.compile(r'File "([^"]+)", line (\d+)')
_LIBRARIES = re.compile(r"/(torch|dyntensor|sympy)/")
_MAX_REASON_LENGTH = 300
UNSUPPORTED_ADVICE = (
    "Express that step with other ops, or use torch.compile, which leaves it to PyTorch."
)


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.number}"

    def quote(self) -> str:
        text = linecache.getline(self.file, self.number).strip()
        return f"at {self.file}:{self.number}: {text}".rstrip(": ")


def is_users(file: str) -> bool:
    roots = [os.path.dirname(torch.__file__), os.path.dirname(os.path.dirname(__file__))]
    if file.startswith(("<eval_with_key>", "<frozen", *(root + os.sep for root in roots))):
        return False
    if "-packages/" in file:
        return not _LIBRARIES.match(file.rpartition("-packages")[2])
    return not file.startswith(sysconfig.get_path("stdlib"))


def _choose(lines: Iterable[Line]) -> Line | None:
    return next((line for line in reversed(list(lines)) if is_users(line.file)), None)


def find_line(node: torch.fx.Node) -> Line | None:
    """Returns the innermost line outside PyTorch that has led to a node."""
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    return _choose(Line(file, int(number)) for file, number in frames)


def keep_users_lines(graph: torch.fx.Graph) -> None:
    """Leaves each node one line, and none from where compiling began, which the cache would see."""
    for node in graph.nodes:
        if trace := node.meta.get("stack_trace"):
            node.meta["stack_trace"] = trace.rpartition(os.path.join("torch", "capture.py"))[2]
            line = find_line(node)
            node.meta["stack_trace"] = (
                f'File "{line.file}", line {line.number}, in _' if line else ""
            )


def refuse(problem: str, line: Line | None, advice: str) -> CompileError:
    return CompileError("\n  ".join([problem, *([line.quote()] if line else []), advice]))


def summarize(error: BaseException) -> str:
    while isinstance(error.__cause__, Exception):
        error = error.__cause__
    text = " ".join(str(error).strip().partition("\n\n")[0].split())
    is_long = len(text) > _MAX_REASON_LENGTH
    return f"{type(error).__name__}: {text[:_MAX_REASON_LENGTH]}{'...' if is_long else ''}"


def explain(error: Exception, lead: str) -> CompileError:
    """Says why a module could not be called or traced."""
    frames = traceback.walk_tb(error.__traceback__)
    line = _choose(Line(frame.f_code.co_filename, number) for frame, number in frames)
    if isinstance(error, GuardOnDataDependentSymNode):
        return refuse(
            "the module's way through its code depends on the values of a tensor",
            line,
            "Use torch.where, torch.cond or torch.while_loop there, or use torch.compile.",
        )
    if "Constraints violated" in str(error):
        reasons = re.findall(r"^\s+- (.*)", str(error), re.MULTILINE)
        return refuse(
            "the module fixes or limits a size that dynamic_shapes lets vary",
            None,
            f"{' '.join(reasons[:1])[:_MAX_REASON_LENGTH]}\n  Leave that axis out of "
            "dynamic_shapes, or give it torch.export.Dim.AUTO to compile once for each size.",
        )
    return refuse(
        f"{lead} {summarize(error)}",
        line,
        "Change that code, or use torch.compile, which leaves such parts to PyTorch.",
    )


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """When tracing fails, PyTorch logs and prints the whole graph."""
    level, printed = logging.root.manager.disable, io.StringIO()
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(printed):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)
    if printed.getvalue() and sys.stderr:
        sys.stderr.write(printed.getvalue())
