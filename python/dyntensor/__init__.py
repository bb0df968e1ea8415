"""Compiles tensor programs whose shapes are known only at run time."""

from typing import TYPE_CHECKING

from dyntensor.compiler import compile, explain_shapes
from dyntensor.errors import CompileError, LoadError, RunError
from dyntensor.model import KernelRun, Model, load
from dyntensor.session import InferenceSession, SessionOptions
from dyntensor.shapes import AtMost, ListShape
from dyntensor.tools import get_include
from dyntensor.values import ValueInfo

__all__ = [
    "AtMost",
    "CompileError",
    "InferenceSession",
    "KernelRun",
    "ListShape",
    "LoadError",
    "Model",
    "RunError",
    "SessionOptions",
    "ValueInfo",
    "compile",
    "explain_shapes",
    "get_include",
    "load",
]

if TYPE_CHECKING:
    from dyntensor.torch import from_torch as from_torch
else:

    def __getattr__(name: str) -> object:
        """Imports PyTorch only for those who use it."""
        if name != "from_torch":
            raise AttributeError(f"module 'dyntensor' has no attribute {name!r}")
        from dyntensor.torch import from_torch  # noqa: PLC0415

        return from_torch
