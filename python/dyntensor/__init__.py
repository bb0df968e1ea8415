"""Compiles tensor programs whose shapes are known only at run time."""

import importlib
from typing import TYPE_CHECKING

from dyntensor.compiler import compile, explain_shapes
from dyntensor.errors import CompileError, LoadError, RunError
from dyntensor.model import KernelRun, Model, load
from dyntensor.shapes import AtMost, ListShape
from dyntensor.stream import Stream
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
    "Stream",
    "ValueInfo",
    "compile",
    "explain_shapes",
    "get_include",
    "load",
]

_LAZY = {"InferenceSession": "onnxruntime", "SessionOptions": "onnxruntime", "from_torch": "torch"}

if TYPE_CHECKING:
    from dyntensor.onnxruntime import InferenceSession, SessionOptions
    from dyntensor.torch import from_torch as from_torch
else:

    def __getattr__(name: str) -> object:
        """Imports each face, and PyTorch above all, only for those who use it."""
        if name in _LAZY.values():
            return importlib.import_module(f"dyntensor.{name}")
        if name not in _LAZY:
            raise AttributeError(f"module 'dyntensor' has no attribute {name!r}")
        return getattr(importlib.import_module(f"dyntensor.{_LAZY[name]}"), name)
