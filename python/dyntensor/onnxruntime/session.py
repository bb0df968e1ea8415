"""`onnxruntime.InferenceSession`."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dyntensor.errors import CompileError, RunError
from dyntensor.onnxruntime import loading
from dyntensor.onnxruntime.errors import Fail, InvalidArgument, RuntimeException, make_error
from dyntensor.onnxruntime.options import PROVIDER, Providers, SessionOptions, check_providers
from dyntensor.onnxruntime.signature import ModelMetadata, NodeArg, describe
from dyntensor.onnxruntime.values import IOBinding, OrtValue, unwrap

if TYPE_CHECKING:
    from dyntensor.model import Model
    from dyntensor.source import ModelSource
    from dyntensor.values import ValueInfo

Feed: TypeAlias = Mapping[str, Any]

_SHRINK_KEY = "memory.enable_memory_arena_shrinkage"
_TERMINATED = "Exiting due to terminate flag being set to true."


def _convert(info: ValueInfo, value: Any) -> object:  # noqa: ANN401 - any input.
    """A list takes the input's type whatever it holds, and one element serves for a scalar."""
    value = unwrap(value)
    if isinstance(value, list) and info.is_list:
        return list(map(unwrap, value))
    if isinstance(value, list):
        try:
            value = np.array(value, info.dtype)
        except (OverflowError, TypeError, ValueError) as error:
            message = f"input '{info.name}' is a list that makes no {info.dtype} tensor: {error}"
            raise make_error(message, RuntimeError, RunError) from None
    is_single = isinstance(value, np.ndarray) and value.size == 1
    return value.reshape(()) if is_single and info.shape == () else value


def _wants_shrinking(run_options: Any) -> bool:  # noqa: ANN401 - ours or ONNX Runtime's.
    with suppress(AttributeError, RuntimeError):
        return "cpu" in run_options.get_run_config_entry(_SHRINK_KEY)
    return False


class InferenceSession:
    """Stands in for `onnxruntime.InferenceSession`. Keywords that it lacks go to `compile`.

    Attributes:
        model: The compiled model; None if ONNX Runtime has been asked to step in, and has.
    """

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: object = None,
        providers: Providers | None = None,
        provider_options: Sequence[object] | None = None,
        **keywords: Any,  # noqa: ANN401 - those of `compile`.
    ) -> None:
        check_providers(providers, provider_options)
        # Applications read these private attributes of ONNX Runtime's.
        self._model_path = loading.get_path(path_or_bytes)
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        self._sess_options = sess_options or SessionOptions()
        self._providers = [PROVIDER]
        self._provider_options: dict[str, dict[str, str]] = {PROVIDER: {}}
        # Subclasses have attributes of their own.
        self.__model: Model | None = None
        self._model_meta: ModelMetadata
        try:
            self.__model = loading.open_model(path_or_bytes, sess_options, keywords)
        except CompileError as error:
            theirs = self.__theirs = loading.fall_back(path_or_bytes, sess_options, error)
            inputs, outputs, self._model_meta = (
                theirs.get_inputs(),
                theirs.get_outputs(),
                theirs.get_modelmeta(),
            )
        else:
            self.__inputs = {info.name: info for info in self.__model.inputs}
            inputs, outputs, self._model_meta = describe(self.__model)
            sizes = getattr(sess_options, "_sizes", {})
            inputs, outputs = ([v.with_sizes(sizes) for v in each] for each in (inputs, outputs))
            loading.write_optimized_model(path_or_bytes, sess_options)
        self.model = self.__model
        self._inputs_meta: list[NodeArg] = inputs
        self._outputs_meta: list[NodeArg] = outputs
        self.__output_names = [value.name for value in outputs]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        run_options: Any = None,  # noqa: ANN401 - ours or ONNX Runtime's.
    ) -> list[Any]:
        """Returns the named outputs, or else all of them."""
        return self.__run(output_names, input_feed, run_options)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: object = None,
    ) -> list[OrtValue]:
        return list(map(OrtValue, self.__run(output_names, input_dict_ort_values, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: object = None,
    ) -> None:
        """Another thread passes `callback` the outputs, `user_data`, and the text of any error."""
        feed = dict(input_feed)

        def work() -> None:
            try:
                outputs, problem = self.__run(output_names, feed, run_options), ""
            except Exception as error:
                outputs, problem = [], str(error)
            callback(outputs, user_data, problem)

        threading.Thread(target=work).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: object = None) -> None:
        if iobinding._session is not self:
            raise ValueError("an IOBinding must be used with the session that made it")
        if not iobinding._targets:
            raise RuntimeError("at least one output must be bound")
        try:
            iobinding._store(self.__run(list(iobinding._targets), iobinding._inputs, run_options))
        except RunError as error:
            raise make_error(str(error), RuntimeError, RunError) from None

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs_meta)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs_meta)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Weights are compiled in."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return self._model_meta

    def get_session_options(self) -> object:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return self._provider_options

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[object] | None = None
    ) -> None:
        check_providers(providers, provider_options)

    def enable_fallback(self) -> None:
        """This is about providers, of which there is one."""

    def disable_fallback(self) -> None:
        """Likewise."""

    def end_profiling(self) -> str:
        """Returns no file, as when profiling is off. `dyntensor bench` profiles a model."""
        return ""

    def __run(self, names: Sequence[str] | None, feed: Feed, options: Any) -> list[Any]:  # noqa: ANN401
        if getattr(options, "terminate", False):
            raise make_error(_TERMINATED, Fail, RunError)
        if self.__model is None:
            return list(self.__theirs.run(names, {n: unwrap(v) for n, v in feed.items()}))
        if isinstance(names, str):
            raise TypeError(f"output_names must be a list of names, not {names!r}")
        for name in names or ():
            if name not in self.__output_names:
                message = f"there is no output {name!r} (the model has {self.__output_names})"
                raise make_error(message, InvalidArgument, RunError)
        inputs = self.__convert(feed)
        try:
            stop = (lambda: options.terminate) if hasattr(options, "terminate") else None
            outputs = self.__model.run(inputs, should_stop=stop)
        except RunError as error:
            raise self.__classify(str(error), inputs, options) from None
        finally:
            if options is not None and _wants_shrinking(options):
                self.__model.release_memory()
        return [outputs[name] for name in names or self.__output_names]

    def __convert(self, feed: Feed) -> dict[str, Any]:
        inputs = {}
        for name, value in feed.items():
            if (info := self.__inputs.get(name)) is None:
                if value is not None:
                    inputs[name] = value
            else:
                is_ready = type(value) is np.ndarray and info.shape != ()
                inputs[name] = value if is_ready else _convert(info, value)
        return inputs

    def __classify(self, message: str, inputs: Feed, options: object) -> Exception:
        if getattr(options, "terminate", False):
            return make_error(_TERMINATED, Fail, RunError)
        if any(not i.is_optional and name not in inputs for name, i in self.__inputs.items()):
            return make_error(message, ValueError, RunError)
        if message.startswith(("input '", "there is no input")):
            return make_error(message, InvalidArgument, RunError)
        # Which of these ONNX Runtime raises depends on the op.
        return make_error(message, Fail, InvalidArgument, RuntimeException, RunError)
