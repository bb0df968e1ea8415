//===- TargetAttr.cpp -----------------------------------------------------===//
//
// Writes the target into the IR, and reads it back.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TargetAttr.h"
#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_SETTARGETPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;
using kernel::TargetAttr;

static llvm::StringSet<> listKnownFeatures() {
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargetMCs();
  llvm::StringSet<> names;
  for (const llvm::Triple &triple :
       {llvm::Triple("x86_64"), llvm::Triple("aarch64")}) {
    std::string error;
    const llvm::Target *target =
        llvm::TargetRegistry::lookupTarget(triple, error);
    if (!target)
      continue;
    std::unique_ptr<llvm::MCSubtargetInfo> info(
        target->createMCSubtargetInfo(triple, "", ""));
    for (const llvm::SubtargetFeatureKV &feature :
         info->getAllProcessorFeatures())
      names.insert(feature.Key);
  }
  return names;
}

static LogicalResult checkFeatures(Location loc, StringRef features) {
  if (features == "host" || features.empty())
    return success();
  static const llvm::StringSet<> known = listKnownFeatures();
  for (StringRef feature : llvm::split(features, ',')) {
    StringRef name = feature;
    if (!name.consume_front("+") && !name.consume_front("-"))
      return emitError(loc, "the feature '")
             << feature << "' must start with + or -";
    if (!known.contains(name))
      return emitError(loc, "LLVM knows no feature '")
             << name << "' of x86-64 or AArch64";
  }
  return success();
}

FailureOr<Target> dyn::getTarget(Operation *op, StringRef features) {
  if (failed(checkFeatures(op->getLoc(), features)))
    return failure();
  for (; op; op = op->getParentOp()) {
    auto attribute = op->getAttrOfType<TargetAttr>(TargetAttr::kName);
    if (!attribute)
      continue;
    Target target{attribute.getVectorBits(), attribute.getRegisters(),
                  attribute.getMasks(), attribute.getCacheBytes()};
    if (ArrayAttr dots = attribute.getDots())
      llvm::append_range(target.dots, dots.getAsValueRange<StringAttr>());
    return target;
  }
  return Target::fromFeatures(features);
}

namespace {

struct SetTargetPass final : dyn::impl::SetTargetPassBase<SetTargetPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Target> target = getTarget(getOperation(), features);
    if (failed(target))
      return signalPassFailure();
    ArrayAttr dots = target->dots.empty()
                         ? nullptr
                         : Builder(&getContext()).getStrArrayAttr(target->dots);
    getOperation()->setAttr(TargetAttr::kName,
                            TargetAttr::get(&getContext(), target->vectorBits,
                                            target->vectorRegisters,
                                            target->hasMaskRegisters,
                                            target->cacheBytes, dots));
  }
};

} // namespace
