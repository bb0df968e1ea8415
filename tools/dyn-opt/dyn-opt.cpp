//===- dyn-opt.cpp --------------------------------------------------------===//
//
// Runs DynTensor's passes, and MLIR's general ones, on an .mlir file.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Compiler/Pipelines.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::registerTransformsPasses();
  mlir::dyn::registerPasses();
  mlir::DialectRegistry registry;
  mlir::dyn::registerDialects(registry);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "DynTensor optimizer\n", registry));
}
