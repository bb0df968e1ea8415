"""The earlier home of `from_torch`."""

from dyntensor.torch import CompiledModule as TorchFunction
from dyntensor.torch import from_torch

__all__ = ["TorchFunction", "from_torch"]
