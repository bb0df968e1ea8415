"""`OrtValue` and I/O binding, on the CPU."""

from __future__ import annotations

import copy
import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dyntensor.values import get_dtype

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from dyntensor.onnxruntime.session import InferenceSession

#: NumPy's names, by ONNX's numbers.
_ELEMENT_TYPES = {
    **{1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64"},
    **{9: "bool", 10: "float16", 11: "float64", 12: "uint32", 13: "uint64", 16: "bfloat16"},
}


def spell_type(dtype: np.dtype[Any], is_list: bool = False) -> str:
    name = {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name)
    return f"seq(tensor({name}))" if is_list else f"tensor({name})"


def _read_dtype(element_type: Any) -> np.dtype[Any]:  # noqa: ANN401 - NumPy's type or ONNX's.
    if not isinstance(element_type, int):
        dtype: np.dtype[Any] = np.dtype(element_type)
        return dtype
    if element_type not in _ELEMENT_TYPES:
        raise RuntimeError(f"DynTensor does not have ONNX's element type {element_type}")
    return get_dtype(_ELEMENT_TYPES[element_type])


def _require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise RuntimeError(f"DynTensor has memory only on the CPU, not on '{device_type}'")


class OrtValue:
    """An array, whose memory it shares; or a list of arrays, or None, that a model has given."""

    def __init__(self, value: Any) -> None:  # noqa: ANN401 - any input or output.
        self._value = value

    @classmethod
    def ortvalue_from_numpy(
        cls,
        array: NDArray[Any],
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        _require_cpu(device_type)
        return cls(np.asarray(array, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: NDArray[Any], /, onnx_element_type: int
    ) -> OrtValue:
        return cls(np.asarray(data, order="C").view(_read_dtype(onnx_element_type)))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: object,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        _require_cpu(device_type)
        return cls(np.zeros(shape, _read_dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> OrtValue:  # noqa: ANN401 - any tensor.
        return cls.ortvalue_from_numpy(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self._value, np.ndarray):
            raise RuntimeError("only an OrtValue that is a tensor has an array")
        return self._value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:  # noqa: ANN401
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **keywords: Any) -> object:  # noqa: ANN401 - those of the protocol.
        return self.numpy().__dlpack__(**keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()

    def update_inplace(self, data: NDArray[Any] | OrtValue) -> None:
        given, own = np.asarray(data), self.numpy()
        if (given.dtype, given.size) != (own.dtype, own.size):
            raise RuntimeError(f"{_describe(given)} cannot be copied into {_describe(own)}")
        own[...] = given.reshape(own.shape)

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        if isinstance(self._value, list) and self._value:
            return spell_type(self._value[0].dtype, is_list=True)
        return spell_type(self.numpy().dtype)

    def element_type(self) -> int:
        return next(n for n, name in _ELEMENT_TYPES.items() if name == self.numpy().dtype.name)

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._value, list)

    def is_sparse_tensor(self) -> bool:
        return False


def unwrap(value: Any) -> Any:  # noqa: ANN401 - any input.
    """Returns the content of an `OrtValue`, ours or ONNX Runtime's, and anything else as it is."""
    if isinstance(value, OrtValue):
        return value._value
    return value.numpy() if type(value).__name__ == "OrtValue" else value


def _describe(array: NDArray[Any]) -> str:
    return f"a {spell_type(array.dtype)} of shape {list(array.shape)}"


def _view_memory(element_type: object, shape: Sequence[int], address: int) -> NDArray[Any]:
    dtype = _read_dtype(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size and not address:
        raise RuntimeError("the address of a buffer is null")
    memory: Any = (ctypes.c_uint8 * size).from_address(address) if size else bytearray()
    return np.frombuffer(memory, dtype).reshape(tuple(shape))


class IOBinding:
    """Inputs are read, and outputs with memory of their own are written, at each run."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._targets: dict[str, NDArray[Any] | None] = {}
        self._results: dict[str, Any] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: object) -> None:
        if name not in (names := [value.name for value in self._session.get_inputs()]):
            raise RuntimeError(f"there is no input {name!r} (the model takes {names})")
        self._inputs[name] = arr_on_cpu

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: object,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_cpu(device_type)
        self.bind_cpu_input(name, _view_memory(element_type, shape, buffer_ptr))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, unwrap(ortvalue))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: object = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        if buffer_ptr is None:
            self._targets[name] = self._results[name] = None
        elif element_type is None or shape is None:
            raise ValueError("an output in the caller's memory needs `element_type` and `shape`")
        else:
            self.bind_ortvalue_output(name, OrtValue(_view_memory(element_type, shape, buffer_ptr)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._targets[name] = self._results[name] = ortvalue.numpy()

    def get_outputs(self) -> list[OrtValue]:
        return [OrtValue(result) for result in self._results.values()]

    def copy_outputs_to_cpu(self) -> list[Any]:
        return copy.deepcopy(list(self._results.values()))

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._targets.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """Nothing runs behind the caller's back."""

    def synchronize_outputs(self) -> None:
        """Likewise."""

    def _store(self, results: Sequence[Any]) -> None:
        for (name, target), result in zip(self._targets.items(), results, strict=True):
            if target is None:
                self._results[name] = result
            elif (target.dtype, target.shape) == (result.dtype, result.shape):
                target[...] = result
            else:
                raise RuntimeError(
                    f"output '{name}' is {_describe(result)}, but is bound to {_describe(target)}"
                )
