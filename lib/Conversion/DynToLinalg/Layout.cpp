//===- Layout.cpp ---------------------------------------------------------===//
//
// Lowers the ops that move elements, and that one formula does not define.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "Resize.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

static SmallVector<Value> lowerSplit(Lowering &lowering, Value input,
                                     size_t axis, ArrayRef<Shape> shapes) {
  SmallVector<Value> parts;
  Size start = lowering.getShapes().getConstant(0);
  for (const Shape &shape : shapes) {
    parts.push_back(lowering.buildParallel(
        shape, getElementTypeOrSelf(input),
        [&](ElementBuilder &builder, ValueRange indices) {
          SmallVector<Value> source = indices;
          source[axis] =
              builder.make<arith::AddIOp>(indices[axis], builder.emit(start));
          return builder.read(input, source);
        }));
    start = start + shape[axis];
  }
  return parts;
}

SmallVector<Value> dyn::lowerLayoutOp(Lowering &lowering, Operation *op,
                                      ArrayRef<Shape> shapes) {
  using Values = SmallVector<Value>;
  return TypeSwitch<Operation *, Values>(op)
      .Case<ReshapeOp, DynamicReshapeOp>([&](auto reshape) {
        return Values{lowering.buildView(reshape.getInput(),
                                         lowering.getShapes().getConstant(0),
                                         shapes.front())};
      })
      .Case<SplitOp, DynamicSplitOp>([&](auto split) {
        return lowerSplit(lowering, split.getInput(), split.getAxis(), shapes);
      })
      .Case<ResizeOp, DynamicResizeOp>([&](auto resize) {
        return Values{lowerResize(lowering, Resize(resize), shapes.front())};
      })
      .Default([](Operation *) { return Values(); });
}
