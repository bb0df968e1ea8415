"""Writes the tables of GGUF.cpp, from the `onnx` package that the project pins."""

import sys
from pathlib import Path

from onnx.reference.ops._gguf_codebooks import CODEBOOKS


def format_table(name: str) -> str:
    _, values, bits, text = CODEBOOKS[name]
    codes = [
        byte >> at & (1 << bits) - 1 for byte in bytes.fromhex(text) for at in range(0, 8, bits)
    ]
    entries = ", ".join(str(values[code]) for code in codes)
    return f"static constexpr float k{name.removesuffix('_grid').upper()}Grid[] = {{{entries}}};\n"


Path(sys.argv[1]).write_text("".join(map(format_table, CODEBOOKS)))
