"""Makes `import onnxruntime` give DynTensor, in this process and in those that it starts."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.machinery
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from dyntensor.onnxruntime import errors
from dyntensor.onnxruntime.environment import get_version_string
from dyntensor.onnxruntime.loading import FALLBACK_VARIABLE

_NAME = "onnxruntime"
_PACKAGES = (_NAME, "onnxruntime.capi")
_MODULES = (
    errors.THEIR_MODULE,
    "onnxruntime.capi._pybind_state",
    "onnxruntime.capi.onnxruntime_inference_collection",
)
#: What takes the place of ONNX Runtime's own, where that is installed.
_REPLACED = (
    *("InferenceSession", "SessionOptions", "RunOptions", "OrtValue", "IOBinding"),
    *("NodeArg", "ModelMetadata", "get_available_providers", "get_device"),
)
_STARTUP_FOLDER = str(Path(__file__).with_name("startup"))


def _get_ours() -> Any:  # noqa: ANN401 - a module.
    return sys.modules["dyntensor.onnxruntime"]


def _replace_inference(module: ModuleType) -> None:
    vars(module).update({name: getattr(_get_ours(), name) for name in _REPLACED})


class _PatchingLoader(importlib.abc.Loader):
    """Loads ONNX Runtime, and then replaces its inference."""

    def __init__(self, loader: Any) -> None:  # noqa: ANN401 - any loader.
        self._loader = loader

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _replace_inference(module)


class _StandInLoader(importlib.abc.Loader):
    """Makes the modules that applications import, where ONNX Runtime is not installed."""

    def exec_module(self, module: ModuleType) -> None:
        ours = _get_ours()
        vars(module).update({name: getattr(ours, name) for name in [*ours.__all__, "__version__"]})
        module.__file__ = ours.__file__
        if module.__name__ in _MODULES:
            vars(module).update({n: v for n, v in vars(errors).items() if isinstance(v, type)})
        for name in (*_PACKAGES[1:], *_MODULES) if module.__name__ == _NAME else ():
            importlib.import_module(name)


class _Finder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in _PACKAGES + _MODULES:
            return None
        if name != _NAME:
            if not isinstance(sys.modules[_NAME].__loader__, _StandInLoader):
                return None
        elif spec := self._find_theirs():
            spec.loader = _PatchingLoader(spec.loader)
            return spec
        return importlib.machinery.ModuleSpec(name, _StandInLoader(), is_package=name in _PACKAGES)

    def find_distributions(self, context: Any = None) -> Iterator[object]:  # noqa: ANN401
        """Some applications ask `importlib.metadata`, and install what they do not find."""
        from importlib.metadata import Distribution  # noqa: PLC0415 - it is slow to load.

        class StandIn(Distribution):
            def read_text(self, filename: str) -> str | None:
                text = f"Metadata-Version: 2.1\nName: {_NAME}\nVersion: {get_version_string()}\n"
                return {"METADATA": text, "top_level.txt": _NAME}.get(filename)

            def locate_file(self, path: Any) -> Path:  # noqa: ANN401 - any path.
                return Path(path)

        if getattr(context, "name", None) == _NAME and not self._find_theirs():
            yield StandIn()

    def _find_theirs(self) -> importlib.machinery.ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self)
        specs = (finder.find_spec(_NAME, None) for finder in others if hasattr(finder, "find_spec"))
        # Uninstalling can leave an empty folder behind, which Python takes for a package.
        return next((spec for spec in specs if spec and spec.origin), None)


def install(*, fallback: bool = False) -> None:
    """Runs all that imports `onnxruntime` from now on with DynTensor, in child processes too.

    Args:
        fallback: Lets ONNX Runtime run the models that cannot be compiled, with a warning.
    """
    if fallback:
        os.environ[FALLBACK_VARIABLE] = "1"
    folders = [folder for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
    if _STARTUP_FOLDER not in folders:
        os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP_FOLDER, *folders])
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    # The finder that a parent process has left would only call this again.
    sys.meta_path[:] = [
        _Finder(),
        *(f for f in sys.meta_path if not hasattr(f, "awaits_onnxruntime")),
    ]
    if module := sys.modules.get(_NAME):
        _replace_inference(module)
