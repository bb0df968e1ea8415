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

bool dyn::isSameShape(ArrayRef<Size> lhs, ArrayRef<Size> rhs) { return llvm::equal(lhs, rhs, isSameSize); }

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
  return stack && isSameShape(ArrayRef(shapes.getShape(stack)).drop_back(2),
                              ArrayRef(shapes.getShape(result)).drop_back(2))
             ? stack
             : Value();
}

MatrixView::MatrixView(ShapeContext &shapes, Value tensor, bool keepsFactor)
    : shapes(shapes), source(tensor),
      permutation(llvm::to_vector(llvm::seq(getRank(tensor)))) {
  constexpr int kMaxSteps = 6;
  for (int step = 0; step < kMaxSteps && peel(keepsFactor);)
    ++step;
}

bool MatrixView::peel(bool keepsFactor) {
  auto transposeFirst = [&](Value input, ArrayRef<int64_t> inner) {
    source = input;
    permutation = applyPermutation(inner, permutation);
    return true;
  };
  if (auto transpose = source.getDefiningOp<TransposeOp>())
    return transposeFirst(transpose.getInput(), transpose.getPermutation());
  if (Value stack = matchTransposedStack(shapes, source))
    return transposeFirst(stack, getSwap(getRank(stack)));
  std::optional<Scaling> scaling = Scaling::match(source);
  if (!scaling || keepsFactor || factor != 1)
    return false;
  source = scaling->tensor;
  factor = scaling->factor;
  return true;
}

Value MatrixView::findRepeated() const {
  Value copies = permutation.size() >= 3 ? matchReshape(source) : Value();
  Operation *op = copies ? copies.getDefiningOp() : nullptr;
  if (!isa_and_present<BroadcastOp, DynamicBroadcastOp, TileOp, DynamicTileOp>(
          op) ||
      getRank(copies) != getRank(source) + 1)
    return {};
  Value repeated = op->getOperand(0);
  int64_t axis = permutation.end()[-3];
  Shape expanded = shapes.getShape(copies);
  Shape single = expanded;
  single[axis + 1] = shapes.getConstant(1);
  Shape merged = expanded;
  merged[axis] = expanded[axis] * expanded[axis + 1];
  merged.erase(merged.begin() + axis + 1);
  return isSameShape(shapes.getShape(repeated), single) &&
                 isSameShape(shapes.getShape(source), merged)
             ? repeated
             : Value();
}

std::optional<Size> MatrixView::countGroups() const {
  if (Value repeated = findRepeated())
    return shapes.getDim(repeated, permutation.end()[-3]);
  return std::nullopt;
}

Value MatrixView::build(InferringBuilder &builder, bool dropsRepeats) const {
  Value tensor = source;
  Shape shape = shapes.getShape(source);
  Type type = getElementTypeOrSelf(tensor);
  int64_t rank = getRank(tensor);
  if (dropsRepeats) {
    int64_t axis = permutation.end()[-3] + 1;
    tensor = findRepeated();
    shape[axis - 1] = shapes.getDim(tensor, axis - 1);
    auto unsqueeze = tensor.getDefiningOp<UnsqueezeOp>();
    tensor = unsqueeze && unsqueeze.getAxes() == ArrayRef(axis)
                 ? unsqueeze.getInput()
                 : builder.make<SqueezeOp>(rank, type, tensor, ArrayRef(axis));
  }
  if (!isIdentityPermutation(permutation))
    tensor =
        builder.make<TransposeOp>(rank, type, tensor, ArrayRef(permutation));
  shapes.bind(tensor, applyPermutation(ArrayRef(shape), permutation));
  return tensor;
}
