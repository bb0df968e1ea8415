"""ONNX Runtime's Python interface, so that existing code changes one import."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dyntensor.compiler import compile
from dyntensor.errors import CompileError, RunError

if TYPE_CHECKING:
    from dyntensor.source import ModelSource
    from dyntensor.values import ValueInfo

_PROVIDER = "CPUExecutionProvider"
_TYPE_NAMES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class NodeArg:
    """An input or output. A dynamic size is its name, or None."""

    name: str
    type: str
    shape: list[int | str | None]

    @classmethod
    def from_info(cls, info: ValueInfo) -> NodeArg:
        spelling = f"tensor({_TYPE_NAMES.get(info.dtype.name, info.dtype.name)})"
        spelling = f"seq({spelling})" if info.is_list else spelling
        spelling = f"optional({spelling})" if info.is_optional else spelling
        axes = () if info.is_list else zip(info.shape or (), info.axis_names, strict=True)
        return cls(info.name, spelling, [name or None if n is None else n for n, name in axes])


@dataclass(frozen=True)
class ModelMetadata:
    custom_metadata_map: dict[str, str]


class SessionOptions:
    """Only `intra_op_num_threads` has an effect; any other attribute may be set."""

    def __init__(self) -> None:
        self.intra_op_num_threads = 0


class InferenceSession:
    """Stands in for `onnxruntime.InferenceSession`. Further keywords go to `compile`."""

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: object = None,
        providers: Sequence[str | tuple[str, object]] | None = None,
        provider_options: object = None,
        **options: Any,  # noqa: ANN401 - those of `compile`.
    ) -> None:
        names = [entry if isinstance(entry, str) else entry[0] for entry in providers or ()]
        if names and _PROVIDER not in names:
            raise CompileError(f"DynTensor has only the {_PROVIDER}, but was asked for {names}")
        options.setdefault("threads", getattr(sess_options, "intra_op_num_threads", 0) or None)
        self.model = compile(path_or_bytes, **options)
        self._output_names = [info.name for info in self.model.outputs]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
    ) -> list[Any]:
        """Returns the named outputs, or else all of them."""
        for name in output_names or ():
            if name not in self._output_names:
                raise RunError(f"there is no output {name!r} (the model has {self._output_names})")
        outputs = self.model.run(input_feed)
        return [outputs[name] for name in output_names or self._output_names]

    def get_inputs(self) -> list[NodeArg]:
        return [NodeArg.from_info(info) for info in self.model.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [NodeArg.from_info(info) for info in self.model.outputs]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(self.model.metadata)

    def get_providers(self) -> list[str]:
        return [_PROVIDER]
