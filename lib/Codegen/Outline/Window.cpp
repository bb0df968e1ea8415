//===- Window.cpp ---------------------------------------------------------===//
//
// The rows of one kernel that a row of another reads.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Window.h"
#include "Analysis/Loops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;

/// Keeps the sums and products below far from overflow.
static bool isSmall(std::optional<int64_t> number) {
  return number && llvm::isInt<16>(*number);
}

/// Adds `index * factor` to the window of a read within `loops`.
static bool addTerm(Window &window, Value index, int64_t factor, Value row,
                    ArrayRef<LoopAxis> loops) {
  if (!isSmall(factor))
    return false;
  if (index == row) {
    window.stride += factor;
    return true;
  }
  if (std::optional<int64_t> constant = getConstantIntValue(index)) {
    window.first += isSmall(constant) ? *constant * factor : 0;
    window.last += isSmall(constant) ? *constant * factor : 0;
    return isSmall(constant);
  }
  if (!row.getParentRegion()->isAncestor(index.getParentRegion())) {
    window.shifts.emplace_back(index, factor);
    return true;
  }
  for (LoopAxis loop : loops) {
    if (loop.index == index && isSmall(loop.getStaticSize()) &&
        loop.estimateSize() > 0) {
      (factor < 0 ? window.first : window.last) +=
          (loop.estimateSize() - 1) * factor;
      return true;
    }
  }

  Operation *op = index.getDefiningOp();
  if (isa_and_present<arith::AddIOp, arith::SubIOp>(op))
    return addTerm(window, op->getOperand(0), factor, row, loops) &&
           addTerm(window, op->getOperand(1),
                   isa<arith::AddIOp>(op) ? factor : -factor, row, loops);
  if (!isa_and_present<arith::MulIOp>(op))
    return false;
  std::optional<int64_t> scale = getConstantIntValue(op->getOperand(1));
  return scale && isSmall(scale) &&
         addTerm(window, op->getOperand(0), factor * *scale, row, loops);
}

std::optional<Window> Window::match(FormulaOp producer, int64_t axis,
                                    FormulaOp consumer, int64_t readingAxis) {
  std::optional<Window> all;
  for (Operation *read : producer->getUsers()) {
    Window own;
    own.stride = 0;
    if (!addTerm(own, cast<tensor::ExtractOp>(read).getIndices()[axis], 1,
                 consumer.getIndex(readingAxis),
                 getEnclosingAxes(read, *consumer.getBody())) ||
        own.stride < 1 || !isSmall(own.stride) ||
        (all && (own.stride != all->stride || own.shifts != all->shifts)))
      return std::nullopt;
    if (all) {
      own.first = std::min(own.first, all->first);
      own.last = std::max(own.last, all->last);
    }
    all = own;
  }
  return all;
}
