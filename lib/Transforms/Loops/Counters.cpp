//===- Counters.cpp -------------------------------------------------------===//
//
// Counts the steps of loops without overflow.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Counters.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

std::optional<uint64_t> dyn::countSteps(scf::ForOp loop) {
  if (loop.getLowerBound() == loop.getUpperBound())
    return 0;
  APInt lower;
  APInt upper;
  APInt step;
  if (!matchPattern(loop.getLowerBound(), m_ConstantInt(&lower)) ||
      !matchPattern(loop.getUpperBound(), m_ConstantInt(&upper)))
    return std::nullopt;
  bool isUnsigned = loop.getUnsignedCmp();
  if (isUnsigned ? upper.ule(lower) : upper.sle(lower))
    return 0;
  if (!matchPattern(loop.getStep(), m_ConstantInt(&step)) || step.isZero() ||
      (!isUnsigned && step.isNegative()))
    return std::nullopt;
  // The distance always fits as an unsigned number.
  return ((upper - lower - 1).udiv(step) + 1).tryZExtValue();
}

void dyn::widenCounter(scf::ForOp loop) {
  Value counter = loop.getInductionVar();
  auto narrow = dyn_cast<IntegerType>(counter.getType());
  if (!narrow || narrow.getWidth() >= IndexType::kInternalStorageBitWidth)
    return;
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Type index = builder.getIndexType();
  for (OpOperand &control :
       loop->getOpOperands().take_front(loop.getNumControlOperands()))
    control.set(
        loop.getUnsignedCmp()
            ? builder.createOrFold<arith::IndexCastUIOp>(index, control.get())
            : builder.createOrFold<arith::IndexCastOp>(index, control.get()));
  loop.setUnsignedCmp(false);
  counter.setType(index);
  builder.setInsertionPointToStart(loop.getBody());
  auto truncated = arith::IndexCastOp::create(builder, narrow, counter);
  counter.replaceAllUsesExcept(truncated, truncated);
}
