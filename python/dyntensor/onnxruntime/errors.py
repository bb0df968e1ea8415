"""ONNX Runtime's exception classes. What a session raises is one of these, and one of ours."""

from __future__ import annotations

import functools
import sys
from typing import Any

# ruff: noqa: N818 - the names are ONNX Runtime's.

THEIR_MODULE = "onnxruntime.capi.onnxruntime_pybind11_state"


class Fail(Exception): ...


class InvalidArgument(Exception): ...


class NoSuchFile(Exception): ...


class NoModel(Exception): ...


class EngineError(Exception): ...


class RuntimeException(Exception): ...


class InvalidProtobuf(Exception): ...


class ModelLoaded(Exception): ...


class NotImplemented(Exception): ...


class InvalidGraph(Exception): ...


class EPFail(Exception): ...


class NotFound(Exception): ...


class FallbackWarning(UserWarning):
    """ONNX Runtime runs a model that DynTensor cannot compile."""


Kinds = tuple[Any, ...]


@functools.cache
def _derive(bases: Kinds, kinds: Kinds) -> type[Exception]:
    def reduce(error: Exception) -> tuple[Any, ...]:
        return make_error, (*error.args, *kinds)

    return type(kinds[0].__name__, bases, {"__module__": __name__, "__reduce__": reduce})


def make_error(message: str, *kinds: type[Exception]) -> Exception:
    """Returns an error of all these kinds, and of ONNX Runtime's own classes for them."""
    module = sys.modules.get(THEIR_MODULE)
    theirs = [getattr(module, k.__name__, k) for k in kinds if k.__module__ == __name__]
    ours: Kinds = kinds
    bases: Kinds = tuple(dict.fromkeys([*kinds, *theirs]))
    return _derive(bases, ours)(message)
