"""The earlier home of the back end, which installed entry points may still name."""

from dyntensor.torch.backend import compile_graph

__all__ = ["compile_graph"]
