//===- TosaShapes.cpp -----------------------------------------------------===//
//
// Shape functions for the ops of the TOSA dialect.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/UpstreamShapes.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;
using MaybeShape = std::optional<Shape>;

namespace {
/// Each overload of `infer` returns the shape of an op's result. Images are
/// `batch x spatial... x channels`.
class TosaRules {
public:
  TosaRules(Operation *op, ShapeInference &shapes)
      : shapes(shapes), input(shapes.getShape(op->getOperand(0))) {}

  Shape keep() const { return input; }

  Shape broadcast(ValueRange others) {
    for (Value other : others)
      input = shapes.requireBroadcast(input, shapes.getShape(other));
    return input;
  }

  Shape reduce(unsigned axis) {
    // A scalar may be reduced along axis 0.
    if (!input.empty())
      input[axis] = shapes.getConstant(1);
    return input;
  }

  template <typename PoolOpT>
  Shape pool(PoolOpT op) {
    return slide(getConstants(op.getKernel()), op.getPad(), op.getStride(),
                 {1, 1});
  }

  template <typename ConvOpT>
  Shape convolve(ConvOpT op) {
    Shape filter = shapes.getShape(op.getWeight());
    input.back() = filter.front();
    return slide(ArrayRef(filter).drop_front().drop_back(), op.getPad(),
                 op.getStride(), op.getDilation());
  }

  Shape infer(tosa::DepthwiseConv2DOp op) {
    Shape filter = shapes.getShape(op.getWeight());
    input.back() = filter[2] * filter[3];
    return slide(ArrayRef(filter).take_front(2), op.getPad(), op.getStride(),
                 op.getDilation());
  }

  Shape infer(tosa::TransposeConv2DOp op) {
    Shape filter = shapes.getShape(op.getWeight());
    ArrayRef<int64_t> pads = op.getOutPad();
    for (size_t axis : {0, 1})
      input[axis + 1] = (input[axis + 1] - 1) * op.getStride()[axis] +
                        filter[axis + 1] + pads[2 * axis] + pads[2 * axis + 1];
    input.back() = filter.front();
    return input;
  }

  Shape infer(tosa::ArgMaxOp op) {
    input.erase(input.begin() + op.getAxis());
    return input;
  }

  Shape infer(tosa::MatMulOp op) {
    input.back() = shapes.getShape(op.getB()).back();
    return input;
  }

  Shape infer(tosa::GatherOp op) {
    input[1] = shapes.getShape(op.getIndices())[1];
    return input;
  }

  Shape infer(tosa::TransposeOp op) {
    return llvm::map_to_vector<4>(op.getPerms(),
                                  [&](int32_t axis) { return input[axis]; });
  }

  Shape infer(tosa::ConcatOp op) {
    for (Value other : op.getInput1().drop_front())
      input[op.getAxis()] =
          input[op.getAxis()] + shapes.getShape(other)[op.getAxis()];
    return input;
  }

  MaybeShape infer(tosa::PadOp op) {
    MaybeShape pads = getConstants(op.getPadding());
    if (!pads || pads->size() != 2 * input.size())
      return std::nullopt;
    for (auto [axis, size] : llvm::enumerate(input))
      size = size + (*pads)[2 * axis] + (*pads)[2 * axis + 1];
    return input;
  }

  MaybeShape infer(tosa::TileOp op) {
    MaybeShape counts = getConstants(op.getMultiples());
    if (!counts || llvm::any_of(*counts, isOpen))
      return std::nullopt;
    for (auto [size, count] : llvm::zip(input, *counts))
      size = size * count;
    return input;
  }

  MaybeShape infer(tosa::SliceOp op) {
    MaybeShape starts = getConstants(op.getStart());
    MaybeShape sizes = getConstants(op.getSize());
    if (!starts || !sizes)
      return std::nullopt;
    for (auto [size, start, whole] : llvm::zip(*sizes, *starts, input))
      if (isOpen(size))
        size = whole - start;
    return sizes;
  }

  MaybeShape infer(tosa::ReshapeOp op) {
    MaybeShape sizes = getConstants(op.getShape());
    if (!sizes || llvm::count_if(*sizes, isOpen) > 1)
      return std::nullopt;
    if (Size *open = llvm::find_if(*sizes, isOpen); open != sizes->end()) {
      ShapeContext &context = shapes.getContext();
      *open = context.getConstant(1);
      *open = floorDiv(context.getProduct(input), context.getProduct(*sizes));
    }
    return sizes;
  }

  MaybeShape infer(tosa::ResizeOp op) {
    MaybeShape scale = getConstants(op.getScale());
    MaybeShape offset = getConstants(op.getOffset());
    MaybeShape border = getConstants(op.getBorder());
    if (!scale || !offset || !border)
      return std::nullopt;
    for (size_t axis : {0, 1})
      input[axis + 1] = floorDiv((input[axis + 1] - 1) * (*scale)[2 * axis] -
                                     (*offset)[axis] + (*border)[axis],
                                 (*scale)[2 * axis + 1]) +
                        1;
    return input;
  }

private:
  /// Returns true for the size that stands for whatever is left.
  static bool isOpen(Size size) { return size.is(-1); }

  Shape getConstants(ArrayRef<int64_t> values) {
    return llvm::map_to_vector<4>(
        values, [&](int64_t value) { return shapes.getConstant(value); });
  }

  MaybeShape getConstants(Value list) {
    DenseIntElementsAttr values;
    if (!matchPattern(list, m_Constant(&values)))
      return std::nullopt;
    return getConstants(llvm::to_vector(values.getValues<int64_t>()));
  }

  Shape slide(ArrayRef<Size> window, ArrayRef<int64_t> pads,
              ArrayRef<int64_t> strides, ArrayRef<int64_t> dilations) {
    for (auto [axis, taps] : llvm::enumerate(window)) {
      Size padded = input[axis + 1] + pads[2 * axis] + pads[2 * axis + 1];
      input[axis + 1] =
          floorDiv(padded - (taps - 1) * dilations[axis] - 1, strides[axis]) +
          1;
    }
    return input;
  }

  ShapeInference &shapes;
  /// The shape of the first operand, which each rule edits.
  Shape input;
};
} // namespace

MaybeShape dyn::detail::inferTosaShape(Operation *op, ShapeInference &shapes) {
  if (!isa_and_present<tosa::TosaDialect>(op->getDialect()) ||
      op->getNumResults() != 1 || op->getNumOperands() == 0 ||
      !isa<RankedTensorType>(op->getOperand(0).getType()))
    return std::nullopt;
  TosaRules rules(op, shapes);
  return TypeSwitch<Operation *, MaybeShape>(op)
      .Case<tosa::CastOp, tosa::IdentityOp, tosa::NegateOp, tosa::RescaleOp,
            tosa::ReverseOp, tosa::ScatterOp, tosa::TableOp>(
          [&](auto) { return rules.keep(); })
      .Case([&](tosa::MulOp mul) { return rules.broadcast(mul.getInput2()); })
      .Case<tosa::ReduceAllOp, tosa::ReduceAnyOp, tosa::ReduceMaxOp,
            tosa::ReduceMinOp, tosa::ReduceProductOp, tosa::ReduceSumOp>(
          [&](auto reduction) { return rules.reduce(reduction.getAxis()); })
      .Case<tosa::AvgPool2dOp, tosa::MaxPool2dOp>(
          [&](auto pool) { return rules.pool(pool); })
      .Case<tosa::Conv2DOp, tosa::Conv3DOp>(
          [&](auto conv) { return rules.convolve(conv); })
      .Case<tosa::ArgMaxOp, tosa::ConcatOp, tosa::DepthwiseConv2DOp,
            tosa::GatherOp, tosa::MatMulOp, tosa::PadOp, tosa::ReshapeOp,
            tosa::ResizeOp, tosa::SliceOp, tosa::TileOp,
            tosa::TransposeConv2DOp, tosa::TransposeOp>(
          [&](auto typed) { return rules.infer(typed); })
      .Default([&](Operation *) -> MaybeShape {
        if (!op->hasTrait<mlir::OpTrait::tosa::TosaElementwiseOperator>())
          return std::nullopt;
        return rules.broadcast(op->getOperands().drop_front());
      });
}
