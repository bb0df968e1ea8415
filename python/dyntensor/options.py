"""The options that decide what code a model becomes."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from dyntensor.errors import CompileError
from dyntensor.values import is_float, to_array

CPUs: TypeAlias = str | Iterable[str]
Shapes: TypeAlias = Mapping[str, Sequence[int | None]]
Paths: TypeAlias = Iterable[str | os.PathLike[str]]

_X86_64 = "(?:x86[-_ ]?64|x64|amd64)"
_CPU_SPELLINGS = {
    "native": "host",
    _X86_64 + "(?:[-_ ]?v1)?": "x86-64",
    _X86_64 + r"[-_ /]?v(\d)": r"x86-64-v\1",
    r"sse4[._]?2": "x86-64-v2",
    "avx-?2": "x86-64-v3",
    "avx-?512": "x86-64-v4",
    r"zen[-_ ]?(\d)": r"znver\1",
    r"arm[-_ ]?64|armv8(?:-?a)?": "aarch64",
    r"(neoverse|cortex|apple)[_ ](\w+)": r"\1-\2",
}


_PRECISIONS = {"f32": "f32", "fp32": "f32", "float32": "f32", "bf16": "bf16", "bfloat16": "bf16"}


class Constant(NamedTuple):
    """A tensor whose element type is spelt as in MLIR."""

    element_type: str
    shape: tuple[int, ...]
    data: bytes


def _wants_bounds_checks() -> bool:
    return os.environ.get("DYNTENSOR_CHECK_BOUNDS") == "1"


@dataclass(frozen=True)
class Options:
    """In the form that the compiler reads. Equal options have the same `repr`."""

    cpu: str = "host"
    precision: str = "f32"
    simplify: bool = True
    exact_nonfinite: bool = False
    profile: bool = False
    check_bounds: bool = field(default_factory=_wants_bounds_checks)
    shapes: dict[str, list[int]] = field(default_factory=dict)
    constants: dict[str, Constant] = field(default_factory=dict)
    host_functions: tuple[str, ...] = ()
    libraries: tuple[bytes, ...] = ()
    passes: str = ""
    pass_plugins: tuple[bytes, ...] = ()
    skipped_passes: frozenset[int] = frozenset()


def read_cpu(cpu: CPUs) -> str:
    """Returns LLVM's names for one CPU or several, separated by commas."""
    names = [cpu] if isinstance(cpu, str) or not isinstance(cpu, Iterable) else list(cpu)
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError(f"cpu must be a name such as 'x86-64-v3', or a list of them, not {cpu!r}")
    return ",".join(map(_spell_cpu, ",".join(names).split(",")))


def _spell_cpu(cpu: str) -> str:
    """Returns LLVM's name for a CPU, given that or what other tools and people call it."""
    name = cpu.strip().lower()
    for pattern, replacement in _CPU_SPELLINGS.items():
        if match := re.fullmatch(pattern, name):
            return match.expand(replacement)
    return name


def read_precision(precision: str) -> str:
    name = _PRECISIONS.get(str(precision).strip().lower())
    if name is None:
        raise ValueError(f"precision must be 'f32' or 'bf16', not {precision!r}")
    return name


def _sort_by_name(option: str, given: Mapping[str, object] | None) -> list[tuple[str, object]]:
    if given is None:
        return []
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise TypeError(f"{option} must be a dict whose keys are the names of inputs")
    return [(name, given[name]) for name in sorted(given)]


def read_shapes(shapes: Shapes | None) -> dict[str, list[int]]:
    return {name: _read_shape(name, shape) for name, shape in _sort_by_name("shapes", shapes)}


def _read_shape(name: str, shape: object) -> list[int]:
    if not isinstance(shape, Iterable) or isinstance(shape, str):
        raise TypeError(f"the shape of '{name}' must be a tuple of sizes and None, not {shape!r}")
    sizes = [None if size is None else operator.index(size) for size in shape]
    if any(size is not None and not 0 <= size < 2**31 for size in sizes):
        raise CompileError(
            f"the sizes of '{name}' must be None or from 0 to {2**31 - 1}, but are {tuple(sizes)}"
        )
    return [-1 if size is None else size for size in sizes]


def read_constants(constants: Mapping[str, object] | None) -> dict[str, Constant]:
    return {
        name: _read_constant(name, value) for name, value in _sort_by_name("constants", constants)
    }


def _read_constant(name: str, value: object) -> Constant:
    try:
        array = to_array(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise CompileError(f"the constant '{name}' is not an array: {error}") from None
    dtype = array.dtype.newbyteorder("=") if array.dtype.kind in "iuf" else array.dtype
    bits = 8 * dtype.itemsize
    if dtype.name == "bfloat16":
        spelling = "bf16"
    elif dtype.kind == "b":
        spelling = "i1"
    elif dtype.kind in "iu":
        spelling = f"ui{bits}" if dtype.kind == "u" else f"i{bits}"
    elif is_float(dtype) and bits in (16, 32, 64):
        spelling = f"f{bits}"
    else:
        raise CompileError(f"the constant '{name}' must be numbers, but is {value!r}")
    return Constant(spelling, array.shape, array.astype(dtype).tobytes())


def read_libraries(libraries: Paths) -> tuple[bytes, ...]:
    """A string without a slash is a name for the system to look up; all else is a file."""
    if isinstance(libraries, str | bytes | os.PathLike):
        raise TypeError("libraries must be a list of paths")
    return tuple(
        os.fsencode(path if isinstance(path, str) and "/" not in path else os.path.abspath(path))
        for path in libraries
    )
