"""Compiles the model of a session, or on request hands it to ONNX Runtime."""

from __future__ import annotations

import importlib
import os
import shutil
import sys
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dyntensor import _runtime
from dyntensor.compiler import compile
from dyntensor.errors import CompileError, LoadError
from dyntensor.model import Model, load
from dyntensor.onnxruntime import errors
from dyntensor.onnxruntime.options import PROVIDER, GraphOptimizationLevel, SessionOptions
from dyntensor.progress import show_progress

if TYPE_CHECKING:
    from dyntensor.source import ModelSource

FALLBACK_VARIABLE = "DYNTENSOR_ONNXRUNTIME_FALLBACK"

_THEIR_KEYWORDS = ("disabled_optimizers", "enable_fallback", "read_config_from_model")
_ADVICE = (
    "To let ONNX Runtime run such models, install it and pass --fallback to "
    f"`python -m dyntensor.onnxruntime`, or set {FALLBACK_VARIABLE}=1."
)


def get_path(source: ModelSource) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def open_model(source: ModelSource, options: object, keywords: dict[str, Any]) -> Model:
    """`options` may be ours or ONNX Runtime's."""
    keywords = {name: value for name, value in keywords.items() if name not in _THEIR_KEYWORDS}
    threads = min(getattr(options, "intra_op_num_threads", 0), _runtime.MAX_THREADS)
    keywords.setdefault("threads", threads if threads > 0 else None)
    path = get_path(source)
    # Only its name makes a file a library, as no application expects a model to be native code.
    if path and path.endswith(".so"):
        return load(path, **keywords)
    if isinstance(options, SessionOptions) and (options._initializers or options._files):
        given = [*options._initializers, *options._files]
        raise CompileError(f"weights must be in the model's files, but the options give {given}")
    is_watched = sys.stderr is not None and sys.stderr.isatty()
    subject = f"DynTensor compiles {os.path.basename(path) if path else 'a model'}, once"
    with show_progress(subject) if is_watched else nullcontext() as progress:
        return compile(source, progress=progress, **keywords)


def _find_theirs() -> Any:  # noqa: ANN401 - a module.
    """Returns the module with ONNX Runtime's own session, which `install` leaves alone."""
    try:
        module = importlib.import_module("onnxruntime.capi.onnxruntime_inference_collection")
    except ImportError:
        return None
    return module if hasattr(module, "C") else None


def _open_theirs(source: Any, options: Any, **changes: Any) -> Any:  # noqa: ANN401 - theirs.
    theirs = _find_theirs()
    converted = theirs.C.SessionOptions()
    for name in vars(SessionOptions()) if options else ():
        if not name.startswith("_"):
            value, default = changes.get(name, getattr(options, name)), getattr(converted, name)
            setattr(converted, name, type(default)(int(value) if hasattr(value, "name") else value))
    if isinstance(options, SessionOptions):
        for entry in options._entries.items():
            converted.add_session_config_entry(*entry)
        for size in options._sizes.items():
            converted.add_free_dimension_override_by_name(*size)
        for library in options._libraries:
            converted.register_custom_ops_library(library)
        weights = [
            theirs.OrtValue.ortvalue_from_numpy(v.numpy()) for v in options._initializers.values()
        ]
        for name, weight in zip(options._initializers, weights, strict=True):
            converted.add_initializer(name, weight)
        if files := options._files:
            contents = list(files.values())
            converted.add_external_initializers_from_files_in_memory(
                list(files), contents, list(map(len, contents))
            )
    session = theirs.InferenceSession(_read(source), converted, providers=[PROVIDER])
    # ONNX Runtime does not own what its options point to.
    session.borrowed = options, weights if isinstance(options, SessionOptions) else None
    return session


def _read(source: Any) -> str | bytes:  # noqa: ANN401 - any source.
    is_proto = hasattr(source, "SerializeToString")
    return get_path(source) or bytes(source.SerializeToString() if is_proto else source)


def fall_back(source: ModelSource, options: object, error: CompileError) -> Any:  # noqa: ANN401
    """Returns a session of ONNX Runtime if the user has asked for that, and else raises."""
    path, message = get_path(source), str(error)
    if path and not os.path.exists(path):
        raise errors.make_error(message, errors.NoSuchFile, type(error)) from None
    if isinstance(error, LoadError) or "not an ONNX model" in message or "Git LFS" in message:
        raise errors.make_error(message, errors.InvalidProtobuf, type(error)) from None
    if os.environ.get(FALLBACK_VARIABLE) != "1" or not _find_theirs():
        kinds = errors.Fail, errors.InvalidGraph, errors.NotImplemented, CompileError
        raise errors.make_error(
            f"DynTensor cannot compile this: {message}\n{_ADVICE}", *kinds
        ) from None
    notice = f"ONNX Runtime runs {path or 'a model'}, as DynTensor cannot compile it: {message}"
    warnings.warn(notice, errors.FallbackWarning, stacklevel=3)
    return _open_theirs(source, options)


def write_optimized_model(source: ModelSource, options: object) -> None:
    """Tools go on with this file, which keeps to the standard's ops so that we can compile it."""
    target, path = getattr(options, "optimized_model_filepath", ""), get_path(source)
    if not target or (path and not path.endswith(".onnx")):
        return
    if _find_theirs():
        level = int(getattr(options, "graph_optimization_level", 0))
        basic = GraphOptimizationLevel(min(level, GraphOptimizationLevel.ORT_ENABLE_BASIC))
        _open_theirs(source, options, graph_optimization_level=basic)
    elif isinstance(content := _read(source), bytes):
        Path(target).write_bytes(content)
    elif not os.path.exists(target) or not os.path.samefile(content, target):
        shutil.copyfile(content, target)
