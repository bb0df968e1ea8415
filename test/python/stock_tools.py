"""Builds and calls what `dyn-to-upstream` gives, with tools that have not loaded the plugin."""

import ctypes
import re
import subprocess

import numpy as np
from built_tools import BIN, run_dyn_opt

SITE = (BIN.parent / "test/lit.site.cfg.py").read_text()
TOOLS = re.search(r'llvm_tools_dir = "(.*)"', SITE)[1]
LIBRARIES = re.search(r'llvm_library_dir = "(.*)"', SITE)[1]

TO_LLVM = [
    "--llvm-request-c-wrappers",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--arith-expand",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def run_stock(tool, *options, text):
    done = subprocess.run(
        [f"{TOOLS}/{tool}", *options], input=text, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def make_memref_type(rank):
    fields = [(name, ctypes.c_void_p) for name in ("allocated", "aligned")]
    fields += [("offset", ctypes.c_int64)]
    fields += [(name, ctypes.c_int64 * rank) for name in ("sizes", "strides")]
    return type("MemRef", (ctypes.Structure,), {"_fields_": fields})


def to_argument(value):
    """A Python integer is an `index`."""
    if isinstance(value, int):
        return ctypes.c_int64(value)
    steps = tuple(stride // value.itemsize for stride in value.strides)
    address = value.ctypes.data
    return ctypes.byref(make_memref_type(value.ndim)(address, address, 0, value.shape, steps))


def to_array(memref, dtype):
    array = np.empty(tuple(memref.sizes), dtype)
    if array.size:
        start = memref.aligned + memref.offset * array.itemsize
        ctypes.memmove(array.ctypes.data, start, array.nbytes)
    return array


class StockProgram:
    def __init__(self, text, folder, *passes):
        """`passes` are upstream's, and run before bufferization."""
        self.upstream = run_dyn_opt(text, "--dyn-to-upstream")
        lowered = run_stock("mlir-opt", *passes, *TO_LLVM, text=self.upstream)
        path = folder / "stock.so"
        run_stock(
            "clang",
            *("-x", "ir", "-", "-w", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", path, "-lm"),
            *(f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-lmlir_c_runner_utils"),
            text=run_stock("mlir-translate", "--mlir-to-llvmir", text=lowered),
        )
        self.main = ctypes.CDLL(path)._mlir_ciface_main

    def run(self, arguments, like):
        """Returns tensors with the ranks and element types of those in `like`."""
        fields = [(f"r{index}", make_memref_type(each.ndim)) for index, each in enumerate(like)]
        results = type("Results", (ctypes.Structure,), {"_fields_": fields})()
        copies = [each if isinstance(each, int) else each.copy() for each in arguments]
        self.main(ctypes.byref(results), *map(to_argument, copies))
        return [
            to_array(getattr(results, name), each.dtype)
            for (name, _), each in zip(fields, like, strict=True)
        ]
