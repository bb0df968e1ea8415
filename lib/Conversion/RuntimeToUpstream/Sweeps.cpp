//===- Sweeps.cpp ---------------------------------------------------------===//
//
// Scans, scatters, determinants and searches as loops over tensors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "Expansions.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;
using Values = LoopBuilder::Values;
using Combiner = arith::AtomicRMWKind;

/// Returns how a call combines elements, which its operand at `position` says.
static Combiner getCombiner(const RuntimeCall &call, unsigned position) {
  Type type = getElementTypeOrSelf(call[0]);
  bool isFloat = isa<FloatType>(type);
  bool isUnsigned = call.isUnsigned || type.isInteger(1);
  switch (static_cast<Reduction>(call.getConstant(position))) {
  case Reduction::Product:
    return isFloat ? Combiner::mulf : Combiner::muli;
  case Reduction::Min:
    if (isFloat)
      return Combiner::minimumf;
    return isUnsigned ? Combiner::minu : Combiner::mins;
  case Reduction::Max:
    if (isFloat)
      return Combiner::maximumf;
    return isUnsigned ? Combiner::maxu : Combiner::maxs;
  default:
    return isFloat ? Combiner::addf : Combiner::addi;
  }
}

Values dyn::expandScan(LoopBuilder &builder, const RuntimeCall &call) {
  Value input = call[0];
  Type type = getElementTypeOrSelf(input);
  Combiner combiner = getCombiner(call, 1);
  int64_t axis = call.getConstant(2);
  bool isExclusive = call.getConstant(3);
  bool isReversed = call.getConstant(4);
  Values lines = builder.getSizes(input);
  Value result = builder.buildEmpty(lines, type);
  Value length = lines[axis];
  lines.erase(lines.begin() + axis);
  Value identity =
      arith::getIdentityValue(combiner, type, builder, builder.getLoc());

  auto scanLine = [&](ValueRange line, ValueRange before) -> Values {
    auto step = [&](Value number, ValueRange carried) -> Values {
      Values indices = line;
      indices.insert(indices.begin() + axis,
                     isReversed
                         ? builder.subtract(builder.add(length, -1), number)
                         : number);
      Value total =
          arith::getReductionOp(combiner, builder, builder.getLoc(), carried[1],
                                builder.read(input, indices));
      return {
          builder.write(isExclusive ? carried[1] : total, carried[0], indices),
          total};
    };
    return {builder.forEach(length, {before.front(), identity}, step).front()};
  };
  return builder.forEachPosition(lines, result, scanLine);
}

Values dyn::expandScatter(LoopBuilder &builder, const RuntimeCall &call) {
  Value offsets = call[1];
  Value updates = call[2];
  bool combines = call.op->getNumOperands() > 3;
  int64_t rowAxes = cast<RankedTensorType>(offsets.getType()).getRank();
  Values sizes = builder.getSizes(updates);
  auto move = [&](ValueRange indices, ValueRange carried) -> Values {
    Value target =
        builder.add(builder.readIndex(offsets, indices.take_front(rowAxes)),
                    builder.linearize(indices.drop_front(rowAxes),
                                      ValueRange(sizes).drop_front(rowAxes)));
    Value element = builder.read(updates, indices);
    if (combines)
      element =
          arith::getReductionOp(getCombiner(call, 3), builder, builder.getLoc(),
                                builder.read(carried.front(), target), element);
    return {builder.write(element, carried.front(), target)};
  };
  Values shape = builder.getSizes(call[0]);
  return {builder.reshape(
      builder.forEachPosition(sizes, builder.flatten(call[0]), move).front(),
      shape)};
}

/// Returns the row, from `step` on, whose element in that column is largest.
static Value findPivot(LoopBuilder &builder, Value matrix, Value step,
                       Value size) {
  auto getMagnitude = [&](Value row) {
    return builder.make<math::AbsFOp>(builder.read(matrix, {row, step}));
  };
  auto visit = [&](Value row, ValueRange best) -> Values {
    Value magnitude = getMagnitude(row);
    Value isLarger = builder.make<arith::CmpFOp>(
        arith::CmpFPredicate::UGT, magnitude, getMagnitude(best.front()));
    return {builder.choose(isLarger, row, best.front())};
  };
  return builder.forEach(builder.add(step, 1), size, step, visit).front();
}

/// Clears the column of `step` below the diagonal, by subtracting that row.
static Values eliminateBelow(LoopBuilder &builder, Value matrix, Value step,
                             Value size) {
  Value next = builder.add(step, 1);
  Value pivot = builder.read(matrix, {step, step});
  return builder.forEach(next, size, matrix, [&](Value row, ValueRange rows) {
    Value factor = builder.make<arith::DivFOp>(
        builder.read(rows.front(), {row, step}), pivot);
    auto subtract = [&](Value column, ValueRange carried) -> Values {
      Value part = builder.make<arith::MulFOp>(
          factor, builder.read(carried.front(), {step, column}));
      Value rest = builder.make<arith::SubFOp>(
          builder.read(carried.front(), {row, column}), part);
      return {builder.write(rest, carried.front(), {row, column})};
    };
    return builder.forEach(next, size, rows, subtract);
  });
}

/// Gaussian elimination with partial pivoting, on a matrix of f64.
static Value buildDeterminant(LoopBuilder &builder, Value matrix, Value size) {
  auto getFloat = [&](double value) {
    return builder.make<arith::ConstantOp>(builder.getF64FloatAttr(value));
  };
  auto reduce = [&](Value step, ValueRange carried) -> Values {
    Value row = findPivot(builder, carried[0], step, size);
    auto swap = [&](Value column, ValueRange rows) -> Values {
      Value upper = builder.read(rows.front(), {step, column});
      Value lower = builder.read(rows.front(), {row, column});
      return {builder.write(upper,
                            builder.write(lower, rows.front(), {step, column}),
                            {row, column})};
    };
    Value swapped = builder.forEach(step, size, carried[0], swap).front();
    Value pivot = builder.read(swapped, {step, step});
    Value factor = builder.choose(builder.isEqual(row, step), pivot,
                                  builder.make<arith::NegFOp>(pivot));
    Value isRegular = builder.make<arith::CmpFOp>(arith::CmpFPredicate::UNE,
                                                  pivot, getFloat(0));
    Values next = builder.updateIf(isRegular, swapped, [&] {
      return eliminateBelow(builder, swapped, step, size);
    });
    return {next.front(), builder.make<arith::MulFOp>(carried[1], factor)};
  };
  return builder.forEach(size, {matrix, getFloat(1)}, reduce).back();
}

Values dyn::expandDeterminant(LoopBuilder &builder, const RuntimeCall &call) {
  Value input = call[0];
  Type type = getElementTypeOrSelf(input);
  auto convert = [&](Value scalar, Type to) {
    return convertScalarToDtype(builder, builder.getLoc(), scalar, to,
                                /*isUnsignedCast=*/false);
  };
  Values batch = builder.getSizes(input);
  Value size = batch.back();
  batch.pop_back_n(2);
  auto visit = [&](ValueRange position, ValueRange carried) -> Values {
    Value matrix = builder.generate(
        {size, size}, builder.getF64Type(), [&](ValueRange indices) {
          Values source = position;
          llvm::append_range(source, indices);
          return convert(builder.read(input, source), builder.getF64Type());
        });
    return {
        builder.write(convert(buildDeterminant(builder, matrix, size), type),
                      carried.front(), position)};
  };
  return builder.forEachPosition(batch, builder.buildEmpty(batch, type), visit);
}

/// An assertion shows no values, so which element offends is left open.
Values dyn::expandFindOffender(LoopBuilder &builder, const RuntimeCall &call) {
  Value tensor = call[0];
  Type wide = builder.getI64Type();
  Value min = builder.toInteger(call[1], wide);
  Value max = builder.toInteger(call[2], wide);
  Value zero = builder.getIndex(0);
  Value none = builder.generate({}, builder.getI1Type(), [&](ValueRange) {
    return builder.getBool(false);
  });
  int64_t rank = cast<RankedTensorType>(tensor.getType()).getRank();
  auto test = [&](OpBuilder &nested, Location loc, ValueRange arguments) {
    LoopBuilder body(loc, nested);
    Value element =
        convertScalarToDtype(body, loc, arguments[0], wide, call.isUnsigned);
    Value isBelow = body.isLess(element, min);
    Value isOutside = body.either(isBelow, body.isLess(max, element));
    Value offends = call.getConstant(3) ? isOutside : body.negate(isOutside);
    linalg::YieldOp::create(body, body.either(offends, arguments[1]));
  };
  auto search = linalg::GenericOp::create(
      builder, none.getType(), tensor, none,
      ArrayRef{builder.getMultiDimIdentityMap(rank),
               AffineMap::get(rank, 0, builder.getContext())},
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::reduction),
      test);
  return {builder.countIf(builder.read(search.getResult(0), {}), zero), zero};
}

Values dyn::expandExtend(LoopBuilder &builder, const RuntimeCall &call) {
  Values sizes = builder.getSizes(call[0]);
  Value held = sizes.front();
  sizes.front() = builder.add(held, builder.getSize(call[1], 0));
  Value room = builder.buildEmpty(sizes, getElementTypeOrSelf(call[0]));
  return {builder.place(
      call[1], builder.place(call[0], room, 0, builder.getIndex(0)), 0, held)};
}
