"""Python runs this when it starts, as `dyntensor.onnxruntime.install` has put it on PYTHONPATH.

That may be any Python, and most never ask for ONNX Runtime. So this loads nothing until one does.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys


class _Finder:
    awaits_onnxruntime = True

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        return importlib.util.find_spec(name) if self._install(name) else None

    def find_distributions(self, context: object = None) -> object:
        if not self._install(getattr(context, "name", None)):
            return ()
        return sys.meta_path[0].find_distributions(context)  # type: ignore[attr-defined]

    def _install(self, name: object) -> bool:
        if name != "onnxruntime" or not importlib.util.find_spec("dyntensor"):
            return False
        importlib.import_module("dyntensor.onnxruntime").install()
        return True


def _run_hidden_sitecustomize() -> None:
    here = os.path.dirname(__file__)
    folders = [folder for folder in sys.path if folder != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", folders)
    if spec and spec.loader:
        sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]
_run_hidden_sitecustomize()
