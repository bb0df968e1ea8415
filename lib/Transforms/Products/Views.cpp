//===- Views.cpp ----------------------------------------------------------===//
//
// Sees through the ops that only scale, transpose or repeat a stack of
// matrices.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Views.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

static int64_t getRank(Value tensor) {
  return InferringBuilder::getRank(tensor);
}

std::optional<double> dyn::matchNumber(Value tensor) {
  DenseFPElementsAttr elements;
  if (!matchPattern(tensor, m_Constant(&elements)) || elements.size() != 1)
    return std::nullopt;
  return FloatAttr::getValueAsDouble(elements.getSplatValue<APFloat>());
}

std::optional<Scaling> Scaling::match(Value result) {
  // Factors can then be multiplied together without leaving the range of f32.
  constexpr double kLargest = 0x1p20;
  Operation *op = result.getDefiningOp();
  if (!isa_and_present<MulOp, DivOp>(op))
    return std::nullopt;
  for (unsigned side : llvm::seq(isa<MulOp>(op) ? 2U : 1U)) {
    Value tensor = op->getOperand(side);
    std::optional<double> number = matchNumber(op->getOperand(1 - side));
    if (number && *number >= 1 / kLargest && *number <= kLargest &&
        getRank(tensor) == getRank(result))
      return Scaling{tensor, isa<MulOp>(op) ? *number : 1 / *number};
  }
  return std::nullopt;
}

bool dyn::isSameShape(ArrayRef<Size> lhs, ArrayRef<Size> rhs) {
  return llvm::equal(lhs, rhs, isSameSize);
}

Value dyn::matchReshape(Value result) {
  Operation *op = result.getDefiningOp();
  return isa_and_present<ReshapeOp, DynamicReshapeOp, SqueezeOp, UnsqueezeOp,
                         tensor::CastOp>(op) &&
                 isa<RankedTensorType>(op->getOperand(0).getType())
             ? op->getOperand(0)
             : Value();
}

Value dyn::matchRestacking(ShapeContext &shapes, Value result) {
  Value input = matchReshape(result);
  if (!input || std::min(getRank(input), getRank(result)) < 2)
    return {};
  return isSameShape(ArrayRef(shapes.getShape(input)).take_back(2),
                     ArrayRef(shapes.getShape(result)).take_back(2))
             ? input
             : Value();
}

/// Returns the permutation that transposes each matrix of a stack.
static SmallVector<int64_t> getSwap(int64_t rank) {
  auto swap = llvm::to_vector(llvm::seq(rank));
  std::swap(swap.back(), swap.end()[-2]);
  return swap;
}

/// Returns the stack whose matrices `result` transposes between two reshapes.
static Value matchTransposedStack(ShapeContext &shapes, Value result) {
  Value flat = matchRestacking(shapes, result);
  auto transpose = flat ? flat.getDefiningOp<TransposeOp>() : nullptr;
  if (!transpose ||
      transpose.getPermutation() != ArrayRef(getSwap(getRank(flat))))
    return {};
  Value stack = matchRestacking(shapes, transpose.getInput());
  return stack ? stack : transpose.getInput();
}

Value ViewBuilder::bind(Value tensor, ArrayRef<Size> shape) {
  shapes.bind(tensor, shape);
  return tensor;
}

Shape ViewBuilder::getStack(Value tensor) {
  Shape shape = shapes.getShape(tensor);
  shape.pop_back_n(2);
  return shape;
}

Value ViewBuilder::restack(Value tensor, Value from, ArrayRef<Size> to) {
  Shape own(2, shapes.getConstant(1));
  llvm::append_range(own, shapes.getShape(tensor));
  auto withMatrices = [&](ArrayRef<Size> stack) {
    Shape shape(stack);
    shape.append(own.end() - 2, own.end());
    return shape;
  };
  return reshape(broadcast(tensor, withMatrices(getStack(from))),
                 withMatrices(to));
}

MatrixView::MatrixView(ShapeContext &shapes, Value tensor, bool keepsFactor)
    : shapes(shapes), source(tensor), shape(shapes.getShape(tensor)),
      permutation(llvm::to_vector(llvm::seq(getRank(tensor)))) {
  constexpr int kMaxSteps = 6;
  for (int step = 0; step < kMaxSteps && peel(keepsFactor);)
    ++step;
}

bool MatrixView::peel(bool keepsFactor) {
  if (std::optional<Scaling> scaling = Scaling::match(source);
      scaling && !keepsFactor && factor == 1) {
    source = scaling->tensor;
    factor = scaling->factor;
    return true;
  }
  if (!isSameShape(shape, shapes.getShape(source)))
    return false;
  if (auto transpose = source.getDefiningOp<TransposeOp>()) {
    source = transpose.getInput();
    shape = shapes.getShape(source);
    permutation = applyPermutation(transpose.getPermutation(), permutation);
    return true;
  }
  Value stack = matchTransposedStack(shapes, source);
  if (!stack)
    return false;
  permutation = applyPermutation(getSwap(getRank(source)), permutation);
  source = stack;
  std::swap(shape.back(), shape.end()[-2]);
  return true;
}

Value MatrixView::findCopies() const {
  Value copies = matchReshape(source) ? matchReshape(source) : source;
  Operation *op = copies.getDefiningOp();
  auto rank = static_cast<int64_t>(shape.size());
  if (rank < 3 ||
      !isa_and_present<BroadcastOp, DynamicBroadcastOp, TileOp, DynamicTileOp>(
          op) ||
      getRank(copies) != rank + 1 || getRank(op->getOperand(0)) != rank + 1)
    return {};
  int64_t axis = permutation.end()[-3];
  Shape single = shapes.getShape(op->getOperand(0));
  Shape merged = shapes.getShape(copies);
  Size count = std::exchange(merged[axis + 1], shapes.getConstant(1));
  // A broadcast may also act on other axes, where it can stay as it is.
  if (!single[axis + 1].is(1) ||
      (isa<TileOp, DynamicTileOp>(op) && !isSameShape(single, merged)))
    return {};
  merged[axis] = merged[axis] * count;
  merged.erase(merged.begin() + axis + 1);
  return isSameShape(shape, merged) ? copies : Value();
}

std::optional<Size> MatrixView::countGroups() const {
  if (Value copies = findCopies())
    return shapes.getDim(copies, permutation.end()[-3]);
  return std::nullopt;
}

Value MatrixView::build(ViewBuilder &builder, bool dropsRepeats) const {
  Type type = getElementTypeOrSelf(source);
  auto rank = static_cast<int64_t>(shape.size());
  Shape sizes = shape;
  Value tensor;
  if (dropsRepeats) {
    int64_t axis = permutation.end()[-3] + 1;
    Value copies = findCopies();
    sizes[axis - 1] = shapes.getDim(copies, axis - 1);
    Value single = copies.getDefiningOp()->getOperand(0);
    Shape own = shapes.getShape(single);
    own.erase(own.begin() + axis);
    auto unsqueeze = single.getDefiningOp<UnsqueezeOp>();
    tensor = unsqueeze && unsqueeze.getAxes() == ArrayRef(axis)
                 ? unsqueeze.getInput()
                 : builder.bind(builder.make<SqueezeOp>(rank, type, single,
                                                        ArrayRef(axis)),
                                own);
    tensor = builder.broadcast(tensor, sizes);
  } else {
    tensor = builder.reshape(source, sizes);
  }
  if (isIdentityPermutation(permutation))
    return tensor;
  return builder.bind(
      builder.make<TransposeOp>(rank, type, tensor, ArrayRef(permutation)),
      applyPermutation(ArrayRef(sizes), permutation));
}
