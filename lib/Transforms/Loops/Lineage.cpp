//===- Lineage.cpp --------------------------------------------------------===//
//
// Follows a tensor that grows by concatenation.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lineage.h"

#include "Flow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;

static bool mayGrow(Value tensor, uint64_t axis) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  return type && type.isDynamicDim(static_cast<unsigned>(axis));
}

/// Returns true if the result of the user is `use`, perhaps longer on `axis`.
static bool passesOn(OpOperand &use, uint64_t axis) {
  Operation *user = use.getOwner();
  auto concat = dyn_cast<ConcatOp>(user);
  bool appends =
      concat && concat.getAxis() == axis && concat.getInputs().size() > 1;
  return (appends || isa<RequireOp, tensor::CastOp>(user)) &&
         use.getOperandNumber() == 0 && mayGrow(user->getResult(0), axis);
}

/// Such a select mixes elements, rather than passing a tensor on.
static bool selectsElements(Operation *op) {
  auto select = dyn_cast<arith::SelectOp>(op);
  return select && isa<TensorType>(select.getCondition().getType());
}

static Lineage follow(Value start, uint64_t axis,
                      function_ref<bool(Operation *)> admits) {
  Lineage lineage;
  lineage.values.insert(start);
  // Visiting a value may add more.
  size_t next = 0;
  while (next < lineage.values.size()) {
    for (OpOperand &use : lineage.values[next++].getUses()) {
      Operation *user = use.getOwner();
      if (passesOn(use, axis)) {
        if (!admits(user))
          continue;
        lineage.values.insert(user->getResult(0));
        if (auto concat = dyn_cast<ConcatOp>(user))
          lineage.concats.insert(concat);
        continue;
      }
      SmallVector<Value, 2> receivers = getReceivers(use);
      if (receivers.empty() || selectsElements(user) || !admits(user))
        continue;
      lineage.carriers.insert_range(receivers);
      lineage.values.insert_range(receivers);
    }
  }
  return lineage;
}

Lineage Lineage::findGrowth(Value start, uint64_t axis, Rules rules) {
  return follow(start, axis, [&](Operation *user) {
    auto concat = dyn_cast<ConcatOp>(user);
    return rules.admits(user) &&
           (!concat ||
            rules.recurs(concat, follow(concat, axis, rules.admits)));
  });
}
