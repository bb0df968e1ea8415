//===- Work.cpp -----------------------------------------------------------===//
//
// Estimates the work of a kernel, when compiling and when it is launched.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Work.h"
#include "Loops.h"
#include "Variation.h"
#include "Vectorize/IndexBuilder.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

/// What moving an element to or from memory counts as, in scalar operations.
static constexpr int64_t kMemoryWork = 6;

int64_t dyn::getArithmeticCost(Operation *op) {
  constexpr int64_t kMultiplyAdd = 2;
  constexpr int64_t kDivision = 4;
  constexpr int64_t kTranscendental = 16;
  if (isa<ContractOp>(op))
    return kMultiplyAdd;
  if (isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
          arith::RemUIOp, math::SqrtOp>(op))
    return op->getResult(0).getType().isIndex() ? 0 : kDivision;
  if (isa<math::MathDialect>(op->getDialect()) &&
      !isa<math::AbsFOp, math::CeilOp, math::FloorOp, math::RoundEvenOp>(op))
    return kTranscendental;
  if (!op->hasTrait<OpTrait::Elementwise>())
    return 0;
  return llvm::none_of(op->getOperandTypes(), llvm::IsaPred<IndexType>) ? 1 : 0;
}

int64_t dyn::getArithmeticCost(Block &body) {
  constexpr int64_t kHuge = int64_t(1) << 30;
  int64_t total = 0;
  for (Operation &op : body) {
    int64_t cost = getArithmeticCost(&op);
    for (Region &region : op.getRegions())
      for (Block &block : region)
        cost += isRareArm(region) ? 0 : getArithmeticCost(block);
    total = std::min(total + cost * estimateSteps(&op), kHuge);
  }
  return total;
}

/// Builds the steps of `op`, in front of the kernel.
static Value buildSteps(IndexBuilder &math, ImplicitLocOpBuilder &builder,
                        Operation *op, FormulaOp kernel) {
  Value steps = math.constant(1);
  // A loop that is the same along a row runs once per row.
  if (int64_t axis = kernel.getInnermostAxis();
      isLoop(op) && op->getParentOp() == kernel && axis >= 0 &&
      !Variation(*kernel.getBody(), kernel.getIndex(axis)).dependsOnIndex(op))
    return steps;
  for (LoopAxis axis : getLoopAxes(op)) {
    bool isKnown = axis.size && axis.size.getType().isIndex() &&
                   !kernel.getRegion().isAncestor(axis.size.getParentRegion());
    steps = math.multiply(steps, isKnown ? builder.createOrFold<arith::MaxSIOp>(
                                               axis.size, math.constant(0))
                                         : math.constant(axis.estimateSize()));
  }
  return steps;
}

/// Builds an estimate of the scalar operations in one run of `block`.
static Value buildBlockWork(ImplicitLocOpBuilder &builder, Block &block,
                            FormulaOp kernel) {
  IndexBuilder math(builder);
  bool isOutermost = &block == kernel.getBody();
  int64_t fixed = isOutermost ? kMemoryWork : 0;
  Value work = math.constant(0);
  for (Operation &op : block) {
    if (op.getNumRegions() == 0) {
      fixed +=
          isOutermost && isRead(&op) ? kMemoryWork : getArithmeticCost(&op);
      continue;
    }
    Value step = math.constant(getArithmeticCost(&op));
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        if (!isRareArm(region))
          step = math.add(step, buildBlockWork(builder, nested, kernel));
    work = math.add(
        work, math.multiply(step, buildSteps(math, builder, &op, kernel)));
  }
  return math.add(work, math.constant(fixed));
}

int64_t dyn::countPanelBytes(FormulaOp kernel) {
  int64_t bytes = 0;
  kernel.walk([&](kernel::ReadPanelOp read) {
    auto type = cast<ShapedType>(read.getSource().getType());
    if (matchPattern(read.getSource(), m_Constant()) &&
        read.getType().isIntOrFloat())
      bytes += type.getNumElements() * type.getElementTypeBitWidth() / 8;
  });
  return bytes;
}

Value dyn::buildWork(ImplicitLocOpBuilder &builder, FormulaOp kernel) {
  IndexBuilder math(builder);
  Value work = buildBlockWork(builder, *kernel.getBody(), kernel);
  for (auto [axis, size] : llvm::enumerate(kernel.getSizes()))
    if (!kernel.isUnrolled(static_cast<int64_t>(axis)))
      work = math.multiply(work, size);
  // Weights come from memory, however few rows use them.
  int64_t words = countPanelBytes(kernel) / static_cast<int64_t>(sizeof(float));
  Value weights = math.minimum(work, math.constant(words));
  return math.add(work, math.multiply(weights, math.constant(kMemoryWork)));
}
