//===- dyn-translate.cpp --------------------------------------------------===//
//
// Translates an ONNX model to the dyn dialect.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Import/ImportONNX.h"
#include "mlir/Tools/mlir-translate/MlirTranslateMain.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

int main(int argc, char **argv) {
  TranslateToMLIRRegistration onnx(
      "import-onnx", "Translate ONNX to the dyn dialect",
      [](llvm::SourceMgr &sources,
         MLIRContext *context) -> OwningOpRef<Operation *> {
        return dyn::importONNX(
            *sources.getMemoryBuffer(sources.getMainFileID()), context);
      });
  TranslateRegistration opTable(
      "list-onnx-ops", "Print the table of ONNX ops; the input is ignored",
      [](const std::shared_ptr<llvm::SourceMgr> &, raw_ostream &output,
         MLIRContext *) {
        dyn::printONNXOpTable(output);
        return success();
      });
  return failed(mlirTranslateMain(argc, argv, "DynTensor translator\n"));
}
