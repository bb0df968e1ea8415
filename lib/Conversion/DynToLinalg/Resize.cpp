//===- Resize.cpp ---------------------------------------------------------===//
//
// Resamples one axis at a time. The arithmetic on coordinates goes into small
// tables of positions and weights, so the kernels that touch the data only read
// and add.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Resize.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpFPredicate;

/// The largest f32 that an i32 can hold.
static constexpr double kMaxPosition = 0x1p31 - 128;
/// A coordinate this close to halfway is a tie that the rounding of the scale
/// has moved: 1 / (2 / 7) is 3.4999998 in f32.
static constexpr double kTieTolerance = 1e-6;
/// Keeps the number of taps within the limit on sizes.
static constexpr double kMaxStretch = 0x1p28;

namespace {
/// A float scalar with operators, so that formulas read as they do on paper.
class Real {
public:
  Real(ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), value(value) {}
  /// Converts an index that fits in 32 bits.
  Real(ImplicitLocOpBuilder &builder, Type type, Value index)
      : Real(builder, builder.createOrFold<arith::SIToFPOp>(
                          type, builder.createOrFold<arith::IndexCastOp>(
                                    builder.getI32Type(), index))) {}

  operator Value() const { return value; }

  /// Returns a number as a Real of this type.
  Real like(double constant) const {
    return {*builder,
            arith::ConstantOp::create(
                *builder, builder->getFloatAttr(value.getType(), constant))};
  }
  Real like(Real other) const { return other; }

  template <typename OpT, typename... Args>
  Real apply(Args... others) const {
    return {*builder, builder->createOrFold<OpT>(value, like(others).value...)};
  }
  template <typename T>
  Real operator+(T rhs) const {
    return apply<arith::AddFOp>(rhs);
  }
  template <typename T>
  Real operator-(T rhs) const {
    return apply<arith::SubFOp>(rhs);
  }
  template <typename T>
  Real operator*(T rhs) const {
    return apply<arith::MulFOp>(rhs);
  }
  template <typename T>
  Real operator/(T rhs) const {
    return apply<arith::DivFOp>(rhs);
  }
  Real floor() const { return apply<math::FloorOp>(); }
  /// Takes NaN to `low`.
  Real clamp(double low, double high) const {
    Real raised = choose(CmpFPredicate::OGE, low, *this, low);
    return raised.choose(CmpFPredicate::OLE, high, raised, high);
  }

  template <typename T>
  Value compare(CmpFPredicate predicate, T rhs) const {
    return builder->createOrFold<arith::CmpFOp>(predicate, value,
                                                like(rhs).value);
  }
  /// Returns `onTrue` if this compares to `rhs` by `predicate`.
  template <typename T, typename TrueT, typename FalseT>
  Real choose(CmpFPredicate predicate, T rhs, TrueT onTrue,
              FalseT onFalse) const {
    Value condition = compare(predicate, rhs);
    Value chosen = like(onTrue);
    return {*builder, builder->createOrFold<arith::SelectOp>(
                          condition, chosen, like(onFalse).value)};
  }
  /// The value must be in range.
  Value toInt32() const {
    return builder->createOrFold<arith::FPToSIOp>(builder->getI32Type(), value);
  }

private:
  ImplicitLocOpBuilder *builder;
  Value value;
};

/// An axis that is resampled.
struct Axis {
  int64_t axis;
  /// The place of the axis among those that the op lists.
  int64_t place;
  Size from;
  Size to;
  Value scale;
  /// The scale, if it is known to be an integer, and otherwise 0.
  int64_t factor;
};

class ResizeLowering {
public:
  ResizeLowering(Lowering &lowering, const Resize &resize,
                 ArrayRef<Size> shape);

  Value build();

private:
  Axis getAxis(const ResizedAxis &resized, int64_t place);
  Real getCoordinate(ElementBuilder &builder, const Axis &axis,
                     Value index) const;
  Value isOutside(ElementBuilder &builder, const Axis &axis,
                  Real position) const;

  Real roundToNearest(Real coordinate, Real scale) const;
  bool repeatsElements() const;
  Value pickNearest();

  Real applyFilter(Real distance) const;
  Size getRadius(const Axis &axis);

  std::pair<Value, Value> buildTaps(const Axis &axis, Size radius);
  Value interpolate(Value tensor, const Axis &axis);

  Value finish(Value tensor);

  Lowering &lowering;
  ShapeContext &shapes;
  const Resize &resize;
  ArrayRef<Size> shape;
  Type elementType;
  /// The type of coordinates, weights and sums.
  Type realType;
  SmallVector<Axis> axes;
};
} // namespace

ResizeLowering::ResizeLowering(Lowering &lowering, const Resize &resize,
                               ArrayRef<Size> shape)
    : lowering(lowering), shapes(lowering.getShapes()), resize(resize),
      shape(shape), elementType(getElementTypeOrSelf(resize.input)) {
  bool fitsF32 =
      elementType.isF32() || elementType.getIntOrFloatBitWidth() <= 16;
  realType = fitsF32 || resize.mode == ResizeMode::Nearest
                 ? lowering.getF32Type()
                 : lowering.getF64Type();
  for (auto [place, resized] : llvm::enumerate(resize.axes)) {
    Axis axis = getAxis(resized, static_cast<int64_t>(place));
    if (resize.roi || axis.factor != 1)
      axes.push_back(axis);
  }
}

Axis ResizeLowering::getAxis(const ResizedAxis &resized, int64_t place) {
  Size from = shapes.getDim(resize.input, resized.axis);
  Size to = shape[resized.axis];
  Value scale;
  if (!resized.scale) {
    Real newSize(lowering, realType, lowering.emit(to));
    scale = newSize / Real(lowering, realType, lowering.emit(from));
  } else {
    scale = dyn_cast<Value>(resized.scale);
    if (!scale)
      scale = arith::ConstantOp::create(
          lowering, cast<FloatAttr>(cast<Attribute>(resized.scale)));
    if (scale.getType() != realType)
      scale = lowering.createOrFold<arith::ExtFOp>(realType, scale);
  }

  int64_t factor = 0;
  APFloat constant(0.0);
  if (matchPattern(scale, m_ConstantFloat(&constant))) {
    if (constant.isInteger() && isValidScale(constant.convertToDouble()))
      factor = static_cast<int64_t>(constant.convertToDouble());
  } else if (!resized.scale) {
    factor = eq(from, to).isTrue()
                 ? 1
                 : floorDiv(to, from).getConstant().value_or(0);
  }
  if (!eq(from * factor, to).isTrue())
    factor = 0;
  return {resized.axis, place, from, to, scale, factor};
}

//===----------------------------------------------------------------------===//
// Coordinates
//===----------------------------------------------------------------------===//

/// Rounding decides which element is nearest, so the operations come in the
/// order in which ONNX states them.
Real ResizeLowering::getCoordinate(ElementBuilder &builder, const Axis &axis,
                                   Value index) const {
  Real x(builder, realType, index);
  Real from(builder, realType, builder.emit(axis.from));
  Real to(builder, realType, builder.emit(axis.to));
  Real scale(builder, axis.scale);
  auto unlessSingle = [&](Real usual, auto single) {
    return to.choose(CmpFPredicate::OGT, 1, usual, single);
  };
  auto unlessKept = [&](Real moved) {
    return scale.choose(CmpFPredicate::OEQ, 1, x, moved);
  };

  switch (resize.coordinates) {
  case ResizeCoordinates::Asymmetric:
    return x / scale;
  case ResizeCoordinates::AlignCorners:
    return unlessKept(unlessSingle(x * (from - 1) / (to - 1), 0));
  case ResizeCoordinates::HalfPixel:
    return unlessKept((x + 0.5) / scale - 0.5);
  case ResizeCoordinates::HalfPixelSymmetric: {
    Real offset = from / 2 * (x.like(1) - to / (scale * from));
    return unlessKept(offset + (x + 0.5) / scale - 0.5);
  }
  case ResizeCoordinates::PyTorchHalfPixel:
    return unlessKept(unlessSingle((x + 0.5) / scale - 0.5, 0));
  case ResizeCoordinates::TFHalfPixel:
    return unlessKept((x + 0.5) / scale);
  case ResizeCoordinates::Crop: {
    auto readBound = [&](int64_t place) {
      return Real(
          builder,
          builder.convert(builder.read(resize.roi, builder.getIndex(place)),
                          builder.getF32Type(), realType));
    };
    Real start = readBound(axis.place);
    Real end = readBound(axis.place + static_cast<int64_t>(resize.axes.size()));
    Real last = from - 1;
    return unlessSingle(start * last + x * (end - start) * last / (to - 1),
                        (start + end) * 0.5 * last);
  }
  }
  llvm_unreachable("unknown coordinates");
}

Value ResizeLowering::isOutside(ElementBuilder &builder, const Axis &axis,
                                Real position) const {
  Real last(builder, realType, builder.emit(axis.from - 1));
  Value isBefore = position.compare(CmpFPredicate::ULT, 0);
  return builder.make<arith::OrIOp>(isBefore,
                                    position.compare(CmpFPredicate::OGT, last));
}

/// Returns an i32 that is within the input, whatever `position` is.
static Value clampToInput(ElementBuilder &builder, const Axis &axis,
                          Real position) {
  Value last = builder.make<arith::IndexCastOp>(builder.getI32Type(),
                                                builder.emit(axis.from - 1));
  return builder.make<arith::MinSIOp>(position.clamp(0, kMaxPosition).toInt32(),
                                      last);
}

static Value readPosition(ElementBuilder &builder, Value table,
                          ValueRange indices) {
  return builder.make<arith::IndexCastOp>(builder.getIndexType(),
                                          builder.read(table, indices));
}

//===----------------------------------------------------------------------===//
// Nearest neighbours
//===----------------------------------------------------------------------===//

Real ResizeLowering::roundToNearest(Real coordinate, Real scale) const {
  Real below = coordinate.floor();
  auto roundUpIf = [&](CmpFPredicate predicate, double fraction) {
    return (coordinate - below).choose(predicate, fraction, below + 1, below);
  };
  switch (resize.rounding) {
  case ResizeRounding::RoundPreferFloor:
    return roundUpIf(CmpFPredicate::OGT, 0.5 + kTieTolerance);
  case ResizeRounding::RoundPreferCeil:
    return roundUpIf(CmpFPredicate::OGE, 0.5 - kTieTolerance);
  case ResizeRounding::Floor:
    return below;
  case ResizeRounding::Ceil:
    return roundUpIf(CmpFPredicate::OGT, 0);
  case ResizeRounding::CeilIfShrinking:
    return scale.choose(CmpFPredicate::OLT, 1, roundUpIf(CmpFPredicate::OGT, 0),
                        below);
  }
  llvm_unreachable("unknown rounding");
}

/// Returns true if, for an integer scale, element `i` is element `i / scale`.
bool ResizeLowering::repeatsElements() const {
  switch (resize.coordinates) {
  case ResizeCoordinates::Asymmetric:
  case ResizeCoordinates::TFHalfPixel:
    return resize.rounding == ResizeRounding::Floor ||
           resize.rounding == ResizeRounding::CeilIfShrinking;
  case ResizeCoordinates::HalfPixel:
  case ResizeCoordinates::HalfPixelSymmetric:
  case ResizeCoordinates::PyTorchHalfPixel:
    return resize.rounding == ResizeRounding::RoundPreferFloor ||
           resize.rounding == ResizeRounding::RoundPreferCeil;
  case ResizeCoordinates::AlignCorners:
  case ResizeCoordinates::Crop:
    return false;
  }
  llvm_unreachable("unknown coordinates");
}

Value ResizeLowering::pickNearest() {
  auto tables = llvm::map_to_vector(axes, [&](const Axis &axis) {
    if (axis.factor && repeatsElements())
      return Value();
    return lowering.buildParallel(
        axis.to, lowering.getI32Type(),
        [&](ElementBuilder &builder, ValueRange indices) {
          Real coordinate = getCoordinate(builder, axis, indices.front());
          return clampToInput(
              builder, axis,
              roundToNearest(coordinate, Real(builder, axis.scale)));
        });
  });
  return lowering.buildParallel(
      shape, elementType, [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> source = indices;
        for (auto [axis, table] : llvm::zip_equal(axes, tables)) {
          Value &index = source[axis.axis];
          index = table ? readPosition(builder, table, index)
                        : builder.make<arith::DivUIOp>(
                              index, builder.getIndex(axis.factor));
        }
        return builder.read(resize.input, source);
      });
}

//===----------------------------------------------------------------------===//
// Interpolation
//===----------------------------------------------------------------------===//

Real ResizeLowering::applyFilter(Real distance) const {
  Real x = distance.apply<math::AbsFOp>();
  if (resize.mode == ResizeMode::Linear)
    return x.choose(CmpFPredicate::OLT, 1, x.like(1) - x, 0);
  // Keys' cubic convolution.
  double a = resize.cubicCoefficient;
  Real near = (x * (a + 2) - (a + 3)) * x * x + 1;
  Real far = ((x * a - 5 * a) * x + 8 * a) * x - 4 * a;
  return x.choose(CmpFPredicate::OLT, 1, near,
                  x.choose(CmpFPredicate::OLT, 2,
                           x.choose(CmpFPredicate::OEQ, 1, 0, far), 0));
}

/// Returns the number of taps on either side of a coordinate.
Size ResizeLowering::getRadius(const Axis &axis) {
  int64_t radius = resize.mode == ResizeMode::Linear ? 1 : 2;
  if (!resize.antialiases)
    return shapes.getConstant(radius);
  Real scale(lowering, axis.scale);
  Real stretch = (scale.like(1) / scale).clamp(1, kMaxStretch);
  return max(
      shapes.getValue((stretch * radius).apply<math::CeilOp>().toInt32()), 1);
}

/// Returns the positions and the weights, by tap and then by result position.
std::pair<Value, Value> ResizeLowering::buildTaps(const Axis &axis,
                                                  Size radius) {
  Shape sizes = {radius * 2, axis.to};
  // Returns the coordinate, and the position of the tap.
  auto locate = [&](ElementBuilder &builder, ValueRange indices) {
    Real coordinate = getCoordinate(builder, axis, indices[1]);
    Real offset(
        builder, realType,
        builder.make<arith::SubIOp>(indices[0], builder.emit(radius - 1)));
    return std::pair(coordinate, coordinate.floor() + offset);
  };
  Value positions = lowering.buildParallel(
      sizes, lowering.getI32Type(),
      [&](ElementBuilder &builder, ValueRange indices) {
        return clampToInput(builder, axis, locate(builder, indices).second);
      });
  Value weights = lowering.buildParallel(
      sizes, realType,
      [&](ElementBuilder &builder, ValueRange indices) -> Value {
        auto [coordinate, position] = locate(builder, indices);
        Real distance = position - coordinate;
        if (resize.antialiases)
          distance = distance * Real(builder, axis.scale).clamp(0, 1);
        Real weight = applyFilter(distance);
        if (!resize.excludesOutside)
          return weight;
        Value isExcluded = isOutside(builder, axis, position);
        return builder.make<arith::SelectOp>(isExcluded, weight.like(0),
                                             weight);
      });
  if (!resize.antialiases && !resize.excludesOutside)
    return {positions, weights};

  Value totals = lowering.buildReduction(
      axis.to, sizes[0], realType, Reduction::Sum,
      [&](ElementBuilder &builder, ValueRange indices) {
        return builder.read(weights, {indices[1], indices[0]});
      });
  return {positions,
          lowering.buildParallel(
              sizes, realType,
              [&](ElementBuilder &builder, ValueRange indices) -> Value {
                Real weight(builder, builder.read(weights, indices));
                return weight / Real(builder, builder.read(totals, indices[1]));
              })};
}

Value ResizeLowering::interpolate(Value tensor, const Axis &axis) {
  Size radius = getRadius(axis);
  std::pair<Value, Value> tables = buildTaps(axis, radius);
  Shape sizes = shapes.getShape(tensor);
  sizes[axis.axis] = axis.to;
  return lowering.buildReduction(
      sizes, radius * 2, realType, Reduction::Sum,
      [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> entry = {indices.back(), indices[axis.axis]};
        SmallVector<Value> source = indices.drop_back();
        source[axis.axis] = readPosition(builder, tables.first, entry);
        Real element(builder,
                     builder.convert(builder.read(tensor, source),
                                     getElementTypeOrSelf(tensor), realType));
        // An axis whose scale turns out to be 1 must not pass a NaN to a
        // neighbour.
        Real weight(builder, builder.read(tables.second, entry));
        return buildProductTerm(
            builder, weight, weight.choose(CmpFPredicate::OEQ, 0, 0, element));
      });
}

//===----------------------------------------------------------------------===//
// The result
//===----------------------------------------------------------------------===//

/// Converts a float, rounding to nearest and saturating for integers.
static Value convertReal(ElementBuilder &builder, Value value, Type type) {
  Type realType = value.getType();
  if (auto integer = dyn_cast<IntegerType>(type);
      integer && !type.isInteger(1)) {
    double count = std::ldexp(1.0, static_cast<int>(integer.getWidth()));
    double least = integer.isUnsigned() ? 0 : -count / 2;
    value = Real(builder, value)
                .apply<math::RoundEvenOp>()
                .clamp(least, least + count - 1);
  }
  return builder.convert(value, realType, type);
}

/// Converts sums to the type of the result, and fills what a crop lacks.
Value ResizeLowering::finish(Value tensor) {
  bool converts = getElementTypeOrSelf(tensor) != elementType;
  if (!converts && !resize.roi)
    return tensor;
  return lowering.buildParallel(
      shape, elementType, [&](ElementBuilder &builder, ValueRange indices) {
        Value element = builder.read(tensor, indices);
        if (converts)
          element = convertReal(builder, element, elementType);
        if (!resize.roi)
          return element;
        Value filler = convertReal(
            builder,
            builder.getScalar(builder.getF64Type(), resize.extrapolation),
            elementType);
        for (const Axis &axis : axes) {
          Real coordinate = getCoordinate(builder, axis, indices[axis.axis]);
          element = builder.make<arith::SelectOp>(
              isOutside(builder, axis, coordinate), filler, element);
        }
        return element;
      });
}

Value ResizeLowering::build() {
  if (resize.mode == ResizeMode::Nearest || axes.empty())
    return finish(pickNearest());
  // Reads along the innermost axis are gathers, the costly kind. That axis goes
  // after those that may shrink, and before those that are known to grow.
  auto getOrder = [&](const Axis &axis) {
    bool isInnermost = axis.axis + 1 == static_cast<int64_t>(shape.size());
    return std::pair(!isInnermost && ge(axis.to, axis.from).isTrue(),
                     axis.axis);
  };
  llvm::sort(axes, [&](const Axis &lhs, const Axis &rhs) {
    return getOrder(lhs) < getOrder(rhs);
  });
  Value tensor = resize.input;
  for (const Axis &axis : axes)
    tensor = interpolate(tensor, axis);
  return finish(tensor);
}

Value dyn::lowerResize(Lowering &lowering, const Resize &resize,
                       ArrayRef<Size> shape) {
  return ResizeLowering(lowering, resize, shape).build();
}
