//===- Softmax.cpp --------------------------------------------------------===//
//
// Finds a softmax that is spelled out.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Softmax.h"
#include "InferringBuilder.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

size_t dyn::countReads(Value tensor) {
  return llvm::count_if(tensor.getUsers(),
                        std::not_fn(llvm::IsaPred<tensor::DimOp>));
}

/// Returns true if `value` reduces each row of `input`, and keeps the axis.
static bool reducesRows(Value value, Reduction kind, Value input) {
  int64_t last = InferringBuilder::getRank(input) - 1;
  auto kept = value.getDefiningOp<UnsqueezeOp>();
  auto reduce = kept ? kept.getInput().getDefiningOp<ReduceOp>() : nullptr;
  return reduce && reduce.getKind() == kind && reduce.getInput() == input &&
         reduce.getAxes() == ArrayRef(last) && kept.getAxes() == ArrayRef(last);
}

/// Returns `x` for `isnan(x) ? 0 : x`, as PyTorch guards rows without keys.
static Value matchZeroForNaN(Value value) {
  auto select = value.getDefiningOp<SelectOp>();
  auto test =
      select ? select.getCondition().getDefiningOp<CompareOp>() : nullptr;
  if (!test || test.getPredicate() != Predicate::NotEqual ||
      !llvm::all_equal({test.getLhs(), test.getRhs(), select.getOnFalse()}) ||
      !matchPattern(select.getOnTrue(), m_PosZeroFloat()) ||
      select.getOnTrue().getType().getRank() != 0 || !test->hasOneUse())
    return {};
  return select.getOnFalse();
}

std::optional<Softmax> Softmax::match(Value weights) {
  Value unguarded = matchZeroForNaN(weights);
  auto quotients = (unguarded ? unguarded : weights).getDefiningOp<DivOp>();
  auto powers = quotients ? quotients.getLhs().getDefiningOp<ExpOp>() : nullptr;
  auto shifted = powers ? powers.getOperand().getDefiningOp<SubOp>() : nullptr;
  // The guard reads the quotients three times.
  if (!shifted || (unguarded && countReads(unguarded) != 3) ||
      !reducesRows(quotients.getRhs(), Reduction::Sum, powers) ||
      !reducesRows(shifted.getRhs(), Reduction::Max, shifted.getLhs()))
    return std::nullopt;
  return Softmax{shifted.getLhs(), shifted.getRhs(), powers, quotients,
                 unguarded != nullptr};
}
