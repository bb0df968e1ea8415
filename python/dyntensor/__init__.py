"""Compiles tensor programs whose shapes are known only at run time."""

from dyntensor.compiler import compile
from dyntensor.errors import CompileError, RunError
from dyntensor.model import Model
from dyntensor.values import ValueInfo

__all__ = ["CompileError", "Model", "RunError", "ValueInfo", "compile"]
