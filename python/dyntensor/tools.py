"""Finds the programs and the C header that are installed with the package."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import NoReturn

from dyntensor import _runtime

# In an editable install, built files are not beside the Python sources.
_FOLDER = Path(_runtime.__file__).parent
WORKER = _FOLDER / "bin" / "dyn-compile-worker"


def get_include() -> str:
    """Returns the folder that holds `dyntensor.h`."""
    return str(_FOLDER / "include")


def get_c_example() -> str:
    """Returns the path of a C program that runs any compiled model."""
    return str(_FOLDER / "examples" / "run_model.c")


def _run(name: str) -> NoReturn:
    os.execv(_FOLDER / "bin" / name, [name, *sys.argv[1:]])


def run_dyn_opt() -> NoReturn:
    _run("dyn-opt")


def run_dyn_translate() -> NoReturn:
    _run("dyn-translate")
