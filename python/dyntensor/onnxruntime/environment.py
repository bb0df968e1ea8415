"""ONNX Runtime's functions about the whole process."""

from __future__ import annotations

from dyntensor.onnxruntime.options import PROVIDER


def get_version_string() -> str:
    """Returns the version of ONNX Runtime that this interface is tested against."""
    return "1.32.0"


def get_build_info() -> str:
    return f"DynTensor, standing in for ONNX Runtime {get_version_string()}"


def get_available_providers() -> list[str]:
    return [PROVIDER]


def get_device() -> str:
    return "CPU"


def _accept(*args: object, **keywords: object) -> None:
    """DynTensor has no telemetry, no log and no GPU libraries, and only a model sets its seeds."""


get_all_providers = get_available_providers
disable_telemetry_events = enable_telemetry_events = preload_dlls = set_seed = _accept
set_default_logger_severity = set_default_logger_verbosity = _accept
