//===- AssignLayouts.cpp --------------------------------------------------===//
//
// Stores each result with the axis innermost that vectorises best. Kernels are
// visited in order, so each one sees the layouts of its inputs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Codegen/Passes.h"
#include "MicroKernelUse.h"
#include "Packing.h"
#include "Schedule/TargetAttr.h"
#include "Schedule/VectorCost.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// One vector of a transposed copy, in the units of `estimateCost`.
static constexpr double kTransposeCost = 8;

/// Returns the order of axes that has `axis` last.
static SmallVector<int64_t> getOrder(int64_t rank, int64_t axis) {
  auto order = llvm::to_vector(llvm::seq(rank));
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return order;
}

static bool isKernelRead(OpOperand &use) {
  return isa<tensor::ExtractOp>(use.getOwner()) &&
         (use.getOwner()->getParentOfType<FormulaOp>() ||
          use.getOwner()->getParentOfType<kernel::AttentionOp>());
}

/// Makes `read` take the same element from a tensor with its axes in `order`.
static void redirect(tensor::ExtractOp read, Value tensor,
                     ArrayRef<int64_t> order) {
  read.getTensorMutable().set(tensor);
  read.getIndicesMutable().assign(
      applyPermutation(llvm::to_vector_of<Value>(read.getIndices()), order));
}

static Value buildTranspose(Value source, ArrayRef<int64_t> order) {
  OpBuilder builder(source.getContext());
  SmallVector<OpFoldResult> sizes =
      applyPermutation(getSizes(builder, source), order);
  setInsertionPointAfterSizes(builder, source);
  auto read = [&](OpBuilder &nested, ValueRange indices) -> Value {
    return tensor::ExtractOp::create(
        nested, source.getLoc(), source,
        applyPermutation(llvm::to_vector(indices),
                         invertPermutationVector(order)));
  };
  return FormulaOp::create(builder, source.getLoc(), sizes,
                           getElementTypeOrSelf(source), read)
      .getResult();
}

namespace {
class LayoutAssignment {
public:
  explicit LayoutAssignment(const Target &target) : target(target) {}

  void visit(FormulaOp kernel) {
    std::optional<int64_t> axis = chooseVectorAxis(kernel);
    if (!axis)
      return;
    Variation lanes(*kernel.getBody(), kernel.getIndex(*axis));
    for (tensor::ExtractOp read : getReads(kernel)) {
      Access access = Access::get(read, lanes);
      if (!willBePacked(read, kernel, *axis) &&
          getCopiedCost(read, kernel, access))
        readFromCopy(kernel, read, access.axis);
    }
    for (ContractOp contraction : kernel.getOps<ContractOp>())
      if (auto use = MicroKernelUse::match(contraction, *axis, target))
        if (Access access = use->getWordAccess();
            access.kind == Access::Kind::Transposed)
          readFromCopy(kernel, use->scalar, access.axis);
    if (*axis != kernel.getInnermostAxis())
      permute(kernel, getOrder(kernel.getType().getRank(), *axis));
  }

private:
  static bool isInLoop(Operation *read, FormulaOp kernel) {
    return !getEnclosingAxes(read, *kernel.getBody()).empty();
  }

  /// Fusion counts on work that is shared along a row, or along unrolled axes,
  /// being done once.
  static bool isBoundToRows(FormulaOp kernel) {
    Variation row(*kernel.getBody(),
                  kernel.getIndex(kernel.getInnermostAxis()));
    return !kernel.getUnrolledAxes().empty() ||
           llvm::any_of(getLoops(*kernel.getBody()), [&](Operation *loop) {
             return !row.dependsOnIndex(loop);
           });
  }

  /// Returns how often a loop reads each element: for many rows, or once per
  /// tap of a sliding window.
  static int64_t estimateReuse(Operation *read, FormulaOp kernel) {
    Block &body = *kernel.getBody();
    ArrayRef<int64_t> shape = kernel.getType().getShape();
    SmallVector<LoopAxis> loops = getEnclosingAxes(read, body);
    int64_t reuse = 1;
    auto multiply = [&](int64_t count) {
      reuse = std::min(reuse * std::clamp<int64_t>(count, 1, kAssumedSize),
                       kAssumedSize);
    };
    for (int64_t axis : llvm::seq<int64_t>(shape.size())) {
      Variation outer(body, kernel.getIndex(axis));
      if (!outer.dependsOnIndex(read->getResult(0)))
        multiply(ShapedType::isDynamic(shape[axis]) ? kAssumedSize
                                                    : shape[axis]);
      for (Value index : read->getOperands().drop_front())
        for (LoopAxis loop : loops)
          if (outer.dependsOnIndex(index) &&
              Variation(body, loop.index).dependsOnIndex(index))
            multiply(loop.estimateSize());
    }
    return reuse;
  }

  /// Returns what a read costs from a copy, with its share of making that.
  static double getCostFromCopy(Operation *read, FormulaOp kernel) {
    return 1 +
           kTransposeCost / static_cast<double>(estimateReuse(read, kernel));
  }

  /// Likewise, or returns nothing if it is better off without a transposed
  /// copy.
  static std::optional<double> getCopiedCost(Operation *read, FormulaOp kernel,
                                             Access access) {
    if (access.kind != Access::Kind::Transposed ||
        growsInPlace(read->getOperand(0)))
      return std::nullopt;
    // A kernel without loops transposes as it loads.
    if (getLoops(*kernel.getBody()).empty() && kernel.getUnrolledAxes().empty())
      return std::nullopt;
    return getCostFromCopy(read, kernel);
  }

  /// An unknown size is often a small batch, unless some input has it
  /// innermost.
  static bool isLikelyLong(FormulaOp kernel, int64_t axis) {
    Variation lanes(*kernel.getBody(), kernel.getIndex(axis));
    return !kernel.getType().isDynamicDim(axis) ||
           llvm::any_of(getReads(kernel), [&](tensor::ExtractOp read) {
             return Access::get(read, lanes).kind == Access::Kind::Contiguous;
           });
  }

  /// Returns an axis of weights whose groups fill half a vector or more. Along
  /// any other, the rows of a tile would not share their loads.
  std::optional<int64_t> findWideFeatures(FormulaOp kernel) {
    int64_t lanes = target.getLanes(32);
    for (auto [axis, size] : llvm::enumerate(kernel.getType().getShape())) {
      Value index = kernel.getIndex(static_cast<int64_t>(axis));
      if (size >= 2 * lanes &&
          isOuterProduct(*kernel.getBody(), index, lanes / 2) &&
          !isOuterProduct(*kernel.getBody(), index, 2 * size))
        return axis;
    }
    return std::nullopt;
  }

  /// Returns nothing if the loops are better off vectorising themselves.
  std::optional<int64_t> chooseVectorAxis(FormulaOp kernel) {
    ArrayRef<int64_t> shape = kernel.getType().getShape();
    Block &body = *kernel.getBody();
    bool escapes = !llvm::all_of(kernel->getUses(), isKernelRead);
    int64_t innermost = getInnermostAxis(shape);
    if (innermost < 0)
      return std::nullopt;
    if (isBoundToRows(kernel))
      return innermost;

    if (std::optional<int64_t> features = findWideFeatures(kernel))
      return features;

    std::optional<int64_t> best;
    double bestCost = estimateCost(body, Value(), 1, target);
    for (int64_t axis : llvm::reverse(llvm::seq(innermost + 1))) {
      if (shape[axis] == 1 ||
          (axis != innermost && !isLikelyLong(kernel, axis)))
        continue;
      auto getReadCost = [&](Operation *read, Access access) {
        if (access.kind != Access::Kind::Uniform &&
            willBePacked(read, kernel, axis))
          return matchPattern(read->getOperand(0), m_Constant())
                     ? kPackedReadCost
                     : getCostFromCopy(read, kernel);
        return getCopiedCost(read, kernel, access)
            .value_or(getDefaultReadCost(read, access));
      };
      double cost = estimateCost(body, kernel.getIndex(axis), shape[axis],
                                 target, getReadCost);
      if (escapes && axis != innermost)
        cost += kTransposeCost / static_cast<double>(target.getLanes(32));
      if (cost < bestCost) {
        best = axis;
        bestCost = cost;
      }
    }
    return best;
  }

  void readFromCopy(FormulaOp kernel, tensor::ExtractOp read, int64_t axis) {
    TypedValue<RankedTensorType> tensor = read.getTensor();
    SmallVector<int64_t> order = getOrder(tensor.getType().getRank(), axis);
    Value &copy = copies[{tensor, axis}];
    if (!copy)
      copy = buildTranspose(tensor, order);
    // A loop over the row walks the same axis.
    for (tensor::ExtractOp other : getReads(kernel))
      if (other == read ||
          (other.getTensor() == tensor && !isInLoop(read, kernel)))
        redirect(other, copy, order);
  }

  static void permute(FormulaOp kernel, ArrayRef<int64_t> order) {
    SmallVector<int64_t> inverse = invertPermutationVector(order);
    OpBuilder builder(kernel.getOperation());
    Value permuted =
        FormulaOp::create(
            builder, kernel->getLoc(),
            applyPermutation(kernel.getSizes(), order),
            kernel.getType().getElementType(),
            [&](OpBuilder &nested, ValueRange indices) {
              return inlineElement(
                  nested, kernel,
                  applyPermutation(llvm::to_vector(indices), inverse));
            })
            .getResult();
    for (OpOperand &use : llvm::make_early_inc_range(kernel->getUses()))
      if (isKernelRead(use))
        redirect(cast<tensor::ExtractOp>(use.getOwner()), permuted, order);
    if (!kernel->use_empty())
      kernel.getResult().replaceAllUsesWith(buildTranspose(permuted, inverse));
    kernel.erase();
  }

  const Target &target;
  DenseMap<std::pair<Value, int64_t>, Value> copies;
};

struct AssignLayoutsPass final
    : dyn::impl::AssignLayoutsPassBase<AssignLayoutsPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Target> target = getTarget(getOperation(), features);
    if (failed(target))
      return signalPassFailure();
    LayoutAssignment assignment(*target);
    for (FormulaOp kernel : collectKernels(getOperation()))
      if (!kernel.getSchedule())
        assignment.visit(kernel);
  }
};
} // namespace
