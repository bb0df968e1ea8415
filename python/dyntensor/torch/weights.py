"""Notices when a weight that has been compiled into a model changes."""

from __future__ import annotations

import ctypes
import weakref
import zlib
from typing import Any

import numpy as np
import torch
from torch.utils.weak import WeakIdKeyDictionary

from dyntensor.torch.tensors import get_address, get_span

_SAMPLES = 16

_is_copy_on_write: Any = torch._C._is_cow_tensor
#: For each storage, how often it has been marked. Several models may watch one.
_markings: Any = WeakIdKeyDictionary()


class Watch:
    """A write through `.data` leaves a tensor's version alone, so this watches its memory too.

    Memory that PyTorch owns is marked as copy-on-write, a mark that any write removes. Without a
    second owner, that copies nothing. Of other memory, such as a mapped file, it reads samples.
    """

    def __init__(self, tensor: torch.Tensor) -> None:
        self._tensor = weakref.ref(tensor)
        self._stamp = _stamp(tensor)
        self._marking = _mark(tensor)
        if self._marking is None:
            self._bytes = _view_memory(tensor)
            size = tensor.element_size()
            elements = np.random.default_rng(0).integers(len(self._bytes) // size, size=_SAMPLES)
            self._positions = np.add.outer(elements * size, np.arange(size))
            self._samples = self._read_samples()
        else:
            self._digest = _hash(tensor)

    def is_on(self, tensor: torch.Tensor) -> bool:
        return self._tensor() is tensor

    def is_alive(self) -> bool:
        return self._tensor() is not None

    def has_changed(self, tensor: torch.Tensor) -> bool:
        if _stamp(tensor) != self._stamp:
            return True
        if self._marking is None:
            return self._read_samples() != self._samples
        count, seen = self._marking
        if _is_copy_on_write(tensor) and count[0] == seen:
            return False
        # Some reads ask for writable memory too.
        if _hash(tensor) != self._digest:
            return True
        self._marking = _mark(tensor)
        return False

    def _read_samples(self) -> bytes:
        return bytes(self._bytes[self._positions].tobytes())


def _stamp(tensor: torch.Tensor) -> tuple[int, int]:
    return 0 if tensor.is_inference() else tensor._version, get_address(tensor)


def _hash(tensor: torch.Tensor) -> int:
    return zlib.crc32(_view_memory(tensor))


def _view_memory(tensor: torch.Tensor) -> Any:  # noqa: ANN401 - an array of bytes.
    """Unlike `Tensor.numpy`, this does not count as a write, and keeps nothing alive."""
    span = get_span(tensor)
    return np.ctypeslib.as_array((ctypes.c_uint8 * len(span)).from_address(span.start))


def _mark(tensor: torch.Tensor) -> tuple[list[int], int] | None:
    if get_address is torch.Tensor.data_ptr:
        return None
    count = _markings.setdefault(tensor.untyped_storage(), [0])
    if not _is_copy_on_write(tensor):
        try:
            torch._lazy_clone(tensor.detach())
        except RuntimeError:
            return None
        count[0] += 1
    return count, count[0]
