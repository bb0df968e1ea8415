//===- Reductions.cpp -----------------------------------------------------===//
//
// Raises linalg ops with reductions: products, convolutions, pools and sums.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Raiser.h"
#include "Windows.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;

/// Returns nothing unless each axis has a loop of its own.
static std::optional<Loops> getLoops(AffineMap map) {
  if (!map.isProjectedPermutation())
    return std::nullopt;
  return llvm::map_to_vector(map.getResults(), [](AffineExpr expr) -> int64_t {
    return cast<AffineDimExpr>(expr).getPosition();
  });
}

template <typename... Lists>
static Loops join(const Lists &...lists) {
  Loops all;
  (llvm::append_range(all, lists), ...);
  return all;
}

/// Returns the loops of `loops` that are in `others`, or else those that are
/// not.
static Loops select(ArrayRef<int64_t> loops, ArrayRef<int64_t> others,
                    bool wantsShared) {
  return llvm::to_vector(llvm::make_filter_range(loops, [&](int64_t loop) {
    return llvm::is_contained(others, loop) == wantsShared;
  }));
}
static Loops intersect(ArrayRef<int64_t> lhs, ArrayRef<int64_t> rhs) {
  return select(lhs, rhs, /*wantsShared=*/true);
}
static Loops subtract(ArrayRef<int64_t> lhs, ArrayRef<int64_t> rhs) {
  return select(lhs, rhs, /*wantsShared=*/false);
}

namespace {
class ReductionRaiser {
public:
  ReductionRaiser(Raiser &raiser, linalg::LinalgOp op, OpResult result)
      : raiser(raiser), shapes(raiser.getShapes()), op(op),
        init(*op.getTiedOpOperand(result)), sizes(op.getNumLoops()) {}

  Value raise();

private:
  LogicalResult matchLoops();
  OpOperand *getInput(Value scalar);
  Shape getSizes(ArrayRef<int64_t> loops);
  Size getCount(ArrayRef<int64_t> loops) {
    return shapes.getProduct(getSizes(loops));
  }
  Value raiseTerms(Value term);
  Value raiseProduct(OpOperand &lhs, OpOperand &rhs);
  Value raiseConvolution(const Windows &input, OpOperand &filter);
  Value raisePool(const Windows &input);
  Value reduce(Value tensor, ArrayRef<int64_t> loops, ArrayRef<int64_t> gone);

  Raiser &raiser;
  ShapeContext &shapes;
  linalg::LinalgOp op;
  OpOperand &init;
  Reduction kind = Reduction::Sum;
  Shape sizes;
  /// The loops of the result's axes, and the axes of size 1 that have none.
  Loops kept;
  SmallVector<int64_t> unitAxes;
};
} // namespace

LogicalResult ReductionRaiser::matchLoops() {
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<TensorType>(operand.get().getType()))
      return failure();
    for (auto [axis, expr, size] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults(),
                         shapes.getShape(operand.get()))) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (loop)
        sizes[loop.getPosition()] = size;
      if (&operand != &init)
        continue;
      if (!loop && (expr != 0 || !size.is(1)))
        return failure();
      loop ? kept.push_back(loop.getPosition())
           : unitAxes.push_back(static_cast<int64_t>(axis));
    }
  }
  SmallVector<unsigned> parallel;
  op.getParallelDims(parallel);
  return success(std::is_permutation(kept.begin(), kept.end(), parallel.begin(),
                                     parallel.end()));
}

OpOperand *ReductionRaiser::getInput(Value scalar) {
  auto argument = dyn_cast<BlockArgument>(scalar);
  if (!argument || argument.getOwner() != op.getBlock())
    return nullptr;
  OpOperand *operand = op.getMatchingOpOperand(argument);
  return op.isDpsInput(operand) ? operand : nullptr;
}

Shape ReductionRaiser::getSizes(ArrayRef<int64_t> loops) {
  return llvm::map_to_vector<4>(loops,
                                [&](int64_t loop) { return sizes[loop]; });
}

Value ReductionRaiser::reduce(Value tensor, ArrayRef<int64_t> loops,
                              ArrayRef<int64_t> gone) {
  SmallVector<int64_t> axes;
  for (auto [axis, loop] : llvm::enumerate(loops))
    if (llvm::is_contained(gone, loop))
      axes.push_back(static_cast<int64_t>(axis));
  return raiser.build<ReduceOp>(getElementTypeOrSelf(init.get()), kind,
                                raiser.read(tensor), axes);
}

/// Returns the operand of a `collapse_shape` that merges all but a matrix's
/// axes.
static Value getBeforeBatching(Value matrices) {
  auto collapse = matrices.getDefiningOp<tensor::CollapseShapeOp>();
  return collapse && collapse.getType().getRank() == 3 &&
                 collapse.getReassociationIndices()[1].size() == 1 &&
                 collapse.getReassociationIndices()[2].size() == 1
             ? collapse.getSrc()
             : nullptr;
}

Value ReductionRaiser::raiseProduct(OpOperand &lhs, OpOperand &rhs) {
  std::optional<Loops> left = getLoops(op.getMatchingIndexingMap(&lhs));
  std::optional<Loops> right = getLoops(op.getMatchingIndexingMap(&rhs));
  if (!left || !right)
    return nullptr;
  Loops shared = intersect(*left, *right);
  Loops batch = intersect(kept, shared);
  Loops depth = subtract(shared, kept);
  Loops rows = subtract(*left, *right);
  Loops columns = subtract(*right, *left);
  Loops order = join(batch, rows, columns);
  if (depth.size() != 1 || rows.size() != 1 || columns.size() != 1 ||
      order.size() != kept.size() || sizes.size() != kept.size() + 1 ||
      !subtract(order, kept).empty())
    return nullptr;
  Loops leftOrder = join(batch, rows, depth);
  Loops rightOrder = join(batch, depth, columns);

  Value first = getBeforeBatching(lhs.get());
  Value second = getBeforeBatching(rhs.get());
  if (first && second && *left == leftOrder && *right == rightOrder) {
    Shape expected = shapes.getShape(first);
    expected.pop_back_n(2);
    expected.append(getSizes(join(depth, columns)));
    if (raiser.hasShape(second, expected)) {
      Value product = raiser.apply<MatMulOp>(raiser.read(first), second);
      return raiser.arrange(raiser.reshape(product, getSizes(order)), order,
                            kept);
    }
  }

  // The product broadcasts a matrix over the batch by itself.
  auto read = [&](Value tensor, const Loops &loops, const Loops &wanted) {
    Shape compact = shapes.getShape(raiser.getCompact(tensor));
    if (loops == wanted && order == kept && unitAxes.empty() &&
        compact.size() == 2 &&
        raiser.hasShape(raiser.getCompact(tensor),
                        getSizes(ArrayRef(loops).take_back(2))))
      return raiser.readCompact(tensor);
    return raiser.arrange(raiser.read(tensor), loops, wanted);
  };
  first = read(lhs.get(), *left, leftOrder);
  second = read(rhs.get(), *right, rightOrder);
  return raiser.arrange(raiser.apply<MatMulOp>(first, second), order, kept);
}

Value ReductionRaiser::raiseConvolution(const Windows &input,
                                        OpOperand &filter) {
  std::optional<Loops> weights = getLoops(op.getMatchingIndexingMap(&filter));
  if (!weights)
    return nullptr;
  Loops batch = subtract(input.plain, *weights);
  Loops groups = intersect(intersect(input.plain, *weights), kept);
  Loops channels = subtract(intersect(input.plain, *weights), kept);
  Loops features = subtract(subtract(*weights, input.all), input.taps);
  Loops filterOrder = join(groups, features, channels, input.taps);
  Loops order = join(batch, groups, features, input.spatial);
  std::optional<int64_t> groupCount = getCount(groups).getConstant();
  if (batch.size() != 1 || groupCount.value_or(0) < 1 ||
      filterOrder.size() != weights->size() ||
      !subtract(filterOrder, *weights).empty() || order.size() != kept.size() ||
      !subtract(order, kept).empty() ||
      sizes.size() != kept.size() + channels.size() + input.taps.size())
    return nullptr;

  Value images = raiser.arrange(raiser.read(input.tensor), input.all,
                                join(batch, groups, channels, input.spatial));
  if (!images)
    return nullptr;
  Shape shape = {sizes[batch.front()], getCount(join(groups, channels))};
  Shape given = shapes.getShape(images);
  llvm::append_range(shape, ArrayRef(given).take_back(input.spatial.size()));
  images = raiser.reshape(images, shape);
  shape = {getCount(join(groups, features)), getCount(channels)};
  shape.append(getSizes(input.taps));
  Value kernel = raiser.reshape(
      raiser.arrange(filter.get(), *weights, filterOrder), shape);
  Value sums =
      input.spread.empty()
          ? raiser.apply<ConvOp>(images, kernel, input.strides, input.dilations,
                                 input.pads, Padding::Explicit, *groupCount)
          : input.buildTransposed(raiser, images, kernel, *groupCount);
  shape = {sizes[batch.front()], getCount(join(groups, features))};
  shape.append(getSizes(input.spatial));
  if (!raiser.hasShape(sums, shape))
    return nullptr;
  return raiser.arrange(raiser.reshape(sums, getSizes(order)), order, kept);
}

Value ReductionRaiser::raisePool(const Windows &input) {
  Loops order = join(input.plain, input.spatial);
  if (order.size() != kept.size() || !subtract(order, kept).empty() ||
      sizes.size() != kept.size() + input.taps.size())
    return nullptr;
  Value images = raiser.arrange(input.tensor, input.all, order);
  auto isOne = [](int64_t value) { return value == 1; };
  Value pooled;
  if (raiser.hasShape(images, getSizes(join(input.plain, input.taps))) &&
      llvm::all_of(input.dilations, isOne) &&
      llvm::all_of(input.pads, std::logical_not()) &&
      getCount(input.spatial).is(1)) {
    pooled = raiser.apply<UnsqueezeOp>(
        reduce(images, order, input.spatial),
        llvm::to_vector(llvm::seq<int64_t>(input.plain.size(), order.size())));
  } else if (images && input.plain.size() == 2) {
    SmallVector<int64_t> window;
    for (Size size : getSizes(input.taps))
      window.push_back(size.getConstant().value_or(0));
    if (!llvm::is_contained(window, 0))
      pooled = raiser.build<PoolOp>(getElementTypeOrSelf(images), kind,
                                    raiser.read(images), window, input.strides,
                                    input.dilations, input.pads);
  }
  if (!raiser.hasShape(pooled, getSizes(order)))
    return nullptr;
  return raiser.arrange(pooled, order, kept);
}

/// Combines `term` over the reduction loops, without the initial value.
Value ReductionRaiser::raiseTerms(Value term) {
  auto product = term.getDefiningOp<arith::MulFOp>();
  OpOperand *first = getInput(product ? product.getLhs() : term);
  OpOperand *second = product ? getInput(product.getRhs()) : nullptr;
  Windows input;
  if (!first || (product && (!second || kind != Reduction::Sum)) ||
      failed(input.match(op, *first)))
    return nullptr;
  input.absorbPadding(kind);
  if (second)
    input.absorbSpreading(raiser, sizes);
  if (!input.spatial.empty())
    return second ? raiseConvolution(input, *second) : raisePool(input);
  if (second)
    return raiseProduct(*first, *second);
  if (input.all.size() != sizes.size())
    return nullptr;
  return raiser.arrange(
      reduce(input.tensor, input.all, subtract(input.all, kept)),
      intersect(input.all, kept), kept);
}

Value ReductionRaiser::raise() {
  Value accumulator = op.getMatchingBlockArgument(&init);
  Operation *combiner = op.getMatchingYieldValue(&init)->get().getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::MaximumFOp, arith::MinimumFOp>(
          combiner) ||
      !isPlainFloat(accumulator.getType()) ||
      !llvm::is_contained(combiner->getOperands(), accumulator) ||
      failed(matchLoops()))
    return nullptr;
  if (!isa<arith::AddFOp>(combiner))
    kind = isa<arith::MaximumFOp>(combiner) ? Reduction::Max : Reduction::Min;
  Value result = raiseTerms(
      combiner->getOperand(combiner->getOperand(0) == accumulator ? 1 : 0));
  if (!unitAxes.empty())
    result = raiser.apply<UnsqueezeOp>(result, unitAxes);
  Value start = raiser.getCompact(init.get());
  if (isIdentityOf(start, kind))
    return result;
  if (kind == Reduction::Sum)
    return raiser.apply<AddOp>(result, start);
  return kind == Reduction::Max ? raiser.apply<MaxOp>(result, start)
                                : raiser.apply<MinOp>(result, start);
}

Value dyn::raiseReduction(Raiser &raiser, linalg::LinalgOp op,
                          OpResult result) {
  return ReductionRaiser(raiser, op, result).raise();
}
