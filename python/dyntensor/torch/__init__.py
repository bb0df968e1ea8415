"""The front end for PyTorch: `from_torch`, and the back end of `torch.compile`."""

from dyntensor.torch.export import UnseededWarning
from dyntensor.torch.module import CompiledModule, from_torch

__all__ = ["CompiledModule", "UnseededWarning", "from_torch"]
