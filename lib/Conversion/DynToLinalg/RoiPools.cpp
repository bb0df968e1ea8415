//===- RoiPools.cpp -------------------------------------------------------===//
//
// Lowers the ops that pool regions of images. All channels of a bin read the
// same places, so these kernels vectorise along the channels.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpFPredicate;

/// Coordinates and counts are clamped to this before they become integers.
static constexpr double kMaxCoordinate = 0x1p30;

namespace {
/// Builds the value of one bin. Axis 0 is the height, and axis 1 the width.
class BinBuilder {
public:
  template <typename OpT>
  BinBuilder(ElementBuilder &builder, OpT op, ValueRange indices)
      : builder(builder), input(op.getInput()), boxes(op.getBoxes()),
        bins(op.getBins()), scale(op.getScale().convertToDouble()),
        indices(indices), type(getComputeType(getElementTypeOrSelf(input))),
        image(builder.make<arith::IndexCastOp>(
            builder.getIndexType(), builder.read(op.getImages(), indices[0]))) {
  }

  Value build(RoiAlignOp op) {
    Sampling rows = planSamples(op, 0);
    Sampling columns = planSamples(op, 1);
    Value zero = constant(0);
    Value total = loop(
        rows.steps, buildIdentity(builder, op.getKind(), type),
        [&](Value row, Value outer) {
          Sample y = locateSample(rows, row);
          return loop(columns.steps, outer, [&](Value column, Value inner) {
            Sample x = locateSample(columns, column);
            Value point = interpolate(op.getKind(), y, x);
            Value isInside =
                builder.make<arith::AndIOp>(y.isInside, x.isInside);
            return combine(op.getKind(), inner, choose(isInside, point, zero));
          });
        });
    Value count = multiply(rows.count, columns.count);
    if (op.getKind() == Reduction::Mean)
      total = divide(total, count);
    return choose(compare(CmpFPredicate::OGT, count, zero), total, zero);
  }

  Value build(RoiPoolOp) {
    Steps rows = getCoveredPixels(0);
    Steps columns = getCoveredPixels(1);
    Value largest =
        loop(rows, buildIdentity(builder, Reduction::Max, type),
             [&](Value y, Value outer) {
               return loop(columns, outer, [&](Value x, Value inner) {
                 return combine(Reduction::Max, inner, readPixel(y, x));
               });
             });
    for (Steps steps : {rows, columns})
      largest = choose(builder.make<arith::CmpIOp>(arith::CmpIPredicate::slt,
                                                   steps.begin, steps.end),
                       largest, constant(0));
    return largest;
  }

private:
  struct Steps {
    Value begin;
    Value end;
  };

  /// The bin has `count` points along `axis`, of which only `steps` can matter.
  struct Sampling {
    int64_t axis;
    Value start;
    Value length;
    Value count;
    Steps steps;
  };

  /// The two pixels around a point along one axis.
  struct Sample {
    Value isInside;
    std::array<Value, 2> pixels;
    std::array<Value, 2> weights;
  };

  Value constant(double value) { return builder.getScalar(type, value); }
  Value add(Value lhs, Value rhs) {
    return builder.make<arith::AddFOp>(lhs, rhs);
  }
  Value subtract(Value lhs, Value rhs) {
    return builder.make<arith::SubFOp>(lhs, rhs);
  }
  Value multiply(Value lhs, Value rhs) {
    return builder.make<arith::MulFOp>(lhs, rhs);
  }
  Value divide(Value lhs, Value rhs) {
    return builder.make<arith::DivFOp>(lhs, rhs);
  }
  Value compare(CmpFPredicate predicate, Value lhs, Value rhs) {
    return builder.make<arith::CmpFOp>(predicate, lhs, rhs);
  }
  Value choose(Value condition, Value onTrue, Value onFalse) {
    return builder.make<arith::SelectOp>(condition, onTrue, onFalse);
  }
  /// NaN gives `low`.
  Value atLeast(Value x, Value low) {
    return choose(compare(CmpFPredicate::OGT, x, low), x, low);
  }
  /// Clamps to `[0, high]`, within the range that converts to an integer.
  Value clamp(Value x, Value high) {
    for (Value limit : {high, constant(kMaxCoordinate)})
      x = choose(compare(CmpFPredicate::OGT, x, limit), limit, x);
    return atLeast(x, constant(0));
  }
  Value toFloat(Value index) {
    return builder.make<arith::SIToFPOp>(
        type, builder.make<arith::IndexCastOp>(builder.getI32Type(), index));
  }
  Value toIndex(Value clamped) {
    return builder.make<arith::IndexCastOp>(
        builder.getIndexType(),
        builder.make<arith::FPToSIOp>(builder.getI32Type(), clamped));
  }
  Value combine(Reduction kind, Value lhs, Value rhs) {
    return kind == Reduction::Max
               ? builder.make<arith::MaximumFOp>(lhs, rhs)
               : builder.make<arith::AddFOp>(lhs, rhs,
                                             arith::FastMathFlags::contract);
  }

  Value loop(Steps steps, Value init, function_ref<Value(Value, Value)> body) {
    auto op = scf::ForOp::create(builder, steps.begin, steps.end,
                                 builder.getIndex(1), init);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(op.getBody());
    scf::YieldOp::create(builder,
                         body(op.getInductionVar(), op.getRegionIterArg(0)));
    return op.getResult(0);
  }

  Size getImageSize(int64_t axis) {
    return builder.getShapes().getDim(input, 2 + axis);
  }
  Value getBinCount(int64_t axis) {
    return constant(static_cast<double>(bins[axis]));
  }
  Value readPixel(Value y, Value x) {
    return readForCompute(builder, input, {image, indices[1], y, x});
  }
  /// Returns a coordinate of the box's corner 0 or 1, in pixels.
  Value readCorner(int64_t corner, int64_t axis) {
    Value given = readForCompute(
        builder, boxes, {indices[0], builder.getIndex(2 * corner + 1 - axis)});
    return multiply(given, constant(scale));
  }

  Sampling planSamples(RoiAlignOp op, int64_t axis) {
    Value shift = constant(op.getHalfPixel() ? 0.5 : 0);
    Value origin = subtract(readCorner(0, axis), shift);
    Value extent = subtract(subtract(readCorner(1, axis), shift), origin);
    if (!op.getHalfPixel())
      extent = atLeast(extent, constant(1));
    Value length = divide(extent, getBinCount(axis));
    Value start = add(origin, multiply(toFloat(indices[2 + axis]), length));
    if (auto samples = static_cast<int64_t>(op.getSamples()))
      return {axis,
              start,
              length,
              constant(static_cast<double>(samples)),
              {builder.getIndex(0), builder.getIndex(samples)}};

    // A huge box must not take long. Points are over half a pixel apart, so a
    // bounded run of them covers the image and a margin, which stands for the
    // rest.
    constexpr int64_t kMargin = 4;
    Value count =
        clamp(builder.make<math::CeilOp>(length), constant(kMaxCoordinate));
    Value before =
        divide(multiply(subtract(constant(-kMargin), start), count), length);
    Value begin = toIndex(clamp(before, subtract(count, constant(1))));
    Value end = builder.make<arith::AddIOp>(
        begin, builder.emit((getImageSize(axis) + 2 * kMargin) * 2));
    return {axis,
            start,
            length,
            count,
            {begin, builder.make<arith::MinSIOp>(end, toIndex(count))}};
  }

  Sample locateSample(const Sampling &sampling, Value step) {
    Value middle = add(toFloat(step), constant(0.5));
    Value point = add(sampling.start, divide(multiply(middle, sampling.length),
                                             sampling.count));
    Size size = getImageSize(sampling.axis);
    Value isAfterStart = compare(CmpFPredicate::OGE, point, constant(-1));
    Value isInside = builder.make<arith::AndIOp>(
        isAfterStart,
        compare(CmpFPredicate::OLE, point, toFloat(builder.emit(size))));

    Value last = builder.emit(size - 1);
    point = clamp(point, toFloat(last));
    Value low = builder.make<arith::MinSIOp>(toIndex(point), last);
    Value high = builder.make<arith::MinSIOp>(
        builder.make<arith::AddIOp>(low, builder.getIndex(1)), last);
    Value fraction = subtract(point, toFloat(low));
    return {isInside, {low, high}, {subtract(constant(1), fraction), fraction}};
  }

  Value interpolate(Reduction kind, const Sample &y, const Sample &x) {
    Value point;
    for (auto [row, rowWeight] : llvm::zip_equal(y.pixels, y.weights)) {
      for (auto [column, weight] : llvm::zip_equal(x.pixels, x.weights)) {
        Value pixel = readPixel(row, column);
        Value term =
            buildProductTerm(builder, multiply(rowWeight, weight), pixel);
        point = point ? combine(kind, point, term) : term;
      }
    }
    return point;
  }

  Steps getCoveredPixels(int64_t axis) {
    Value one = constant(1);
    Value first = builder.make<math::RoundOp>(readCorner(0, axis));
    Value last = builder.make<math::RoundOp>(readCorner(1, axis));
    Value extent = atLeast(add(subtract(last, first), one), one);
    Value length = divide(extent, getBinCount(axis));
    Value bin = toFloat(indices[2 + axis]);
    Value begin = builder.make<math::FloorOp>(multiply(bin, length));
    Value end = builder.make<math::CeilOp>(multiply(add(bin, one), length));
    Value size = builder.emit(getImageSize(axis));
    auto toPixel = [&](Value offset) {
      return builder.make<arith::MinSIOp>(
          toIndex(clamp(add(first, offset), constant(kMaxCoordinate))), size);
    };
    return {toPixel(begin), toPixel(end)};
  }

  ElementBuilder &builder;
  Value input;
  Value boxes;
  ArrayRef<int64_t> bins;
  double scale;
  ValueRange indices;
  Type type;
  Value image;
};
} // namespace

template <typename OpT>
static Value lowerRegions(Lowering &lowering, OpT op, ArrayRef<Size> shape) {
  Type type = op.getType().getElementType();
  return lowering.buildParallel(
      shape, type, [&](ElementBuilder &builder, ValueRange indices) {
        return builder.convert(BinBuilder(builder, op, indices).build(op),
                               getComputeType(type), type);
      });
}

Value dyn::lowerOp(Lowering &lowering, RoiAlignOp op, ArrayRef<Size> shape) {
  return lowerRegions(lowering, op, shape);
}

Value dyn::lowerOp(Lowering &lowering, RoiPoolOp op, ArrayRef<Size> shape) {
  return lowerRegions(lowering, op, shape);
}
