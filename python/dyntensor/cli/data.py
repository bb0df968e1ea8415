"""Reads inputs from the command line and from files."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from dyntensor.cli.console import UsageError, format_shape, require
from dyntensor.cli.literals import parse_sizes, parse_value
from dyntensor.cli.outputs import get_member_name
from dyntensor.values import ValueInfo, is_float

Inputs: TypeAlias = dict[str, Any]


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="an .npz file or a folder of .pb files with a set of inputs; NAME=FILE with an .npy "
        "or .pb file, or just the files in order; or NAME=VALUE, as in k=100 or size=[2,3]",
    )


def split_assignment(text: str, names: Sequence[str] = ()) -> tuple[str, str]:
    """A name may hold a "=" if it is one of `names`."""
    for name in sorted(names, key=len, reverse=True):
        if text.startswith(f"{name}="):
            return name, text[len(name) + 1 :]
    name, sign, value = text.partition("=")
    if not sign:
        raise UsageError(f"expected NAME=VALUE, but got {text!r}")
    return name, value


def parse_shape(text: str) -> tuple[str, list[int | None]]:
    name, value = split_assignment(text)
    sizes = parse_sizes(value)
    if sizes is None:
        raise UsageError(f"expected sizes such as {name}=1,3,48,? but got {text!r}")
    return name, sizes


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """NumPy and protobuf raise errors of many types for a damaged file."""
    try:
        yield
    except (OSError, UsageError):
        raise
    except Exception as error:
        reason = "" if "pickle" in str(error) else f": {error}"
        raise UsageError(f"{path} is not {kind}{reason}") from None


def _read_proto(path: Path, info: ValueInfo | None = None) -> object:
    require("onnx", "reading a .pb file")
    import onnx  # noqa: PLC0415 - it is optional.

    with _reading(path, "an ONNX value"):
        data = path.read_bytes()
        if info and info.is_optional:
            return onnx.numpy_helper.to_optional(onnx.OptionalProto.FromString(data))
        if info and info.is_list:
            return onnx.numpy_helper.to_list(onnx.SequenceProto.FromString(data))
        return onnx.numpy_helper.to_array(onnx.TensorProto.FromString(data), str(path.parent))


def _get_proto_name(path: Path) -> str:
    """Tensors, sequences and optionals keep their names in different fields."""
    require("onnx", "reading a .pb file")
    import onnx  # noqa: PLC0415 - it is optional.

    try:
        return str(onnx.TensorProto.FromString(path.read_bytes()).name)
    except Exception:
        return ""


def read_value(text: str, info: ValueInfo | None = None) -> object:
    path = Path(text)
    if path.suffix.lower() == ".pb":
        return _read_proto(path, info)
    if path.suffix.lower() == ".npy":
        with _reading(path, "an .npy file of numbers"), path.open("rb") as file:
            return np.lib.format.read_array(file)
    try:
        return parse_value(text, info)
    except ValueError as error:
        raise UsageError(
            f"{text!r} is neither an .npy or .pb file nor a value such as 100 or [2,3]: {error}"
        ) from None


def _read_archive(path: Path, infos: Mapping[str, ValueInfo]) -> Inputs:
    with _reading(path, "an .npz file of numbers"), path.open("rb") as file:
        arrays = dict(np.lib.npyio.NpzFile(file))
    inputs: Inputs = {}
    for name, info in infos.items():
        member = get_member_name(name)
        if info.is_list and f"{member}.0" in arrays:
            inputs[name] = []
            while (item := f"{member}.{len(inputs[name])}") in arrays:
                inputs[name].append(arrays.pop(item))
        elif member in arrays:
            inputs[name] = arrays.pop(member)
    return inputs | arrays


def _read_in_order(paths: Sequence[Path], infos: Mapping[str, ValueInfo], inputs: Inputs) -> Inputs:
    """A file goes to the input that it names, or else to the first that has none yet."""
    for path in paths:
        name = _get_proto_name(path) if path.suffix.lower() == ".pb" else path.stem
        if name not in infos:
            name = next((free for free in infos if free not in inputs), "")
        if name not in infos:
            raise UsageError(f"there is no input left for {path}; the model takes {list(infos)}")
        inputs[name] = read_value(str(path), infos[name])
    return inputs


def read_input_sets(arguments: Sequence[str], signature: Sequence[ValueInfo]) -> list[Inputs]:
    """Returns a set for each archive and folder, or else one. Single values go into all sets."""
    infos = {info.name: info for info in signature}
    sets: list[Inputs] = []
    shared: Inputs = {}
    unnamed: list[Path] = []
    for argument in arguments:
        path = Path(argument)
        if "=" in argument and not (len(argument) < 256 and path.exists()):
            name, text = split_assignment(argument, list(infos))
            shared[name] = read_value(text, infos.get(name))
        elif path.is_dir():
            files = sorted(path.glob("input_*.pb"), key=lambda file: (len(file.name), file.name))
            if not files:
                raise UsageError(f"{path} has no files such as input_0.pb")
            sets.append(_read_in_order(files, infos, {}))
        elif path.suffix.lower() == ".npz":
            sets.append(_read_archive(path, infos))
        else:
            unnamed.append(path)
    _read_in_order(unnamed, infos, shared)
    sets = [inputs | shared for inputs in sets or [{}]]
    for inputs in sets:
        for name, value in inputs.items():
            # NumPy saves bfloat16 as two bytes without a type.
            is_untyped = isinstance(value, np.ndarray) and value.dtype.str == "|V2"
            if is_untyped and name in infos and infos[name].dtype.name == "bfloat16":
                inputs[name] = value.view(infos[name].dtype)
    return sets


def describe_value(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{format_shape(value.shape)}"
    return f"list of {len(value)}" if isinstance(value, list) else "absent"


def describe_inputs(inputs: Inputs) -> str:
    def describe(value: object) -> str:
        if not isinstance(value, np.ndarray):
            return describe_value(value)
        is_count = value.shape == (1,) and not is_float(value.dtype)
        return str(value.flat[0]) if is_count or value.ndim == 0 else format_shape(value.shape)

    return ", ".join(f"{name}={describe(value)}" for name, value in inputs.items()) or "no inputs"
