//===- RuntimeCalls.cpp ---------------------------------------------------===//
//
// Lowers the ops that the runtime implements.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

Operation *dyn::lowerToRuntimeCall(Lowering &lowering, Operation *op) {
  auto call = [&](StringRef callee, ArrayRef<Value> arguments,
                  uint32_t consumed = 0) {
    return dynrt::CallOp::create(lowering, op->getResultTypes(), callee,
                                 arguments, consumed);
  };
  auto constant = [&](uint64_t value) {
    return lowering.emit(static_cast<int64_t>(value));
  };

  return TypeSwitch<Operation *, Operation *>(op)
      .Case<TopKOp, DynamicTopKOp>([&](auto topK) {
        Value k =
            lowering.emit(lowering.getShapes().getValue(topK.getMixedK()));
        return call("topk", {topK.getInput(), k, constant(topK.getAxis()),
                             constant(topK.getSmallest())});
      })
      .Case([&](NonZeroOp nonZero) {
        return call("nonzero", {nonZero.getInput()});
      })
      .Case([&](NMSOp nms) {
        Value threshold = nms.getScoreThreshold();
        return call("nms",
                    {nms.getBoxes(), nms.getScores(), nms.getLimit(),
                     nms.getIouThreshold(), constant(threshold != nullptr),
                     threshold ? threshold : nms.getIouThreshold(),
                     constant(nms.getCentered())});
      })
      .Default([&](Operation *) { return lowerArrayOp(lowering, op); });
}
