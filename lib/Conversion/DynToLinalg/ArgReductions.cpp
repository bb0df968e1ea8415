//===- ArgReductions.cpp --------------------------------------------------===//
//
// Lowers the ops that find where an extreme lies. One reduction finds its value
// and a second its position, since plain reductions vectorise and fuse.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;

/// A NaN among the elements is also their extreme.
static Value isExtreme(ElementBuilder &builder, Value element, Value extreme) {
  if (!isa<FloatType>(element.getType()))
    return builder.make<arith::CmpIOp>(arith::CmpIPredicate::eq, element,
                                       extreme);
  Value isEqual =
      builder.make<arith::CmpFOp>(arith::CmpFPredicate::OEQ, element, extreme);
  return builder.make<arith::OrIOp>(
      isEqual,
      builder.make<arith::CmpFOp>(arith::CmpFPredicate::UNO, element, element));
}

Value dyn::lowerOp(Lowering &lowering, ArgReduceOp op, ArrayRef<Size> shape) {
  auto axis = static_cast<int64_t>(op.getAxis());
  Size size = lowering.getShapes().getDim(op.getInput(), axis);
  auto read = [&](ElementBuilder &builder, ValueRange indices) {
    SmallVector<Value> source = indices.drop_back();
    source.insert(source.begin() + axis, indices.back());
    return readForCompute(builder, op.getInput(), source);
  };
  Value extremes = lowering.buildReduction(
      shape, size, getComputeType(getElementTypeOrSelf(op.getInput())),
      op.getKind(), read);

  Type narrow = lowering.getI32Type();
  Reduction tie = op.getLast() ? Reduction::Max : Reduction::Min;
  Value positions = lowering.buildReduction(
      shape, size, narrow, tie,
      [&](ElementBuilder &builder, ValueRange indices) {
        Value extreme = builder.read(extremes, indices.drop_back());
        Value matches = isExtreme(builder, read(builder, indices), extreme);
        Value position =
            builder.make<arith::IndexCastOp>(narrow, indices.back());
        return builder.make<arith::SelectOp>(
            matches, position, buildIdentity(builder, tie, narrow));
      });
  return finishReduction(lowering, positions, op.getType().getElementType());
}

/// Builds `inside` for a tap that lies in the input, given its indices there,
/// and `outside` for one in the padding.
static Value visitTap(ElementBuilder &builder, ArrayRef<WindowAxis> axes,
                      ValueRange indices,
                      function_ref<Value(ValueRange)> inside, Value outside) {
  SmallVector<Value> source = indices.take_front(2);
  Value isInside = builder.getScalar(builder.getI1Type(), 1);
  for (auto [axis, window, tap] :
       llvm::zip_equal(axes, indices.slice(2, axes.size()),
                       indices.take_back(axes.size()))) {
    Value start =
        builder.scaleIndex(window, builder.getShapes().getConstant(axis.stride),
                           axis.padBefore * -1);
    source.push_back(builder.make<arith::AddIOp>(
        start,
        builder.make<arith::MulIOp>(tap, builder.getIndex(axis.dilation))));
    isInside = builder.make<arith::AndIOp>(
        builder.make<arith::CmpIOp>(arith::CmpIPredicate::ult, source.back(),
                                    builder.emit(axis.inputSize)),
        isInside);
  }
  return builder.branch(
      isInside, [&] { return inside(source); }, [&] { return outside; });
}

/// Renumbers row-major positions in `shape` with the spatial axes reversed.
static Value toColumnMajor(ElementBuilder &builder, Value position,
                           ArrayRef<Size> shape) {
  Value rest = position;
  Value inPlane = builder.getIndex(0);
  for (Size size : llvm::reverse(shape.drop_front(2))) {
    Value divisor = builder.emit(max(size, 1));
    inPlane = builder.make<arith::AddIOp>(
        builder.make<arith::MulIOp>(inPlane, divisor),
        builder.make<arith::RemUIOp>(rest, divisor));
    rest = builder.make<arith::DivUIOp>(rest, divisor);
  }
  Value plane =
      builder.emit(builder.getShapes().getProduct(shape.drop_front(2)));
  Value renumbered = builder.make<arith::AddIOp>(
      builder.make<arith::MulIOp>(rest, plane), inPlane);
  Value isFound = builder.make<arith::CmpIOp>(arith::CmpIPredicate::sge,
                                              position, builder.getIndex(0));
  return builder.make<arith::SelectOp>(isFound, renumbered, position);
}

Value dyn::lowerOp(Lowering &lowering, PoolArgMaxOp op, ArrayRef<Size> shape) {
  Value input = op.getInput();
  Shape inputShape = lowering.getShapes().getShape(input);
  SmallVector<WindowAxis> axes = op.getWindowAxes(lowering.getShapes());
  auto window = llvm::map_to_vector(axes, std::mem_fn(&WindowAxis::taps));
  Type type = getComputeType(getElementTypeOrSelf(input));
  Value maxima = lowering.buildReduction(
      shape, window, type, Reduction::Max,
      [&](ElementBuilder &builder, ValueRange indices) {
        return visitTap(
            builder, axes, indices,
            [&](ValueRange source) {
              return readForCompute(builder, input, source);
            },
            buildIdentity(builder, Reduction::Max, type));
      });

  // The identity of an unsigned minimum is the -1 that stands for no element.
  Type wide = lowering.getI64Type();
  Type unsignedWide = lowering.getIntegerType(64, /*isSigned=*/false);
  Value positions = lowering.buildReduction(
      shape, window, unsignedWide, Reduction::Min,
      [&](ElementBuilder &builder, ValueRange indices) {
        Value none = builder.getScalar(wide, -1);
        Value maximum = builder.read(maxima, indices.take_front(shape.size()));
        auto locate = [&](ValueRange source) {
          Value matches = isExtreme(
              builder, readForCompute(builder, input, source), maximum);
          Value position = builder.make<arith::IndexCastOp>(
              wide, linearize(builder, source, inputShape));
          return builder.make<arith::SelectOp>(matches, position, none);
        };
        return visitTap(builder, axes, indices, locate, none);
      });
  return lowering.buildParallel(
      shape, wide, [&](ElementBuilder &builder, ValueRange indices) {
        Value position = builder.read(positions, indices);
        if (!op.getColumnMajor())
          return position;
        position =
            builder.make<arith::IndexCastOp>(builder.getIndexType(), position);
        return builder.make<arith::IndexCastOp>(
            wide, toColumnMajor(builder, position, inputShape));
      });
}
