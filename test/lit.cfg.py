"""Configures lit for the tests of the dialect, the passes and the plugin."""

import os
from pathlib import Path

import lit.formats

config.name = "DynTensor"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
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
config.substitutions += [
    ("%load_plugin", f"--load-dialect-plugin={plugin} --load-pass-plugin={plugin}"),
    ("%run_main", f"mlir-runner --entry-point-result=void --shared-libs={','.join(libraries)}"),
]
