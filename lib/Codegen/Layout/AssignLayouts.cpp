//===- AssignLayouts.cpp --------------------------------------------------===//
//
// Stores each result with the axis innermost that vectorises best. Kernels are
// visited in order, so each one sees the layouts of its inputs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Kernel.h"
#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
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

/// In the units of `estimateCost`: a read of weights that will be packed, and
/// one vector of a transposed copy.
static constexpr double kPackedReadCost = 0.75;

static constexpr double kTransposeCost = 8;

/// Returns the order of axes that has `axis` last.
static SmallVector<int64_t> getOrder(int64_t rank, int64_t axis) {
  auto order = llvm::to_vector(llvm::seq(rank));
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return order;
}

static bool isKernelRead(OpOperand &use) {
  return isa<tensor::ExtractOp>(use.getOwner()) &&
         Kernel::getEnclosing(use.getOwner());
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
  // Stay behind the sizes, which may have been placed right after the source.
  builder.setInsertionPointAfterValue(source);
  while (isa<tensor::DimOp, arith::ConstantOp>(*builder.getInsertionPoint()))
    builder.setInsertionPointAfter(&*builder.getInsertionPoint());
  auto read = [&](OpBuilder &nested, ValueRange indices) -> Value {
    return tensor::ExtractOp::create(
        nested, source.getLoc(), source,
        applyPermutation(llvm::to_vector(indices),
                         invertPermutationVector(order)));
  };
  return Kernel::create(builder, source.getLoc(), sizes,
                        getElementTypeOrSelf(source), read)
      .getResult();
}

namespace {
class LayoutAssignment {
public:
  explicit LayoutAssignment(const Target &target) : target(target) {}

  void visit(Kernel kernel) {
    std::optional<int64_t> axis = chooseVectorAxis(kernel);
    if (!axis)
      return;
    Variation lanes(kernel.getBody(), kernel.getIndex(*axis));
    for (tensor::ExtractOp read : kernel.getReads()) {
      Access access = Access::get(read, lanes);
      if (!willBePacked(read, kernel, *axis) &&
          getCopiedCost(read, kernel, access))
        readFromCopy(kernel, read, access.axis);
    }
    if (*axis != getInnermostAxis(kernel.getType().getShape()))
      permute(kernel, getOrder(kernel.getType().getRank(), *axis));
  }

private:
  static bool isInLoop(Operation *read, Kernel kernel) {
    return !getEnclosingLoops(read, kernel.getBody()).empty();
  }

  static bool willBePacked(Operation *read, Kernel kernel, int64_t axis) {
    return matchPattern(read->getOperand(0), m_Constant()) &&
           isInLoop(read, kernel) && !kernel.getType().isDynamicDim(axis);
  }

  /// Fusion counts on work that is shared along a row, or along selector axes,
  /// being done once.
  static bool isBoundToRows(Kernel kernel) {
    Variation row(kernel.getBody(), kernel.getIndex(getInnermostAxis(
                                        kernel.getType().getShape())));
    return kernel.hasSelectorAxes() ||
           llvm::any_of(kernel.getBody().getOps<scf::ForOp>(),
                        [&](scf::ForOp loop) {
                          return !row.dependsOnIndex(loop.getResult(0));
                        });
  }

  /// Returns how often a loop reads each element: for many rows, or once per
  /// tap of a sliding window.
  static int64_t estimateReuse(Operation *read, Kernel kernel) {
    Block &body = kernel.getBody();
    ArrayRef<int64_t> shape = kernel.getType().getShape();
    SmallVector<scf::ForOp> loops = getEnclosingLoops(read, body);
    int64_t reuse = 1;
    for (int64_t axis : llvm::seq<int64_t>(shape.size())) {
      Variation outer(body, kernel.getIndex(axis));
      if (shape[axis] != 1 && !outer.dependsOnIndex(read->getResult(0)))
        return kAssumedSize;
      for (Value index : read->getOperands().drop_front())
        for (scf::ForOp loop : loops)
          if (outer.dependsOnIndex(index) &&
              Variation(body, loop.getInductionVar()).dependsOnIndex(index))
            reuse = std::min(
                reuse * std::clamp<int64_t>(
                            getStaticTripCount(loop).value_or(kAssumedSize), 1,
                            kAssumedSize),
                kAssumedSize);
    }
    return reuse;
  }

  /// Returns what a read costs from a transposed copy, with its share of making
  /// that, or nothing if it is better off without one.
  static std::optional<double> getCopiedCost(Operation *read, Kernel kernel,
                                             Access access) {
    if (access.kind != Access::Kind::Transposed)
      return std::nullopt;
    // A cache that grows in a loop is read for few rows, and anew in each step.
    if (auto call = read->getOperand(0).getDefiningOp<dynrt::CallOp>();
        call && call.getCallee() == "extend")
      return std::nullopt;
    // A kernel without loops transposes as it loads.
    if (kernel.getBody().getOps<scf::ForOp>().empty() &&
        !kernel.hasSelectorAxes())
      return std::nullopt;
    return 1 +
           kTransposeCost / static_cast<double>(estimateReuse(read, kernel));
  }

  /// An unknown size is often a small batch, unless some input has it
  /// innermost.
  static bool isLikelyLong(Kernel kernel, int64_t axis) {
    Variation lanes(kernel.getBody(), kernel.getIndex(axis));
    return !kernel.getType().isDynamicDim(axis) ||
           llvm::any_of(kernel.getReads(), [&](tensor::ExtractOp read) {
             return Access::get(read, lanes).kind == Access::Kind::Contiguous;
           });
  }

  /// Returns nothing if the loops are better off vectorising themselves.
  std::optional<int64_t> chooseVectorAxis(Kernel kernel) {
    ArrayRef<int64_t> shape = kernel.getType().getShape();
    Block &body = kernel.getBody();
    bool escapes = !llvm::all_of(kernel->getUses(), isKernelRead);
    int64_t innermost = getInnermostAxis(shape);
    if (innermost < 0)
      return std::nullopt;
    if (isBoundToRows(kernel))
      return innermost;

    std::optional<int64_t> best;
    double bestCost = estimateCost(body, Value(), 1, target);
    for (int64_t axis : llvm::reverse(llvm::seq(innermost + 1))) {
      if (shape[axis] == 1 ||
          (axis != innermost && !isLikelyLong(kernel, axis)))
        continue;
      auto getReadCost = [&](Operation *read, Access access) {
        if (access.kind != Access::Kind::Uniform &&
            willBePacked(read, kernel, axis))
          return kPackedReadCost;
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

  void readFromCopy(Kernel kernel, tensor::ExtractOp read, int64_t axis) {
    TypedValue<RankedTensorType> tensor = read.getTensor();
    SmallVector<int64_t> order = getOrder(tensor.getType().getRank(), axis);
    Value &copy = copies[{tensor, axis}];
    if (!copy)
      copy = buildTranspose(tensor, order);
    // A loop over the row walks the same axis.
    for (tensor::ExtractOp other : kernel.getReads())
      if (other == read ||
          (other.getTensor() == tensor && !isInLoop(read, kernel)))
        redirect(other, copy, order);
  }

  static void permute(Kernel kernel, ArrayRef<int64_t> order) {
    SmallVector<int64_t> inverse = invertPermutationVector(order);
    OpBuilder builder(kernel.getOperation());
    Value permuted =
        Kernel::create(
            builder, kernel->getLoc(),
            applyPermutation(kernel.getSizes(), order),
            kernel.getType().getElementType(),
            [&](OpBuilder &nested, ValueRange indices) {
              return kernel.inlineElement(
                  nested, applyPermutation(llvm::to_vector(indices), inverse));
            })
            .getResult();
    for (OpOperand &use : llvm::make_early_inc_range(kernel->getUses()))
      if (isKernelRead(use))
        redirect(cast<tensor::ExtractOp>(use.getOwner()), permuted, order);
    if (!kernel->use_empty())
      kernel.getResult().replaceAllUsesWith(buildTranspose(permuted, inverse));
    kernel.erase();
  }

  Target target;
  DenseMap<std::pair<Value, int64_t>, Value> copies;
};

struct AssignLayoutsPass final
    : dyn::impl::AssignLayoutsPassBase<AssignLayoutsPass> {
  using Base::Base;

  void runOnOperation() override {
    LayoutAssignment assignment(Target::fromFeatures(features));
    for (Kernel kernel : Kernel::collect(getOperation()))
      assignment.visit(kernel);
  }
};
} // namespace
