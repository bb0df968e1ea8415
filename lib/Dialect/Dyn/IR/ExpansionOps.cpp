//===- ExpansionOps.cpp ---------------------------------------------------===//
//
// Shape functions and formulas of the ops that repeat or add elements.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "SizeLists.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;

//===----------------------------------------------------------------------===//
// BroadcastOp and DynamicBroadcastOp
//===----------------------------------------------------------------------===//

static LogicalResult inferBroadcast(ShapeInference &shapes, Value input,
                                    ArrayRef<OpFoldResult> sizes) {
  Shape target = getValues(shapes.getContext(), sizes);
  requireCounts(shapes, target, "sizes");
  return shapes.addResult(
      shapes.requireBroadcast(shapes.getShape(input), target));
}

static Value readBroadcast(ElementBuilder &builder, Value input,
                           ArrayRef<OpFoldResult> sizes, ValueRange indices) {
  ShapeInference shapes(builder.getShapes());
  (void)inferBroadcast(shapes, input, sizes);
  return builder.read(
      input, builder.broadcastIndices(shapes.getShape(input),
                                      shapes.getResults().front(), indices));
}

LogicalResult BroadcastOp::inferShapes(ShapeInference &shapes) {
  return inferBroadcast(shapes, getInput(), getMixedSizes());
}

Value BroadcastOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return readBroadcast(builder, getInput(), getMixedSizes(), indices);
}

LogicalResult DynamicBroadcastOp::inferShapes(ShapeInference &shapes) {
  return inferBroadcast(shapes, getInput(), getMixedSizes());
}

Value DynamicBroadcastOp::buildElement(ElementBuilder &builder,
                                       ValueRange indices) {
  return readBroadcast(builder, getInput(), getMixedSizes(), indices);
}

//===----------------------------------------------------------------------===//
// TileOp and DynamicTileOp
//===----------------------------------------------------------------------===//

static LogicalResult inferTile(ShapeInference &shapes, Value input,
                               ArrayRef<OpFoldResult> mixedRepeats) {
  Shape shape = shapes.getShape(input);
  Shape repeats = getValues(shapes.getContext(), mixedRepeats);
  if (repeats.size() != shape.size())
    return shapes.reject("has " + Twine(repeats.size()) +
                         " repeats for an input of rank " +
                         Twine(shape.size()));
  requireCounts(shapes, repeats, "repeats");
  for (auto [size, count] : llvm::zip_equal(shape, repeats))
    size = size * count;
  return shapes.addResult(shape);
}

static Value readTiled(ElementBuilder &builder, Value input,
                       ArrayRef<OpFoldResult> repeats, ValueRange indices) {
  ShapeContext &shapes = builder.getShapes();
  SmallVector<Value> source = indices;
  for (auto [index, size, count] :
       llvm::zip_equal(source, shapes.getShape(input), repeats))
    if (!shapes.getValue(count).is(1))
      index = builder.make<arith::RemUIOp>(index, builder.emit(max(size, 1)));
  return builder.read(input, source);
}

LogicalResult TileOp::inferShapes(ShapeInference &shapes) {
  return inferTile(shapes, getInput(), getMixedRepeats());
}

Value TileOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return readTiled(builder, getInput(), getMixedRepeats(), indices);
}

LogicalResult DynamicTileOp::inferShapes(ShapeInference &shapes) {
  return inferTile(shapes, getInput(), getMixedRepeats());
}

Value DynamicTileOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return readTiled(builder, getInput(), getMixedRepeats(), indices);
}

//===----------------------------------------------------------------------===//
// PadOp and DynamicPadOp
//===----------------------------------------------------------------------===//

namespace {
struct PaddedAxis {
  Size size;
  Size low;
  Size high;

  Size getPaddedSize() const { return size + low + high; }
  /// Returns how many elements negative pads leave.
  Size getKeptSize() const { return size + min(low, 0) + min(high, 0); }
  Condition addsElements() const { return gt(low, 0) || gt(high, 0); }
};
} // namespace

template <typename OpT>
static SmallVector<PaddedAxis> getPaddedAxes(ShapeContext &context, OpT op) {
  SmallVector<PaddedAxis> axes;
  for (auto [size, low, high] :
       llvm::zip_equal(context.getShape(op.getInput()), op.getMixedLow(),
                       op.getMixedHigh()))
    axes.push_back({size, context.getValue(low), context.getValue(high)});
  return axes;
}

template <typename OpT>
static LogicalResult inferPad(ShapeInference &shapes, OpT op) {
  size_t rank = op.getInput().getType().getRank();
  if (op.getLow().size() != rank || op.getHigh().size() != rank)
    return shapes.reject("needs a low and a high pad for each of its " +
                         Twine(rank) + " axes");
  bool isConstant = op.getMode() == PadMode::Constant;
  if (Value value = op.getValue()) {
    if (!isConstant)
      return shapes.reject("takes a value only in the mode 'constant'");
    if (getElementTypeOrSelf(value) != getElementTypeOrSelf(op.getInput()))
      return shapes.reject("needs a value of the input's element type");
  }

  Shape shape;
  for (const PaddedAxis &axis : getPaddedAxes(shapes.getContext(), op)) {
    auto cannotPad = [&](StringRef reason) {
      return SizeMessage("cannot pad axis " + Twine(shape.size()) +
                             ", of size {}, by {} and {}: " + reason,
                         {axis.size, axis.low, axis.high});
    };
    auto fits = [](Size pad) {
      return ge(pad, -kMaxSize) && le(pad, kMaxSize);
    };
    shapes.require(fits(axis.low) && fits(axis.high),
                   cannotPad("a pad is too large"));
    shapes.require(ge(axis.getPaddedSize(), 0),
                   cannotPad("the size would be negative"));
    if (!isConstant)
      shapes.require(!axis.addsElements() || ge(axis.getKeptSize(), 1),
                     cannotPad("there is no element to repeat"));
    shape.push_back(axis.getPaddedSize());
  }
  return shapes.addResult(shape);
}

/// Returns `position` modulo `period`, where it is within a period of the
/// range.
static Value wrapOnce(ElementBuilder &builder, Value position, Value period) {
  Value isBefore = builder.make<arith::CmpIOp>(arith::CmpIPredicate::slt,
                                               position, builder.getIndex(0));
  Value isAfter =
      builder.make<arith::CmpIOp>(arith::CmpIPredicate::sge, position, period);
  Value raised = builder.make<arith::SelectOp>(
      isBefore, builder.make<arith::AddIOp>(position, period), position);
  return builder.make<arith::SelectOp>(
      isAfter, builder.make<arith::SubIOp>(position, period), raised);
}

/// Returns the position in the input of the element that is repeated at
/// `index`.
static Value findRepeated(ElementBuilder &builder, PadMode mode,
                          const PaddedAxis &axis, Value index) {
  auto add = [&](Value value, Size amount) {
    return builder.make<arith::AddIOp>(value, builder.emit(amount));
  };
  Size added = max(axis.low, 0);
  Size kept = axis.getKeptSize();
  Value position = add(index, added * -1);
  if (mode == PadMode::Edge) {
    position = builder.make<arith::MaxSIOp>(position, builder.getIndex(0));
    position = builder.make<arith::MinSIOp>(position, builder.emit(kept - 1));
    return add(position, added - axis.low);
  }

  Size period = max(mode == PadMode::Wrap ? kept : kept * 2 - 2, 1);
  Value length = builder.emit(period);
  // Vector units do not divide integers, and pads are seldom that long.
  Value phase = builder.branch(
      builder.emit(le(axis.low, period) && le(axis.high, period)),
      [&] { return wrapOnce(builder, position, length); },
      [&] {
        return builder.make<arith::RemUIOp>(add(position, period * added),
                                            length);
      });
  if (mode == PadMode::Reflect)
    phase = builder.make<arith::MinSIOp>(
        phase, builder.make<arith::SubIOp>(length, phase));
  return add(phase, added - axis.low);
}

/// The interior of a row is a branch of its own, whose reads are consecutive.
template <typename OpT>
static Value readPadded(ElementBuilder &builder, OpT op, ValueRange indices) {
  SmallVector<PaddedAxis> axes = getPaddedAxes(builder.getShapes(), op);
  bool isConstant = op.getMode() == PadMode::Constant;
  SmallVector<Value> source = indices;
  Value isInside = builder.getScalar(builder.getI1Type(), 1);
  for (auto [position, axis, index] : llvm::enumerate(axes, source)) {
    bool isPadded = !axis.addsElements().isFalse();
    if (isPadded && !isConstant && position + 1 < axes.size()) {
      index = findRepeated(builder, op.getMode(), axis, index);
      continue;
    }
    index = builder.make<arith::SubIOp>(index, builder.emit(axis.low));
    if (isPadded)
      isInside = builder.make<arith::AndIOp>(
          builder.make<arith::CmpIOp>(arith::CmpIPredicate::ult, index,
                                      builder.emit(axis.size)),
          isInside);
  }
  auto readSource = [&] { return builder.read(op.getInput(), source); };

  if (isConstant) {
    Type type = getSignlessType(getElementTypeOrSelf(op.getInput()));
    Value value = op.getValue() ? builder.read(op.getValue(), {})
                                : builder.getScalar(type, 0);
    return builder.branch(isInside, readSource, [&] { return value; });
  }
  const PaddedAxis &row = axes.back();
  auto readRepeated = [&](Value index) {
    source.back() = findRepeated(builder, op.getMode(), row, index);
    return readSource();
  };
  return builder.branch(isInside, readSource, [&] {
    // Picking among a few scalars is quicker than a gather.
    constexpr int64_t kFewPads = 4;
    int64_t low = row.low.getConstant().value_or(-1);
    int64_t high = row.high.getConstant().value_or(-1);
    if (std::min(low, high) < 0 || std::max(low, high) > kFewPads)
      return readRepeated(indices.back());
    Value picked;
    for (int64_t pad : llvm::seq(low + high)) {
      Value index =
          pad < low ? builder.getIndex(pad) : builder.emit(row.size + pad);
      Value element = readRepeated(index);
      picked = picked
                   ? builder.make<arith::SelectOp>(
                         builder.make<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                                     indices.back(), index),
                         element, picked)
                   : element;
    }
    return picked ? picked : readSource();
  });
}

LogicalResult PadOp::inferShapes(ShapeInference &shapes) {
  return inferPad(shapes, *this);
}

Value PadOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return readPadded(builder, *this, indices);
}

LogicalResult DynamicPadOp::inferShapes(ShapeInference &shapes) {
  return inferPad(shapes, *this);
}

Value DynamicPadOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return readPadded(builder, *this, indices);
}
