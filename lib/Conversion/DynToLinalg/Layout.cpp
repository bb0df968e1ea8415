//===- Layout.cpp ---------------------------------------------------------===//
//
// Lowers the ops that move elements, where one formula will not do.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/ABI.h"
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

/// One kernel for very many inputs would be slow to compile, so the runtime
/// joins those. Returns nothing for fewer.
static SmallVector<Value> lowerWideConcat(Lowering &lowering, ConcatOp op,
                                          ArrayRef<Size> shape) {
  constexpr size_t kMaxInputsOfKernel = 64;
  if (op.getInputs().size() <= kMaxInputsOfKernel)
    return {};
  auto call = [&](Type type, StringRef callee, ValueRange arguments,
                  uint32_t consumed = 0) {
    return dynrt::CallOp::create(lowering, type, callee, arguments, consumed)
        .getResult(0);
  };
  RankedTensorType type = getTensorType(shape, op.getType().getElementType());
  auto arrayType = ArrayType::get(
      type.clone(SmallVector<int64_t>(shape.size(), ShapedType::kDynamic)));
  Value array = call(arrayType, "array_create", {});
  for (Value input : op.getInputs())
    array = call(arrayType, "array_append", {array, input}, /*consumed=*/1);
  return {call(type, "array_concat",
               {array, lowering.emit(static_cast<int64_t>(op.getAxis()))})};
}

/// Where whole rows repeat, the formula would gather. Giving each repetition an
/// axis of its own makes the reads consecutive. Returns nothing elsewhere, and
/// where those axes would be too many.
static SmallVector<Value> lowerTileOfRows(Lowering &lowering, Value input,
                                          ArrayRef<OpFoldResult> repeats,
                                          ArrayRef<Size> shape) {
  ShapeContext &shapes = lowering.getShapes();
  Shape sizes = shapes.getShape(input);
  if (sizes.empty() || 2 * sizes.size() > dyntensor::kMaxRank ||
      sizes.back().is(1) || shapes.getValue(repeats.back()).is(1))
    return {};
  Shape interleaved;
  for (auto [count, size] : llvm::zip_equal(repeats, sizes))
    interleaved.append({shapes.getValue(count), size});
  Value copies =
      lowering.buildParallel(interleaved, getElementTypeOrSelf(input),
                             [&](ElementBuilder &builder, ValueRange indices) {
                               SmallVector<Value> source;
                               for (size_t axis : llvm::seq(sizes.size()))
                                 source.push_back(indices[2 * axis + 1]);
                               return builder.read(input, source);
                             });
  return {lowering.buildView(copies, shapes.getConstant(0), shape)};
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
      .Case([&](ConcatOp concat) {
        return lowerWideConcat(lowering, concat, shapes.front());
      })
      .Case<TileOp, DynamicTileOp>([&](auto tile) {
        return lowerTileOfRows(lowering, tile.getInput(),
                               tile.getMixedRepeats(), shapes.front());
      })
      .Case<ResizeOp, DynamicResizeOp>([&](auto resize) {
        return Values{lowerResize(lowering, Resize(resize), shapes.front())};
      })
      .Default([](Operation *) { return Values(); });
}
