"""Writes output files, each in the format that its suffix says."""

from __future__ import annotations

import re
import urllib.parse
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from dyntensor.cli.console import UsageError, format_json, require
from dyntensor.files import replace_file
from dyntensor.values import ValueInfo

# Any other suffix, such as that of a temporary file, promises no format.
_FORMATS = re.compile(
    r"\.(npz|npy|pb|json|jsonl|csv|tsv|txt|xlsx?|parquet|mat|h5|hdf5|pkl|pickle|pth?|safetensors"
    r"|onnx|mlir|mlirbc|ll|bc|s|asm|c|cpp|h|py|so|o|obj|a|dll|dylib|exe|wasm"
    r"|png|jpe?g|svg|dot|pdf|wav|html|xml|ya?ml|zip|tar|gz|tgz|bz2|xz|zst)"
)


def check_suffix(path: Path, option: str, suffixes: Sequence[str]) -> None:
    suffix = path.suffix.lower()
    if _FORMATS.fullmatch(suffix) and suffix not in suffixes:
        raise UsageError(f"{option} cannot write {path}; use the suffix {' or '.join(suffixes)}")


def check_output_file(path: Path, outputs: Sequence[ValueInfo]) -> None:
    check_suffix(path, "-o", [".npz", ".npy", ".pb", ".json", ".zip"])
    is_one_tensor = len(outputs) == 1 and not outputs[0].is_list and not outputs[0].is_optional
    if path.suffix.lower() in (".npy", ".pb") and not is_one_tensor:
        names = [info.name for info in outputs]
        raise UsageError(f"{path} can hold only one tensor; write the outputs {names} to an .npz")
    if path.suffix.lower() == ".pb":
        require("onnx", "writing a .pb file")


def get_member_name(name: str) -> str:
    """Keeps a name that stays inside the folder where the archive is unpacked."""
    is_safe = name.isprintable() and not re.search(r"^/|\.\.|[\\%]", name)
    return name if is_safe else urllib.parse.quote(name, safe="").replace(".", "%2E")


def to_json(outputs: Mapping[str, Any], *, with_values: bool) -> object:
    def convert(value: object) -> object:
        if isinstance(value, list):
            return [convert(item) for item in value]
        if not isinstance(value, np.ndarray):
            return None
        values = {"values": value.tolist()} if with_values else {}
        return {"dtype": value.dtype.name, "shape": value.shape, **values}

    return {"outputs": {name: convert(value) for name, value in outputs.items()}}


def _write_archive(file: BinaryIO, outputs: Mapping[str, Any]) -> None:
    """Item i of a list is NAME.i, and an absent optional is left out."""
    arrays: dict[str, Any] = {}
    for name, value in outputs.items():
        member = get_member_name(name)
        if isinstance(value, list):
            arrays |= {f"{member}.{index}": item for index, item in enumerate(value)}
        elif value is not None:
            arrays[member] = value
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, array)


def _write_array(file: BinaryIO, outputs: Mapping[str, Any]) -> None:
    (array,) = outputs.values()
    np.lib.format.write_array(file, array)


def _write_proto(file: BinaryIO, outputs: Mapping[str, Any]) -> None:
    import onnx  # noqa: PLC0415 - it is optional.

    ((name, array),) = outputs.items()
    file.write(onnx.numpy_helper.from_array(array, name).SerializeToString())


def _write_json(file: BinaryIO, outputs: Mapping[str, Any]) -> None:
    file.write(format_json(to_json(outputs, with_values=True)).encode())


def write_outputs(path: Path, outputs: Mapping[str, Any]) -> None:
    writers = {".npy": _write_array, ".pb": _write_proto, ".json": _write_json}
    with replace_file(path) as file:
        writers.get(path.suffix.lower(), _write_archive)(file, outputs)
