//===- Winograd.cpp -------------------------------------------------------===//
//
// Lowers a 3x3 convolution by Winograd's algorithm. Patches of the input and
// the filter are evaluated as polynomials at a few points, multiplied there,
// and interpolated to a tile of results.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Winograd.h"
#include "Products.h"

#include "DynTensor/Dialect/Dyn/Winograd.h"
#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "WinogradGuard.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;

/// The points are 0, ±1 and infinity for a tile of 2, and 0, ±kNear, ±kFar and
/// infinity for a tile of 4. These give a fraction of the error of ±1 and ±2.
static constexpr double kNear = 0.625;
static constexpr double kFar = 1.5;

namespace {
using Line = SmallVector<Value, 6>;

/// The transforms along one axis.
class Transforms {
public:
  explicit Transforms(ElementBuilder &builder) : builder(builder) {}

  Line transformInput(ArrayRef<Value> d) {
    if (d.size() == 4)
      return {subtract(d[2], d[0]), add(d[2], d[1]), subtract(d[2], d[1]),
              subtract(d[3], d[1])};
    constexpr double kNear2 = kNear * kNear;
    constexpr double kFar2 = kFar * kFar;
    auto atEnd = [&](int first) {
      return addScaled(addScaled(d[first + 4], -kNear2 - kFar2, d[first + 2]),
                       kNear2 * kFar2, d[first]);
    };
    Line line = {atEnd(0)};
    for (auto [point, other2] : {std::pair(kNear, kFar2), {kFar, kNear2}}) {
      Value even = addScaled(d[4], -other2, d[2]);
      Value odd = addScaled(d[3], -other2, d[1]);
      line.append({addScaled(even, point, odd), addScaled(even, -point, odd)});
    }
    line.push_back(atEnd(1));
    return line;
  }

  Line transformOutput(ArrayRef<Value> m) {
    Value nearSum = add(m[1], m[2]);
    Value nearDifference = subtract(m[1], m[2]);
    if (m.size() == 4)
      return {add(m[0], nearSum), add(nearDifference, m[3])};
    Value farSum = add(m[3], m[4]);
    Value farDifference = subtract(m[3], m[4]);
    return {add(add(m[0], nearSum), farSum),
            addScaled(scale(kNear, nearDifference), kFar, farDifference),
            addScaled(scale(kNear * kNear, nearSum), kFar * kFar, farSum),
            addScaled(addScaled(m[5], kNear * kNear * kNear, nearDifference),
                      kFar * kFar * kFar, farDifference)};
  }

  /// Transforms a square along both axes, and returns the result's element at
  /// `position`. Code generation computes all positions together.
  Value transformSquare(int64_t side,
                        function_ref<Value(int64_t, int64_t)> read,
                        Line (Transforms::*transform)(ArrayRef<Value>),
                        ValueRange position) {
    SmallVector<Line> rows;
    for (int64_t row : llvm::seq(side))
      rows.push_back((this->*transform)(llvm::map_to_vector(
          llvm::seq(side), [&](int64_t column) { return read(row, column); })));
    Line picked;
    for (size_t column : llvm::seq(rows.front().size()))
      picked.push_back(
          pick((this->*transform)(llvm::map_to_vector(
                   rows, [&](const Line &row) { return row[column]; })),
               position[0]));
    return pick(picked, position[1]);
  }

private:
  static constexpr auto kContract = arith::FastMathFlags::contract;

  Value add(Value lhs, Value rhs) {
    return arith::AddFOp::create(builder, lhs, rhs, kContract);
  }
  Value subtract(Value lhs, Value rhs) {
    return arith::SubFOp::create(builder, lhs, rhs);
  }
  Value scale(double factor, Value value) {
    return buildProductTerm(builder, value,
                            builder.getScalar(value.getType(), factor));
  }
  Value addScaled(Value sum, double factor, Value value) {
    return add(sum, scale(factor, value));
  }

  Value pick(ArrayRef<Value> choices, Value index) {
    Value picked = choices.front();
    for (int64_t choice : llvm::seq<int64_t>(1, choices.size()))
      picked = builder.make<arith::SelectOp>(
          builder.make<arith::CmpIOp>(arith::CmpIPredicate::eq, index,
                                      builder.getIndex(choice)),
          choices[choice], picked);
    return picked;
  }

  ElementBuilder &builder;
};
} // namespace

/// Returns, for each point, what the three taps of a filter count there.
static SmallVector<std::array<double, 3>> getFilterTransform(int64_t tile) {
  SmallVector<double> points = {0, 1, -1};
  if (tile == 4)
    points = {0, kNear, -kNear, kFar, -kFar};
  SmallVector<std::array<double, 3>> rows;
  for (double point : points) {
    double divisor = 1;
    for (double other : points)
      divisor *= other == point ? 1 : point - other;
    rows.push_back({1 / divisor, point / divisor, point * point / divisor});
  }
  rows.push_back({0, 0, 1});
  return rows;
}

/// Returns `points x points x features x channels`.
static ElementsAttr transformFilter(const ConstantData &filter, int64_t tile) {
  SmallVector<std::array<double, 3>> transform = getFilterTransform(tile);
  int64_t side = tile + 2;
  ShapedType type =
      filter.getType().clone({side, side, filter.getType().getDimSize(0),
                              filter.getType().getDimSize(1)});
  int64_t pairs = type.getNumElements() / (side * side);
  return buildConstant(type, [&](MutableArrayRef<char> bytes) {
    auto *values = reinterpret_cast<float *>(bytes.data());
    for (int64_t point : llvm::seq(side * side)) {
      std::array<double, 9> factors;
      for (auto [tap, factor] : llvm::enumerate(factors))
        factor =
            transform[point / side][tap / 3] * transform[point % side][tap % 3];
      for (int64_t pair = 0, next = 0; pair < pairs; ++pair) {
        double sum = 0;
        for (double factor : factors)
          sum += factor * filter.getElement<float>(next++);
        *values++ = static_cast<float>(sum);
      }
    }
  });
}

namespace {
/// The tiles of all images are numbered in row-major order.
class WinogradLowering {
public:
  WinogradLowering(Lowering &lowering, ConvOp op, ArrayRef<Size> shape,
                   int64_t tile)
      : lowering(lowering), op(op), shape(shape), tile(tile),
        side(lowering.getShapes().getConstant(tile + 2)),
        down(ceilDiv(shape[2], tile)), across(ceilDiv(shape[3], tile)),
        tiles(shape[0] * down * across) {}

  Value build(const ConstantData &filter) {
    Value weights =
        arith::ConstantOp::create(lowering, transformFilter(filter, tile));
    WinogradGuard guard(lowering, op, tile);
    Value patches = buildPatches();
    kernel::setUnrolledAxes(patches.getDefiningOp(), {0, 1});
    Value results = buildTiles(buildProducts(patches, weights));
    kernel::setUnrolledAxes(results.getDefiningOp(), {1, 2});
    return buildImages(results, guard);
  }

private:
  /// Returns `points x points x tiles x channels`.
  Value buildPatches() {
    SmallVector<WindowAxis> axes = op.getWindowAxes(lowering.getShapes());
    Size channels = lowering.getShapes().getDim(op.getFilter(), 1);
    return lowering.buildParallel(
        {side, side, tiles, channels}, type,
        [&](ElementBuilder &builder, ValueRange indices) {
          Value rest = indices[2];
          auto takeDigit = [&](Size base) {
            // There are no tiles if the base is 0, but the division may be
            // hoisted.
            Value divisor = builder.emit(max(base, 1));
            Value digit = builder.make<arith::RemUIOp>(rest, divisor);
            rest = builder.make<arith::DivUIOp>(rest, divisor);
            return digit;
          };
          Value tileX = takeDigit(across);
          Value tileY = takeDigit(down);
          auto locate = [&](const WindowAxis &axis, Value first,
                            int64_t offset) {
            Value index =
                builder.scaleIndex(first, builder.getShapes().getConstant(tile),
                                   axis.padBefore * -1);
            index =
                builder.make<arith::AddIOp>(index, builder.getIndex(offset));
            return std::pair(index, builder.make<arith::CmpIOp>(
                                        arith::CmpIPredicate::ult, index,
                                        builder.emit(axis.inputSize)));
          };
          auto read = [&](int64_t row, int64_t column) {
            auto [y, hasRow] = locate(axes[0], tileY, row);
            auto [x, hasColumn] = locate(axes[1], tileX, column);
            SmallVector<Value> source = {rest, indices[3], y, x};
            return builder.branch(
                builder.make<arith::AndIOp>(hasRow, hasColumn),
                [&] { return builder.read(op.getInput(), source); },
                [&] { return builder.getScalar(type, 0); });
          };
          return Transforms(builder).transformSquare(
              tile + 2, read, &Transforms::transformInput,
              indices.take_front(2));
        });
  }

  /// Returns `points x points x tiles x features`.
  Value buildProducts(Value patches, Value weights) {
    AffineExpr y, x, m, n, k;
    bindDims(lowering.getContext(), y, x, m, n, k);
    return buildContraction(lowering, {side, side, tiles, shape[1]}, type,
                            {patches, {y, x, m, k}}, {weights, {y, x, n, k}},
                            arith::FastMathFlags::contract);
  }

  /// Returns `tiles x tile x tile x features`.
  Value buildTiles(Value products) {
    Size size = lowering.getShapes().getConstant(tile);
    return lowering.buildParallel(
        {tiles, size, size, shape[1]}, type,
        [&](ElementBuilder &builder, ValueRange at) {
          auto read = [&](int64_t row, int64_t column) {
            return builder.read(products,
                                {builder.getIndex(row),
                                 builder.getIndex(column), at[0], at[3]});
          };
          return Transforms(builder).transformSquare(
              tile + 2, read, &Transforms::transformOutput, at.slice(1, 2));
        });
  }

  Value buildImages(Value results, WinogradGuard &guard) {
    return lowering.buildParallel(
        shape, type, [&](ElementBuilder &builder, ValueRange at) {
          Value size = builder.getIndex(tile);
          Value number = at[0];
          SmallVector<Value> source(1);
          for (auto [count, index] :
               {std::pair(down, at[2]), {across, at[3]}}) {
            number = builder.make<arith::AddIOp>(
                builder.make<arith::MulIOp>(number, builder.emit(count)),
                builder.make<arith::DivUIOp>(index, size));
            source.push_back(builder.make<arith::RemUIOp>(index, size));
          }
          source.front() = number;
          source.push_back(at[1]);
          return guard.buildElement(
              builder, at, [&] { return builder.read(results, source); });
        });
  }

  Lowering &lowering;
  ConvOp op;
  ArrayRef<Size> shape;
  int64_t tile;
  Size side;
  Size down;
  Size across;
  Size tiles;
  Type type = lowering.getF32Type();
};
} // namespace

Value dyn::lowerByWinograd(Lowering &lowering, ConvOp op,
                           ArrayRef<Size> shape) {
  auto tile = op->getAttrOfType<IntegerAttr>(kWinogradTileAttrName);
  std::optional<ConstantData> filter = getWinogradFilter(op);
  if (!tile || !filter || (tile.getValue() != 2 && tile.getValue() != 4))
    return {};
  return WinogradLowering(lowering, op, shape, tile.getValue() == 2 ? 2 : 4)
      .build(*filter);
}
