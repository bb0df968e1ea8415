//===- Session.h ----------------------------------------------------------===//
//
// The MLIR half of one compilation.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_SESSION_H
#define DYNTENSOR_LIB_COMPILER_SESSION_H

#include "DynTensor/Compiler/Compiler.h"
#include "PassSteps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "mlir/Pass/PassManager.h"

#include <thread>

namespace mlir::dyn {

/// A step that fails leaves its reasons for `takeError`.
class Session {
public:
  struct Remark {
    /// The model's node, or the place in its file.
    std::string node;
    std::string message;
  };

  /// Numbers the passes if `lastPass` is given, and stops after that one.
  explicit Session(const CompileOptions &options,
                   std::optional<StringRef> lastPass = std::nullopt);

  /// Reads the model, runs the user's passes and binds inputs. Lets the caller
  /// free the source, unless `keepsSource`.
  LogicalResult load(llvm::MemoryBufferRef source, SourceFormat format,
                     bool keepsSource = false);
  LogicalResult simplify();
  /// Adds the entry points, and lowers to the LLVM dialect.
  LogicalResult lower(StringRef features);
  /// Fails if the caller cancels.
  LogicalResult report(StringRef activity);

  ModuleOp getModule() { return *module; }
  std::vector<std::string> getExternalFiles();
  const PassSteps &getSteps() const { return steps; }
  ArrayRef<Remark> getRemarks() const { return remarks; }
  llvm::Error takeError();

private:
  void handleAction(function_ref<void()> run, const tracing::Action &action);
  LogicalResult run(PassManager &manager);
  LogicalResult runUserPasses();
  LogicalResult bindHostFunctions();
  LogicalResult bindInputs();

  const CompileOptions &options;
  bool isNumbering;
  PassSteps steps;
  std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> isCancelled = false;
  std::string errors;
  std::vector<Remark> remarks;
  MLIRContext context;
  OwningOpRef<ModuleOp> module;
  /// Outlives its run, since `steps` knows passes by their addresses.
  PassManager userPasses;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_SESSION_H
