//===- MicroKernelUse.cpp -------------------------------------------------===//
//
// Finds the row of the table of micro-kernels that fits a contraction.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MicroKernelUse.h"
#include "Analysis/Loops.h"
#include "Vectorize/IndexBuilder.h"

using namespace mlir;
using namespace mlir::dyn;

static tensor::ExtractOp getRead(Value factor, ContractOp contraction) {
  while (auto cast = factor.getDefiningOp<UnrealizedConversionCastOp>())
    factor = cast.getInputs().front();
  auto read = factor.getDefiningOp<tensor::ExtractOp>();
  return read && read->getParentOp() == contraction ? read : nullptr;
}

std::optional<MicroKernelUse> MicroKernelUse::match(ContractOp contraction,
                                                    int64_t columnAxis,
                                                    const Target &target) {
  auto kernel = cast<FormulaOp>(contraction->getParentOp());
  Variation columns(*kernel.getBody(), kernel.getIndex(columnAxis),
                    target.getLanes(32));
  Value lhs = contraction.getFactors()[0];
  Value rhs = contraction.getFactors()[1];
  if (!columns.isUniform(lhs))
    std::swap(lhs, rhs);
  tensor::ExtractOp scalar = getRead(lhs, contraction);
  tensor::ExtractOp vector = getRead(rhs, contraction);
  std::optional<int64_t> depth =
      getLoopAxes(contraction).back().getStaticSize();
  if (!scalar || !vector || !depth || !columns.isUniform(lhs) ||
      columns.isUniform(rhs))
    return std::nullopt;
  for (StringRef name : target.dots) {
    const kernel::MicroKernel *row = kernel::lookupMicroKernel(name);
    if (!row->sumsHalves &&
        contraction.getType() == row->getSumType(kernel.getContext()) &&
        (!row->lhs.isFloat || contraction.getRelaxed()) &&
        lhs.getType() == row->lhs.get(kernel.getContext()) &&
        rhs.getType() == row->rhs.get(kernel.getContext()) &&
        *depth % row->getGroupSize() == 0)
      return MicroKernelUse{row, contraction, scalar, vector};
  }
  return std::nullopt;
}

Access MicroKernelUse::getWordAccess() const {
  Variation steps(*scalar->getBlock(),
                  scalar->getBlock()->getArguments().back());
  Access access = Access::get(scalar, steps);
  // An operand that may be broadcast is not certain to move at all.
  if (access.kind == Access::Kind::Contiguous &&
      steps.getStride(scalar->getOperand(1 + access.axis)) != 1)
    return {Access::Kind::Scattered};
  return access;
}

void MicroKernelUse::apply(Value words) {
  ImplicitLocOpBuilder builder(contraction.getLoc(), contraction);
  IndexBuilder math(builder);
  Value group = math.constant(microKernel->getGroupSize());
  OpOperand &depth = *std::prev(contraction.getSizesMutable().end());
  depth.set(math.divide(depth.get(), group));

  Block *body = contraction.getBody();
  builder.setInsertionPoint(body->getTerminator());
  IRMapping mapping;
  Value step = body->getArguments().back();
  mapping.map(step, math.multiply(step, group));
  for (Operation *op :
       getProducers(cast<FormulaOp>(contraction->getParentOp()), scalar))
    if (op != scalar && op->getBlock() == body)
      builder.clone(*op, mapping);
  Value word = kernel::ReadWordOp::create(
      builder, builder.getI32Type(), scalar.getTensor(),
      llvm::map_to_vector(scalar.getIndices(), [&](Value index) {
        return mapping.lookupOrDefault(index);
      }));
  body->getTerminator()->setOperands({word, words});
  contraction.setMicroKernel(microKernel->name);
  eraseUnusedOps(*body);
}
