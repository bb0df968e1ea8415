"""Moves tensors to and from NumPy, and looks at their memory."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import torch

_NUMBER_TYPES = {
    (bool, torch.SymBool): torch.bool,
    (int, torch.SymInt): torch.int64,
    (float, torch.SymFloat): torch.float64,
}


def get_number_type(value: object) -> torch.dtype | None:
    """Returns the element type that holds a Python number, and None for anything else."""
    return next((dtype for kinds, dtype in _NUMBER_TYPES.items() if isinstance(value, kinds)), None)


def to_numpy(value: torch.Tensor | list[Any] | int) -> Any:  # noqa: ANN401 - an array or a list.
    """Makes no copy. A complex number becomes a last axis of two."""
    if isinstance(value, list):
        return [to_numpy(item) for item in value]
    if not isinstance(value, torch.Tensor):
        return np.array(value, np.int64)
    if value.dtype == torch.bfloat16:
        return to_numpy(value.detach().resolve_neg().view(torch.int16)).view(ml_dtypes.bfloat16)
    if value.is_complex():
        value = torch.view_as_real(value.resolve_conj())
    return value.numpy(force=True)


def to_torch(value: np.ndarray[Any, Any] | list[Any]) -> Any:  # noqa: ANN401 - a tensor or a list.
    if isinstance(value, list):
        return [to_torch(item) for item in value]
    if value.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(value.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(value)


def is_dense_on_cpu(tensor: torch.Tensor) -> bool:
    is_special = tensor.is_nested or tensor.is_quantized
    return bool(tensor.is_cpu and tensor.layout == torch.strided and not is_special)


def get_axis_order(tensor: torch.Tensor) -> tuple[int, ...]:
    """Returns the axes from the outermost in memory to the innermost."""
    axes = range(tensor.dim())
    if tensor.is_contiguous() or 0 in tensor.stride():
        return tuple(axes)
    return tuple(sorted(axes, key=lambda axis: -tensor.stride(axis)))


def copy_in_order(tensor: torch.Tensor, order: tuple[int, ...]) -> torch.Tensor:
    return torch.empty_permuted(tensor.shape, order, dtype=tensor.dtype).copy_(tensor.detach())


def get_gaps(tensor: torch.Tensor) -> tuple[int, ...]:
    """Returns the axes whose steps are not just as long as the axes inside them, as in a slice."""
    if tensor.is_contiguous():
        return ()
    gaps, span = [], 1
    for axis in reversed(get_axis_order(tensor)):
        if tensor.shape[axis] != 1:
            gaps += [axis] if tensor.stride(axis) != span else []
            span = tensor.stride(axis) * tensor.shape[axis]
    return tuple(gaps)


def copy_like(tensor: torch.Tensor, model: torch.Tensor) -> torch.Tensor:
    """Returns a copy with the order and the gaps of `model`, so that the same ops give views."""
    if not is_dense_on_cpu(model) or not (gaps := get_gaps(model)):
        return tensor.clone()
    strides, span = [0] * tensor.dim(), 1
    for axis in reversed(get_axis_order(model)):
        strides[axis] = span * (2 if axis in gaps else 1)
        span = strides[axis] * tensor.shape[axis]
    return torch.empty_strided(tensor.shape, strides, dtype=tensor.dtype).copy_(tensor)


def get_bytes(tensor: torch.Tensor) -> torch.Tensor:
    flat = tensor.detach().resolve_conj().resolve_neg().flatten()
    # A single element is contiguous with any stride.
    return flat.contiguous().as_strided(flat.shape, (1,)).view(torch.uint8)


def have_same_bits(first: torch.Tensor, second: torch.Tensor) -> bool:
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    return not is_dense_on_cpu(first) or bool(torch.equal(get_bytes(first), get_bytes(second)))


def get_span(tensor: torch.Tensor) -> range:
    """Returns the addresses from the first element to the last."""
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    count = 1 + sum((size - 1) * stride for size, stride in steps) if tensor.numel() else 0
    start = get_address(tensor)
    return range(start, start + count * tensor.element_size())


def may_overlap(first: torch.Tensor, second: torch.Tensor) -> bool:
    spans = get_span(first), get_span(second)
    return max(span.start for span in spans) < min(span.stop for span in spans)


#: `data_ptr` counts as a write, but older versions of PyTorch have nothing else.
get_address: Any = getattr(torch.Tensor, "const_data_ptr", torch.Tensor.data_ptr)
