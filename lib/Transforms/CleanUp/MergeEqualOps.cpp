//===- MergeEqualOps.cpp --------------------------------------------------===//
//
// Upstream's CSE, told for a moment what it cannot see by itself.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Transforms/CleanUp.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_MERGEEQUALOPSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// CSE merges only ops that agree in this attribute.
static constexpr StringLiteral kClassAttrName = "dyn.class";

namespace {
/// Hashes ops by all that they are computed from, regions included. Ops that
/// CSE would merge, at once or after their operands, get the same hash.
class StructuralHasher {
public:
  /// The ops in the regions of `op` must have been visited.
  llvm::hash_code visit(Operation *op) {
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value value) { return size_t(getHash(value)); });
    if (op->hasTrait<mlir::OpTrait::IsCommutative>())
      llvm::sort(operands);
    llvm::hash_code hash =
        llvm::hash_combine(OperationEquivalence::computeHash(
                               op, OperationEquivalence::ignoreHashValue,
                               OperationEquivalence::ignoreHashValue,
                               OperationEquivalence::IgnoreLocations),
                           llvm::hash_combine_range(operands));
    // Through the terminators, since CSE erases dead and repeated ops.
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (!block.empty())
          hash = llvm::hash_combine(hash, hashes.lookup(&block.back()));
    return hashes[op] = hash;
  }

private:
  llvm::hash_code getHash(Value value) const {
    if (auto result = dyn_cast<OpResult>(value))
      return llvm::hash_combine(hashes.lookup(result.getOwner()),
                                result.getResultNumber());
    return llvm::hash_combine(cast<BlockArgument>(value).getArgNumber(),
                              value.getType());
  }

  DenseMap<Operation *, size_t> hashes;
};
} // namespace

static int64_t countEnclosingLinalgOps(Operation *op) {
  int64_t count = 0;
  while ((op = op->getParentOfType<linalg::LinalgOp>()))
    ++count;
  return count;
}

bool dyn::mergeEqualOps(Operation *root) {
  IRRewriter rewriter(root->getContext());
  StringAttr name = rewriter.getStringAttr(kClassAttrName);
  StructuralHasher hasher;
  // The context keeps each attribute for good, so hashes get small numbers.
  DenseMap<llvm::hash_code, int64_t> classes;
  root->walk([&](Operation *op) {
    // A `linalg.index` belongs to the op around it, which CSE does not know.
    if (isa<linalg::IndexOp>(op))
      if (int64_t depth = countEnclosingLinalgOps(op); depth > 1)
        op->setDiscardableAttr(name, rewriter.getIndexAttr(depth));
    llvm::hash_code hash = hasher.visit(op);
    // CSE hashes no regions, and would compare each kernel with every other.
    if (op->getNumRegions() > 0 && op->getNumResults() > 0 && op != root)
      op->setDiscardableAttr(
          name, rewriter.getIndexAttr(
                    classes.try_emplace(hash, classes.size()).first->second));
  });
  DominanceInfo dominance(root);
  bool changed = false;
  eliminateCommonSubExpressions(rewriter, dominance, root, &changed);
  root->walk([&](Operation *op) {
    if (op->getNumRegions() > 0 || isa<linalg::IndexOp>(op))
      op->removeDiscardableAttr(name);
  });
  return changed;
}

namespace {
struct MergeEqualOpsPass final
    : dyn::impl::MergeEqualOpsPassBase<MergeEqualOpsPass> {
  void runOnOperation() override {
    if (!mergeEqualOps(getOperation()))
      markAllAnalysesPreserved();
  }
};
} // namespace
