"""The `onnx.backend` interface. This module serves as the backend; it needs the `onnx` package."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from onnx.backend import base

from dyntensor.compiler import compile
from dyntensor.errors import CompileError, RunError

if TYPE_CHECKING:
    from dyntensor.model import Model


class BackendRep(base.BackendRep):
    def __init__(self, model: Model) -> None:
        self.model = model
        self._names = [info.name for info in model.outputs]
        self._outputs: Any = base.namedtupledict("Outputs", self._names)

    def run(self, inputs: object, **kwargs: object) -> tuple[Any, ...]:
        """Takes inputs by name or in order, and returns outputs that can be indexed either way."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = [info.name for info in self.model.inputs]
            if len(values) != len(names):
                raise RunError(f"the model takes the inputs {names}, but got {len(values)}")
            inputs = dict(zip(names, values, strict=True))
        results = self.model.run(inputs)
        outputs: tuple[Any, ...] = self._outputs(*(results[name] for name in self._names))
        return outputs


def _is_sequence(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(type(v) is np.ndarray for v in value)


def _declare(name: str, value: Any) -> onnx.ValueInfoProto:  # noqa: ANN401 - an array or a list.
    first = value[0] if isinstance(value, list) else value
    element_type = onnx.helper.np_dtype_to_tensor_dtype(first.dtype)
    if not isinstance(value, list):
        return onnx.helper.make_tensor_value_info(name, element_type, value.shape)
    shape = [None] * first.ndim if all(item.ndim == first.ndim for item in value) else None
    return onnx.helper.make_tensor_sequence_value_info(name, element_type, shape)


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:  # noqa: ANN401
        """Further keywords go to `compile`, but for the tolerances that ONNX's tests pass."""
        if not cls.supports_device(device):
            raise CompileError(f"DynTensor runs on the CPU, not on {device}")
        options = {name: value for name, value in kwargs.items() if name not in ("rtol", "atol")}
        return BackendRep(compile(model, **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Sequence[Any],
        device: str = "CPU",
        outputs_info: object = None,
        **kwargs: Any,  # noqa: ANN401
    ) -> tuple[Any, ...]:
        values = (value if _is_sequence(value) else np.asarray(value) for value in inputs)
        arrays = dict(zip(filter(None, node.input), values, strict=True))
        declared = [_declare(name, value) for name, value in arrays.items()]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
        opset = kwargs.pop("opset_version", onnx.defs.onnx_opset_version())
        model = onnx.helper.make_model(
            onnx.helper.make_graph([node], "node", declared, outputs),
            opset_imports=[onnx.helper.make_opsetid("", opset)],
        )
        return cls.prepare(model, device, **kwargs).run(arrays)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
