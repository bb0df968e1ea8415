//===- WinogradGuard.cpp --------------------------------------------------===//
//
// Keeps the errors of Winograd's algorithm within each result's own window.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "WinogradGuard.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <cmath>

using namespace mlir;
using namespace mlir::dyn;

/// How many times larger than a trusted window the inputs of its tile may be.
static constexpr double kMaxContrast = 16;
/// Larger inputs could overflow in the transforms.
static constexpr double kMaxMagnitude = 0x1p80;
static constexpr int64_t kTaps = 3;

/// Returns the largest magnitude among the channels of each pixel. As integers,
/// magnitudes keep their order, and NaN is the largest.
static Value buildPixelMagnitudes(Lowering &lowering, Value input) {
  Shape shape = lowering.getShapes().getShape(input);
  Type bits = lowering.getI32Type();
  return lowering.buildReduction(
      {shape[0], shape[2], shape[3]}, shape[1], bits, Reduction::Max,
      [&](ElementBuilder &builder, ValueRange at) {
        Value element = builder.read(input, {at[0], at[3], at[1], at[2]});
        return builder.make<arith::AndIOp>(
            builder.make<arith::BitcastOp>(bits, element),
            builder.getScalar(bits, INT32_MAX));
      });
}

static Value readMagnitude(ElementBuilder &builder, Value bits,
                           ValueRange indices) {
  return builder.make<arith::BitcastOp>(builder.getF32Type(),
                                        builder.read(bits, indices));
}

WinogradGuard::WinogradGuard(Lowering &lowering, ConvOp op, int64_t tile)
    : op(op), tile(tile), axes(op.getWindowAxes(lowering.getShapes())) {
  ShapeContext &shapes = lowering.getShapes();
  windows =
      reduceWindows(lowering, buildPixelMagnitudes(lowering, op.getInput()),
                    /*first=*/1, axes, Reduction::Max);

  auto tileAxes = llvm::map_to_vector<2>(axes, [&](const WindowAxis &axis) {
    Size none = shapes.getConstant(0);
    return WindowAxis{axis.resultSize,
                      shapes.getConstant(tile),
                      tile,
                      /*dilation=*/1,
                      none,
                      none,
                      ceilDiv(axis.resultSize, tile),
                      /*mayOverhang=*/true};
  });
  Value tiles =
      reduceWindows(lowering, windows, /*first=*/1, tileAxes, Reduction::Max);

  Type type = lowering.getF32Type();
  thresholds = lowering.buildParallel(
      shapes.getShape(tiles), type,
      [&](ElementBuilder &builder, ValueRange at) {
        Value largest = readMagnitude(builder, tiles, at);
        Value fits =
            builder.make<arith::CmpFOp>(arith::CmpFPredicate::OLT, largest,
                                        builder.getScalar(type, kMaxMagnitude));
        Value least = builder.make<arith::MulFOp>(
            largest, builder.getScalar(type, 1 / kMaxContrast));
        return builder.make<arith::SelectOp>(fits, least,
                                             builder.getScalar(type, NAN));
      });
}

Value WinogradGuard::buildElement(ElementBuilder &builder, ValueRange at,
                                  function_ref<Value()> interpolate) {
  auto getTile = [&](Value index) {
    return builder.make<arith::DivUIOp>(index, builder.getIndex(tile));
  };
  Value window = readMagnitude(builder, windows, {at[0], at[2], at[3]});
  Value threshold =
      builder.read(thresholds, {at[0], getTile(at[2]), getTile(at[3])});
  Value isTrusted =
      builder.make<arith::CmpFOp>(arith::CmpFPredicate::OGE, window, threshold);
  return builder.branch(isTrusted, interpolate,
                        [&] { return buildDirectly(builder, at); });
}

/// Builds a loop from 0 to `end`, whose body inserts through `builder`.
static ValueRange
buildLoop(ElementBuilder &builder, Value end, ValueRange initial,
          function_ref<SmallVector<Value>(Value, ValueRange)> body) {
  Value begin = builder.getIndex(0);
  Value step = builder.getIndex(1);
  auto loop = scf::ForOp::create(builder, begin, end, step, initial);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(builder,
                       body(loop.getInductionVar(), loop.getRegionIterArgs()));
  return loop.getResults();
}

/// Each column of taps has a sum of its own, which hides their latency. A tap
/// in the padding reads the input's first pixel instead, and its sum is
/// dropped. The input has such a pixel, since the windows of an empty one are
/// trusted.
Value WinogradGuard::buildDirectly(ElementBuilder &builder, ValueRange at) {
  Value zero = builder.getScalar(builder.getF32Type(), 0);
  auto locate = [&](size_t axis, Value tap) {
    Value index = builder.make<arith::SubIOp>(
        builder.make<arith::AddIOp>(at[2 + axis], tap),
        builder.emit(axes[axis].padBefore));
    Value isInside = builder.make<arith::CmpIOp>(
        arith::CmpIPredicate::ult, index, builder.emit(axes[axis].inputSize));
    return std::pair(
        builder.make<arith::SelectOp>(isInside, index, builder.getIndex(0)),
        isInside);
  };
  auto columns = llvm::map_to_vector(llvm::seq(kTaps), [&](int64_t tap) {
    return locate(1, builder.getIndex(tap));
  });
  Value channels = builder.emit(builder.getShapes().getDim(op.getFilter(), 1));

  auto addRow = [&](Value tapY, ValueRange total) {
    std::pair<Value, Value> row = locate(0, tapY);
    auto addChannel = [&](Value channel, ValueRange sums) {
      return llvm::map_to_vector(llvm::seq(kTaps), [&](int64_t tapX) -> Value {
        Value element = builder.read(
            op.getInput(), {at[0], channel, row.first, columns[tapX].first});
        Value weight = builder.read(
            op.getFilter(), {at[1], channel, tapY, builder.getIndex(tapX)});
        return arith::AddFOp::create(builder, sums[tapX],
                                     buildProductTerm(builder, element, weight),
                                     arith::FastMathFlags::contract);
      });
    };
    ValueRange sums = buildLoop(builder, channels,
                                SmallVector<Value>(kTaps, zero), addChannel);
    Value result = total.front();
    for (auto [sum, column] : llvm::zip_equal(sums, columns)) {
      Value counts = builder.make<arith::AndIOp>(row.second, column.second);
      result = builder.make<arith::AddFOp>(
          result, builder.make<arith::SelectOp>(counts, sum, zero));
    }
    return SmallVector<Value>{result};
  };
  return buildLoop(builder, builder.getIndex(kTaps), zero, addRow).front();
}
