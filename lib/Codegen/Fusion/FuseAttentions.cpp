//===- FuseAttentions.cpp -------------------------------------------------===//
//
// What fusion does around an attention, which reads each element many times.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FuseAttentions.h"
#include "Analysis/Loops.h"
#include "Analysis/Work.h"
#include "Schedule/VectorCost.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using kernel::AttentionOp;

bool dyn::isWidenedView(FormulaOp kernel) {
  return kernel.getElement().getDefiningOp<arith::ExtFOp>() &&
         getArithmeticCost(*kernel.getBody()) == 1 &&
         llvm::hasSingleElement(getReads(kernel)) &&
         llvm::none_of(*kernel.getBody(),
                       [](Operation &op) { return op.getNumRegions() > 0; });
}

static void inlineInto(FormulaOp producer,
                       function_ref<bool(AttentionOp, Region *)> isWanted) {
  Block &body = *producer.getBody();
  auto isVectorAxis = [&](Value index) {
    Variation lanes(body, index);
    return canVectorize(body, lanes);
  };
  for (Operation *user : llvm::to_vector(producer->getUsers())) {
    auto read = dyn_cast<tensor::ExtractOp>(user);
    auto attention = user->getParentOfType<AttentionOp>();
    if (!read || !attention || attention.getSchedule() ||
        !isWanted(attention, read->getParentRegion()) ||
        !llvm::all_of(body.getArguments(), isVectorAxis))
      continue;
    IRRewriter rewriter(read);
    rewriter.replaceOp(read,
                       inlineElement(rewriter, producer, read.getIndices()));
  }
}

void dyn::inlineIntoAttentions(FormulaOp producer) {
  inlineInto(producer, [](AttentionOp, Region *) { return true; });
}

/// Returns true for a kernel without loops whose rows are all the same.
static bool repeatsRows(FormulaOp kernel) {
  int64_t axis = kernel.getType().getRank() - 2;
  return axis >= 0 && kernel.getType().getDimSize(axis) != 1 &&
         !hasLoops(*kernel.getBody()) &&
         !Variation(*kernel.getBody(), kernel.getIndex(axis))
              .dependsOnIndex(kernel.getElement());
}

/// Returns the result of an attention, if `kernel` is a plain copy of that.
static Value matchCopy(FormulaOp kernel) {
  auto read = kernel.getElement().getDefiningOp<tensor::ExtractOp>();
  auto attention =
      read ? read.getTensor().getDefiningOp<AttentionOp>() : nullptr;
  if (!attention || read.getTensor().getType() != kernel.getType())
    return {};
  for (auto [index, own, size, ownSize] :
       llvm::zip_equal(read.getIndices(), kernel.getBody()->getArguments(),
                       attention.getSizes(), kernel.getSizes()))
    if ((index != own && !isOneInteger(size)) ||
        !isEqualConstantIntOrValue(size, ownSize))
      return {};
  return read.getTensor();
}

void dyn::finishAttentions(Operation *root) {
  if (collectAttentions(root).empty())
    return;
  std::vector<FormulaOp> kernels = collectKernels(root);
  for (FormulaOp kernel : llvm::reverse(kernels)) {
    if (kernel.getSchedule())
      continue;
    if (Value original = matchCopy(kernel))
      kernel.getResult().replaceAllUsesWith(original);
    else if (repeatsRows(kernel))
      inlineInto(kernel, [](AttentionOp attention, Region *region) {
        return attention.getBias().isAncestor(region);
      });
    if (kernel.use_empty())
      kernel.erase();
  }
}
