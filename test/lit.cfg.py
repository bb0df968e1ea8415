"""Configures lit for the tests of the dialect, the passes and the plugin."""

import os
import shlex
from pathlib import Path

import lit.formats

config.name = "DynTensor"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["python"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = f"{config.build_dir}/test"
config.environment["PATH"] = os.pathsep.join(
    [f"{config.build_dir}/bin", config.llvm_tools_dir, os.environ["PATH"]]
)

plugin = f"{config.build_dir}/lib/DynTensorPlugin.so"
libraries = [
    f"{config.build_dir}/lib/libDynTensorRunnerUtils.so",
    f"{config.llvm_library_dir}/libmlir_c_runner_utils.so",
]
toolchain = [
    f"-G{config.cmake_generator}",
    f"-DCMAKE_MAKE_PROGRAM={config.make_program}",
    f"-DCMAKE_C_COMPILER={config.c_compiler}",
    f"-DCMAKE_CXX_COMPILER={config.cxx_compiler}",
    f"-DCMAKE_CXX_FLAGS={config.cxx_flags}",
]
write_reference = [
    config.cmake,
    f"-DTABLEGEN={config.llvm_tools_dir}/mlir-tblgen",
    f"-DMLIR_INCLUDE={config.mlir_include_dirs}",
]
config.substitutions += [
    ("%build_dir", config.build_dir),
    ("%source_dir", config.source_dir),
    ("%library_dir", config.install_library_dir),
    ("%cmake", config.cmake),
    ("%toolchain", shlex.join(toolchain)),
    ("%write_reference", shlex.join(write_reference)),
    ("%load_plugin", f"--load-dialect-plugin={plugin} --load-pass-plugin={plugin}"),
    ("%run_main", f"mlir-runner --entry-point-result=void --shared-libs={','.join(libraries)}"),
]
