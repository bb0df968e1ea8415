//===- AttentionEmitter.cpp -----------------------------------------------===//
//
// The steps that both ways to run an attention share.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "AttentionEmitter.h"
#include "Outline/Slots.h"
#include "Schedule/VectorCost.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpFPredicate;
using arith::CmpIPredicate;
using kernel::AttentionOp;

static constexpr float kLowest = std::numeric_limits<float>::lowest();

static bool hasVectorForm(Region &region) {
  return llvm::all_of(region.getArguments(), [&](Value index) {
    Variation lanes(region.front(), index);
    return canVectorize(region.front(), lanes);
  });
}

LogicalResult dyn::emitAttention(AttentionOp op, const Target &target,
                                 Value part, Value parts) {
  if (op.getResult() || !op.getSchedule())
    return op.emitOpError("needs buffers and a schedule");
  for (Region *region :
       {&op.getQuery(), &op.getKey(), &op.getValue(), &op.getBias()})
    if (!hasVectorForm(*region))
      return op.emitOpError("has a region without a vector form");

  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value hasFewRows = AttentionSizes(builder, op).hasFewRows;
  SlotPool pool{op.getBuffers()[AttentionOp::SlotLocks], op.getThreads()};
  pool.use(builder, /*users=*/parts, /*user=*/part, part, parts,
           [&](Value slot) {
             AttentionEmitter emitter(builder, target, op, slot);
             auto buildFew = [&] {
               emitter.buildFewRows(part, parts);
               return SmallVector<Value>();
             };
             auto buildMany = [&] {
               emitter.buildManyRows(part, parts, pool.slots);
               return SmallVector<Value>();
             };
             buildIf(builder, hasFewRows, {}, buildFew, buildMany);
           });
  op.erase();
  return success();
}

AttentionEmitter::AttentionEmitter(ImplicitLocOpBuilder &builder,
                                   const Target &target, AttentionOp op,
                                   Value slot)
    : builder(builder), math(builder), target(target), op(op),
      schedule(op.getScheduleAttr()), sizes(builder, op), layout(op),
      lanes(schedule.getLanes()), depth(op.getDepthAttr().getInt()),
      width(op.getWidthAttr().getInt()),
      vectorType(VectorType::get(lanes, builder.getF32Type())),
      slotStart(scale(slot, layout.elements)) {}

//===----------------------------------------------------------------------===//
// Indices and control flow
//===----------------------------------------------------------------------===//

void AttentionEmitter::enterGroup(Value number) {
  group = math.takeDigit(number, op.getGroups());
  batchIndices.clear();
  for (Value size : llvm::reverse(op.getBatch()))
    batchIndices.insert(batchIndices.begin(), math.takeDigit(number, size));
}

SmallVector<Value> AttentionEmitter::getRowIndices(Value row,
                                                   ArrayRef<Value> more) {
  // The heads of one query are neighbours, as they see the same keys.
  Value query = math.minimum(row, offset(sizes.rows, -1));
  Value head = math.takeDigit(query, sizes.headsPerGroup);
  Values indices = batchIndices;
  indices.append(
      {math.add(math.multiply(group, sizes.headsPerGroup), head), query});
  llvm::append_range(indices, more);
  return indices;
}

SmallVector<Value> AttentionEmitter::getKeyIndices(Value key, Value feature) {
  Values indices = batchIndices;
  indices.append({group, key, feature});
  return indices;
}

Value AttentionEmitter::roundDown(Value index, int64_t step) {
  return math.subtract(index, math.remainder(index, math.constant(step)));
}

AttentionEmitter::Run AttentionEmitter::intersect(Run lhs, Run rhs) {
  return {math.maximum(lhs.first, rhs.first), math.minimum(lhs.end, rhs.end)};
}

AttentionEmitter::Run AttentionEmitter::getWindow(Value row) {
  if (op.getWindow().empty())
    return {math.constant(0), op.getKeys()};
  Values ends = evaluateScalars(builder, op.getWindow(), getRowIndices(row));
  return {ends.front(), ends.back()};
}

Value AttentionEmitter::toI32(Value index) {
  return builder.createOrFold<arith::IndexCastOp>(builder.getI32Type(), index);
}

Value AttentionEmitter::getMask(Value first, int64_t count) {
  Value limit = splat(toI32(math.subtract(math.constant(count), first)));
  return builder.createOrFold<arith::CmpIOp>(
      CmpIPredicate::slt,
      buildSequence(builder, builder.getI32Type(), lanes, 1), limit);
}

void AttentionEmitter::branch(Value condition, function_ref<void()> onTrue,
                              function_ref<void()> onFalse) {
  auto run = [](function_ref<void()> arm) {
    if (arm)
      arm();
    return Values();
  };
  buildIf(
      builder, condition, {}, [&] { return run(onTrue); },
      [&] { return run(onFalse); });
}

Value AttentionEmitter::isFilled(Run run) {
  return builder.createOrFold<arith::CmpIOp>(CmpIPredicate::slt, run.first,
                                             run.end);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value AttentionEmitter::locate(SlotMatrix matrix, OpFoldResult row,
                               OpFoldResult column) {
  Value start = addIndices(builder, offset(slotStart, matrix.start),
                           scale(math.get(row), matrix.rowStride));
  return addIndices(builder, start,
                    scale(math.get(column), matrix.columnStride));
}

Value AttentionEmitter::load(Value position) {
  return vector::LoadOp::create(builder, vectorType,
                                getBuffer(AttentionOp::Slots), position);
}

Value AttentionEmitter::loadScalar(Value position) {
  return memref::LoadOp::create(builder, getBuffer(AttentionOp::Slots),
                                position);
}

void AttentionEmitter::store(Value value, Value position) {
  Value slots = getBuffer(AttentionOp::Slots);
  if (isa<VectorType>(value.getType()))
    vector::StoreOp::create(builder, value, slots, position);
  else
    memref::StoreOp::create(builder, value, slots, position);
}

void AttentionEmitter::copy(Region &region, ArrayRef<Value> indices, Run run,
                            function_ref<Value(size_t, Value)> getPosition) {
  RegionReader reader(builder, target, region, indices, lanes);
  Value middle = math.maximum(roundDown(run.end, lanes), run.first);
  for (auto [part, end] : {std::pair(Run{run.first, middle}, Value()),
                           std::pair(Run{middle, run.end}, run.end)})
    repeat(part, lanes, [&, end = end](Value index) {
      for (auto [number, vector] : llvm::enumerate(reader.read(index, end)))
        store(vector, getPosition(number, index));
    });
}

Value AttentionEmitter::locateResults(Value row) {
  Values indices = getRowIndices(row, math.constant(0));
  if (op.getInterleaved())
    std::swap(indices.end()[-3], indices.end()[-2]);
  return math.linearize(indices, op.getSizes());
}

void AttentionEmitter::storeResults(Value results, Value start, Value feature) {
  Value mask = width % lanes == 0 ? Value() : getMask(feature, width);
  buildStore(builder, target, results, getBuffer(AttentionOp::Results),
             addIndices(builder, start, feature), mask);
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

Value AttentionEmitter::getFloat(float value, Type type) {
  return createScalarOrSplatConstant(builder, builder.getLoc(), type,
                                     APFloat(value));
}

Value AttentionEmitter::multiplyAdd(Value lhs, Value rhs, Value sum) {
  return vector::FMAOp::create(builder, lhs, rhs, sum);
}

Value AttentionEmitter::compare(CmpFPredicate predicate, Value value,
                                float bound) {
  return arith::CmpFOp::create(builder, predicate, value,
                               getFloat(bound, value.getType()));
}

Value AttentionEmitter::replaceIf(Value condition, float onTrue, Value value) {
  return builder.createOrFold<arith::SelectOp>(
      condition, getFloat(onTrue, value.getType()), value);
}

Value AttentionEmitter::raise(Value maximum, Value score) {
  return arith::SelectOp::create(
      builder,
      arith::CmpFOp::create(builder, CmpFPredicate::OGT, score, maximum), score,
      maximum);
}

Value AttentionEmitter::weigh(Value score, Value maximum) {
  return math::ExpOp::create(builder,
                             arith::SubFOp::create(builder, score, maximum),
                             arith::FastMathFlags::afn);
}

Value AttentionEmitter::buildScore(Value product, ValueRange bias) {
  if (FloatAttr softcap = op.getSoftcapAttr()) {
    float cap = softcap.getValue().convertToFloat();
    product = multiply(
        math::TanhOp::create(builder, multiply(product, getFloats(1 / cap))),
        getFloats(cap));
  }
  if (bias.empty())
    return product;
  Value isHidden =
      compare(CmpFPredicate::OLE, bias.front(), AttentionOp::kHidingBias);
  if (bias.size() > 1)
    isHidden = arith::OrIOp::create(
        builder, isHidden, compare(CmpFPredicate::OEQ, bias.back(), 0));
  return add(replaceIf(isHidden, 0, product), bias.front());
}

Value AttentionEmitter::hideOutside(Value score, Value key, Run window) {
  Value isEarly =
      arith::CmpIOp::create(builder, CmpIPredicate::slt, key, window.first);
  Value isLate =
      arith::CmpIOp::create(builder, CmpIPredicate::sge, key, window.end);
  return replaceIf(arith::OrIOp::create(builder, isEarly, isLate), -INFINITY,
                   score);
}

std::pair<Value, Value> AttentionEmitter::startSoftmax(Value row) {
  // Beside a finite maximum, a score of minus infinity has a weight of 0.
  Value lowest = getFloat(kLowest, builder.getF32Type());
  if (op.getSink().empty())
    return {lowest, getFloat(0, lowest.getType())};
  Value sink =
      evaluateScalars(builder, op.getSink(), getRowIndices(row)).front();
  Value maximum = raise(lowest, sink);
  return {maximum, weigh(sink, maximum)};
}

Value AttentionEmitter::normalize(Value total, Value sum, Value reciprocal) {
  Value isZero = builder.createOrFold<arith::CmpIOp>(
      CmpIPredicate::eq, op.getKeys(), math.constant(0));
  if (op.getZeroIfNan())
    isZero = compare(CmpFPredicate::UEQ, sum, 0);
  else if (op.getZeroIfBlind())
    isZero = compare(CmpFPredicate::OEQ, sum, 0);
  return replaceIf(isZero, 0, multiply(total, reciprocal));
}
