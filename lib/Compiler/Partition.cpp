//===- Partition.cpp ------------------------------------------------------===//
//
// Splits an LLVM module into parts that compile side by side.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Partition.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/InstrTypes.h"

using namespace llvm;
using mlir::dyn::Partition;

/// Enough to outweigh setting up a part's context and target.
static constexpr size_t kInstructionsPerPart = 4000;

/// Returns the function that LLVM will inline `function` into, if it is certain
/// to.
static Function *getOnlyCaller(Function &function) {
  if (!function.hasLocalLinkage() || !function.hasOneUse() ||
      function.hasFnAttribute(Attribute::NoInline))
    return nullptr;
  auto *call = dyn_cast<CallBase>(function.user_back());
  return call && call->getCalledOperand() == &function ? call->getFunction()
                                                       : nullptr;
}

static Function *getOutermostCaller(Function &function) {
  SmallPtrSet<Function *, 4> seen;
  Function *outermost = &function;
  while (Function *caller = getOnlyCaller(*outermost)) {
    if (!seen.insert(outermost).second)
      break;
    outermost = caller;
  }
  return outermost;
}

static void share(GlobalValue &value) {
  value.setLinkage(GlobalValue::ExternalLinkage);
  value.setVisibility(GlobalValue::HiddenVisibility);
}

namespace {
/// Functions that must stay together, as one of them calls the others.
struct Cluster {
  SmallVector<Function *> functions;
  size_t instructions = 0;
};
} // namespace

Partition::Partition(Module &module) {
  MapVector<Function *, Cluster> clustersByRoot;
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    Cluster &cluster = clustersByRoot[getOutermostCaller(function)];
    cluster.functions.push_back(&function);
    cluster.instructions += function.getInstructionCount();
  }
  auto clusters = clustersByRoot.takeVector();
  llvm::sort(clusters, [](const auto &lhs, const auto &rhs) {
    return std::pair(lhs.second.instructions, lhs.first->getName()) >
           std::pair(rhs.second.instructions, rhs.first->getName());
  });

  size_t filled = kInstructionsPerPart;
  for (auto &[root, cluster] : clusters) {
    if (filled >= kInstructionsPerPart) {
      ++partCount;
      filled = 0;
    }
    filled += cluster.instructions;
    for (Function *function : cluster.functions)
      partsByFunction[function->getName()] = partCount - 1;
  }
  if (partCount <= 1)
    return;

  for (auto &[root, cluster] : clusters)
    share(*root);
  for (GlobalVariable &global : module.globals())
    if (global.hasLocalLinkage() && !global.isConstant())
      share(global);
  raw_svector_ostream stream(bitcode);
  WriteBitcodeToFile(module, stream);
}

Expected<std::unique_ptr<Module>> Partition::load(size_t part,
                                                  LLVMContext &context) const {
  Expected<std::unique_ptr<Module>> module = getLazyBitcodeModule(
      MemoryBufferRef(StringRef(bitcode.data(), bitcode.size()), "model"),
      context);
  if (!module)
    return module;
  for (Function &function : **module)
    if (!function.isDeclaration() &&
        partsByFunction.lookup(function.getName()) != part)
      function.deleteBody();
  // Each part keeps its own copy of the private constants that it uses.
  for (GlobalVariable &global : (*module)->globals())
    if (part != 0 && !global.hasLocalLinkage())
      global.setInitializer(nullptr);
  if (Error error = (*module)->materializeAll())
    return error;
  return module;
}
