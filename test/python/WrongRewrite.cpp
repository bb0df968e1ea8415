//===- WrongRewrite.cpp ---------------------------------------------------===//
//
// A plugin with a deliberately wrong pass, for `dyntensor verify` to catch,
// and others that crash, hang and remark.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

#include <csignal>
#include <unistd.h>

using namespace mlir;

namespace {
/// Takes x + x for x * x.
struct WrongRewritePass final : PassWrapper<WrongRewritePass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(WrongRewritePass)

  StringRef getArgument() const override { return "wrong-rewrite"; }

  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](Operation *op) {
      if (op->getName().getStringRef() != "dyn.add" ||
          !llvm::all_equal(op->getOperands()))
        return;
      rewriter.setInsertionPoint(op);
      rewriter.replaceOp(
          op, rewriter.create(op->getLoc(), rewriter.getStringAttr("dyn.mul"),
                              op->getOperands(), op->getResultTypes()));
    });
  }
};

struct CrashPass final : PassWrapper<CrashPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CrashPass)

  StringRef getArgument() const override { return "crash"; }

  void runOnOperation() override {
    llvm::errs() << "last words\n";
    std::raise(SIGKILL);
  }
};

/// Prints the ID of its process, and never ends.
struct HangPass final : PassWrapper<HangPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(HangPass)

  StringRef getArgument() const override { return "hang"; }

  void runOnOperation() override {
    (llvm::outs() << getpid() << "\n").flush();
    pause();
  }
};

struct RemarkPass final : PassWrapper<RemarkPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RemarkPass)

  StringRef getArgument() const override { return "remark"; }

  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      if (op->getName().getStringRef() == "dyn.matmul")
        op->emitRemark("could be faster");
    });
  }
};
} // namespace

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "WrongRewrite", "1", [] {
            PassRegistration<WrongRewritePass>();
            PassRegistration<CrashPass>();
            PassRegistration<HangPass>();
            PassRegistration<RemarkPass>();
          }};
}
