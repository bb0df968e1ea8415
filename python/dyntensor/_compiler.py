"""Asks the compiler's process for a library or a text. Its source describes the messages."""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dyntensor.worker import SOURCE_DESCRIPTOR, Field, run_worker

if TYPE_CHECKING:
    from dyntensor.compiler import Progress
    from dyntensor.options import Options
    from dyntensor.source import Source

_RTLD_DI_LINKMAP = 2


def compile(
    source: Source, library: Path, options: Options, progress: Progress | None
) -> list[bytes]:
    """Writes the library, and returns the names of the model's external files."""
    return _ask(source, options, ("compile", os.fsencode(library)), progress).split(b"\0")[:-1]


def inspect(source: Source, stage: str, options: Options, progress: Progress | None) -> str:
    return _ask(source, options, ("inspect", stage), progress).decode(errors="backslashreplace")


def list_torch_ops() -> frozenset[str]:
    return frozenset(run_worker([("list", "torch_ops")], None).decode().split())


def _ask(
    source: Source, options: Options, goal: Sequence[Field], progress: Progress | None
) -> bytes:
    records = [("format", source.format), *_describe(options)]
    with source.open() as content:
        if isinstance(content, bytes):
            return run_worker([*records, ("source_bytes", source.name, content), goal], progress)
        records.append(("source_file", source.name, str(SOURCE_DESCRIPTOR)))
        return run_worker([*records, goal], progress, content.fileno())


def _pack(numbers: Sequence[int]) -> bytes:
    return struct.pack(f"={len(numbers)}q", *numbers)


def _describe(options: Options) -> Iterator[Sequence[Field]]:
    for name in (
        "cpu",
        "precision",
        "simplify",
        "exact_nonfinite",
        "profile",
        "check_bounds",
        "passes",
    ):
        yield name, str(getattr(options, name))
    for name, sizes in options.shapes.items():
        yield "shape", name, _pack(sizes)
    for name, constant in options.constants.items():
        yield "constant", name, constant.element_type, _pack(constant.shape), constant.data
    for library in options.libraries:
        yield "library", library
        if b"/" not in library and (path := _find_loaded(library)):
            yield "loaded_library", library, path
    yield from (("host_function", name) for name in options.host_functions)
    yield from (("pass_plugin", path) for path in options.pass_plugins)
    yield from (("skipped_pass", str(number)) for number in options.skipped_passes)


def _find_loaded(name: bytes) -> bytes | None:
    """Returns the file of a library that is in this process, as another package may have put it."""
    try:
        library = ctypes.CDLL(os.fsdecode(name), os.RTLD_NOLOAD)
    except OSError:
        return None
    # The path is the second word of a `link_map`.
    link_map = ctypes.POINTER(ctypes.c_char_p)()
    handle = ctypes.c_void_p(library._handle)
    ctypes.CDLL(None).dlinfo(handle, _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    path: bytes | None = link_map[1]
    return path
