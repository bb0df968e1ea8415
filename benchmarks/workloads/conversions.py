"""Converts a float32 model with ONNX Runtime's tools, as its owner would before deploying it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import onnx
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import float16, optimizer

from writer import Arrays


def _load(path: Path) -> onnx.ModelProto:
    """The quantisers infer shapes, and fail where the exporter's own disagree."""
    model = onnx.load(path)
    model.graph.ClearField("value_info")
    return model


def to_dynamic_int8(source: Path, target: Path) -> None:
    quantization.quantize_dynamic(_load(source), target, op_types_to_quantize=["MatMul"])


def to_qdq_int8(make_calls: Callable[[], list[Arrays]], source: Path, target: Path) -> None:
    samples = SimpleNamespace(get_next=partial(next, iter(make_calls()), None))
    quantization.quantize_static(
        source, target, samples, per_channel=True, activation_type=quantization.QuantType.QUInt8
    )


def to_int4(form: str, source: Path, target: Path) -> None:
    """`form` is "QDQ", or "QOperator" for MatMulNBits."""
    settings = {"block_size": 32, "is_symmetric": True, "accuracy_level": 4}
    tool = MatMulNBitsQuantizer(
        _load(source), quant_format=quantization.QuantFormat[form], **settings
    )
    tool.process()
    onnx.save(tool.model.model, target)


def to_float16(source: Path, target: Path) -> None:
    onnx.save(float16.convert_float_to_float16(onnx.load(source), keep_io_types=True), target)


def to_fused_ops(source: Path, target: Path) -> None:
    optimizer.optimize_model(str(source), "bert", opt_level=0).save_model_to_file(str(target))
