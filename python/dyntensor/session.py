"""The earlier home of `InferenceSession`."""

from dyntensor.onnxruntime import InferenceSession, ModelMetadata, NodeArg, SessionOptions

__all__ = ["InferenceSession", "ModelMetadata", "NodeArg", "SessionOptions"]
