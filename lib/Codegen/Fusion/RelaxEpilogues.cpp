//===- RelaxEpilogues.cpp -------------------------------------------------===//
//
// Makes the arithmetic after a contraction cheaper, at the price of its last
// bit. The order of the sum leaves that bit unspecified already.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Kernel.h"
#include "DynTensor/Codegen/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_RELAXEPILOGUESPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Returns `c` for an op that is `x * c` or `x / (1 / c)`.
static std::optional<APFloat> getConstantFactor(Operation *op) {
  APFloat constant(0.0);
  if (!isa_and_present<arith::MulFOp, arith::DivFOp>(op) ||
      !matchPattern(op->getOperand(1), m_ConstantFloat(&constant)))
    return std::nullopt;
  if (isa<arith::DivFOp>(op))
    constant = APFloat::getOne(constant.getSemantics()) / constant;
  return constant.isNormal() ? std::optional(constant) : std::nullopt;
}

/// Turns a run of constant factors and divisors into one product. Returns the
/// op that now stands for `op`.
static Operation *mergeFactors(Operation *op,
                               const DenseSet<Operation *> &epilogue) {
  std::optional<APFloat> factor = getConstantFactor(op);
  if (!factor)
    return op;
  Value operand = op->getOperand(0);
  Operation *previous = operand.getDefiningOp();
  if (std::optional<APFloat> other = getConstantFactor(previous);
      other && epilogue.contains(previous) && (*factor * *other).isNormal()) {
    factor = *factor * *other;
    operand = previous->getOperand(0);
  }
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Operation *product = arith::MulFOp::create(
      builder, operand,
      arith::ConstantOp::create(
          builder, builder.getFloatAttr(operand.getType(), *factor)));
  op->replaceAllUsesWith(product);
  op->erase();
  return product;
}

static void relaxEpilogue(FormulaOp kernel) {
  DenseSet<Operation *> epilogue;
  for (Operation &original : llvm::make_early_inc_range(*kernel.getBody())) {
    if (auto sum = dyn_cast<ContractOp>(original); sum && sum.getRelaxed())
      epilogue.insert(sum);
    if (llvm::none_of(original.getOperands(), [&](Value operand) {
          return epilogue.contains(operand.getDefiningOp());
        }))
      continue;
    Operation *op = mergeFactors(&original, epilogue);
    epilogue.insert(op);
    TypeSwitch<Operation *>(op).Case<arith::AddFOp, arith::MulFOp>(
        [](auto typed) {
          typed.setFastmath(typed.getFastmath() |
                            arith::FastMathFlags::contract);
        });
  }
}

namespace {
struct RelaxEpiloguesPass final
    : dyn::impl::RelaxEpiloguesPassBase<RelaxEpiloguesPass> {
  void runOnOperation() override { getOperation().walk(relaxEpilogue); }
};
} // namespace
