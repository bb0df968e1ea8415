//===- fuzz-importer.cpp --------------------------------------------------===//
//
// A libFuzzer target: any bytes must give an error or a module that verifies.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Import/ImportONNX.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

/// A context never frees an attribute, but making one costs more than most
/// imports do.
static MLIRContext &getContext() {
  constexpr unsigned kInputsPerContext = 256;
  static std::optional<MLIRContext> context;
  static unsigned inputs = 0;
  if (inputs++ % kInputsPerContext == 0) {
    context.emplace(MLIRContext::Threading::DISABLED);
    context->printOpOnDiagnostic(false);
  }
  return *context;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  MLIRContext &context = getContext();
  std::string error;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      error = diagnostic.str();
  });
  // No folder has this path, so external data is never found.
  llvm::MemoryBufferRef model(
      StringRef(reinterpret_cast<const char *>(data), size),
      "/dev/null/model.onnx");
  OwningOpRef<ModuleOp> module = dyn::importONNX(model, &context);
  if (!module && error.empty())
    llvm::report_fatal_error("the model was refused without a message");
  if (module && failed(verify(*module)))
    llvm::report_fatal_error("the imported module is invalid: " + Twine(error));
  return 0;
}
