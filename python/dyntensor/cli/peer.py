"""Runs a model on ONNX Runtime, to compare with."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from dyntensor.cli.compare import Run
from dyntensor.cli.console import UsageError, require
from dyntensor.cli.data import Inputs
from dyntensor.errors import CompileError, RunError


def open_onnxruntime(
    model: Path | bytes, threads: int, constants: dict[str, Any], *, optimise: bool
) -> Run:
    """`constants` has the inputs that DynTensor's model no longer takes."""
    if isinstance(model, Path) and model.suffix.lower() in (".mlir", ".mlirbc", ".so"):
        raise UsageError(f"ONNX Runtime needs an .onnx file, not {model}")
    require("onnxruntime", "comparing with ONNX Runtime")
    import onnxruntime  # noqa: PLC0415 - it is optional.

    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Its errors have no common base class.
    try:
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise CompileError(f"ONNX Runtime cannot load the model: {error}") from None
    names = [output.name for output in session.get_outputs()]

    def run(inputs: Inputs) -> dict[str, Any]:
        try:
            return dict(zip(names, session.run(None, constants | inputs), strict=True))
        except Exception as error:
            raise RunError(" ".join(str(error).split())) from None

    return run
