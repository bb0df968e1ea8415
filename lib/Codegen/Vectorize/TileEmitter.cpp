//===- TileEmitter.cpp ----------------------------------------------------===//
//
// Evaluates the straight-line ops of a formula for a tile.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TileEmitter.h"

#include "Analysis/Kernel.h"
#include "IndexBuilder.h"
#include "VectorBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::dyn;

bool dyn::allowsContraction(Operation *op) {
  return bitEnumContainsAll(
      cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr().getValue(),
      arith::FastMathFlags::contract);
}

TileEmitter::TileEmitter(ImplicitLocOpBuilder &builder, const Target &target,
                         Block &body, OuterValues getOuter, Value columnIndex,
                         TileWidth width, bool isAligned, Value rowIndex)
    : builder(builder), target(target), body(body), getOuter(getOuter),
      columnIndex(columnIndex), rowIndex(rowIndex), width(width),
      columns(body, columnIndex, isAligned ? width.getColumns() : 1),
      rows(body, rowIndex) {}

void TileEmitter::startRows(Value first, int64_t count) {
  firstRow = first;
  height = count;
  rowScope = {};
  rowScope.anchor = buildIndex(builder, 0).getDefiningOp();
}

Value TileEmitter::assumeInterior() {
  assumedTests = SlidingTest::findAll(body, rowIndex, columnIndex);
  Value all;
  for (const SlidingTest &test : assumedTests) {
    auto [first, last] = test.getInterior(height);
    for (int64_t distance : {first, last}) {
      Value position = buildIndex(builder, distance);
      for (Value offset : test.offsets)
        position = addIndices(builder, position, getFirstLane(offset, {}));
      Value fits = builder.createOrFold<arith::CmpIOp>(
          arith::CmpIPredicate::ult, position, getFirstLane(test.size, {}));
      all = all ? builder.createOrFold<arith::AndIOp>(all, fits) : fits;
    }
  }
  return all;
}

bool TileEmitter::isInInterior(Value test, Place place) {
  auto found = llvm::find_if(assumedTests, [&](const SlidingTest &each) {
    return each.result == test;
  });
  if (found == assumedTests.end())
    return false;
  std::optional<int64_t> step =
      getConstantIntValue(getFirstLane(found->tap, place));
  auto [first, last] = found->getInterior(height);
  int64_t distance = found->getDistance(place.row, step.value_or(0));
  return step && first <= distance && distance <= last;
}

void TileEmitter::startTile(Value first, Value end) {
  firstColumn = first;
  endColumn = end;
  tileScope = {};
  tileScope.anchor = buildIndex(builder, 0).getDefiningOp();
}

TileEmitter::Key TileEmitter::getKey(Value value, Form form, Place place) {
  bool differsByVector = form == Form::Vector && !columns.isUniform(value);
  return {value.getAsOpaquePointer(), form,
          rows.dependsOnIndex(value) ? place.row : 0,
          differsByVector ? place.vector : 0};
}

/// Returns null for a value from outside the formula.
TileEmitter::Scope *TileEmitter::findScope(Value value) {
  if (value.getParentBlock() != &body)
    return nestedScopes.lookup(value.getParentBlock());
  return columns.dependsOnIndex(value) ? &tileScope : &rowScope;
}

void TileEmitter::bind(Value argument, Place place, Value vector) {
  boundArguments[{argument, place.vector}] = vector;
}

Value TileEmitter::getVector(Value value, Place place) {
  return get(value, Form::Vector, place);
}

Value TileEmitter::get(Value value, Form form, Place place) {
  if (Value bound = boundArguments.lookup({value, place.vector}))
    return bound;
  Scope *scope = findScope(value);
  if (!scope)
    scope = &rowScope;
  Key key = getKey(value, form, place);
  if (auto known = scope->values.find(key); known != scope->values.end())
    return known->second;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(scope->anchor);
  auto slot = scope->parked.find(key);
  Value result = slot != scope->parked.end()
                     ? buildUnpark(builder, slot->second)
                     : emit(value, form, place, *scope);
  return scope->values[key] = result;
}

Value TileEmitter::getMask(Scope &scope, Place place) {
  if (scope.mask)
    return scope.mask;
  if (scope.parent)
    return getMask(*scope.parent, place);
  if (!endColumn)
    return {};
  Value &mask = tileScope.values[{nullptr, Form::Vector, 0, place.vector}];
  if (!mask) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(tileScope.anchor);
    Value left = builder.createOrFold<arith::SubIOp>(endColumn, firstColumn);
    left = addIndices(builder, left,
                      buildIndex(builder, -place.vector * width.lanes));
    // The comparison is cheaper in 32 bits.
    Type narrow = builder.getI32Type();
    Value limit =
        buildSplat(builder,
                   builder.createOrFold<arith::IndexCastOp>(
                       narrow, builder.createOrFold<arith::MinSIOp>(
                                   left, buildIndex(builder, width.lanes))),
                   width.lanes);
    mask = builder.createOrFold<arith::CmpIOp>(
        arith::CmpIPredicate::slt,
        buildSequence(builder, narrow, width.lanes, 1), limit);
  }
  return mask;
}

Value TileEmitter::emit(Value value, Form form, Place place, Scope &scope) {
  if (form == Form::Stride)
    return emitStride(value, place);
  if (form == Form::Vector && columns.isUniform(value))
    return buildSplat(builder, getFirstLane(value, place), width.lanes);
  if (form == Form::Vector && columns.getKind(value) == Variation::Kind::Linear)
    return emitLinearVector(value, place);

  if (value == columnIndex)
    return firstColumn;
  if (value == rowIndex)
    return addIndices(builder, firstRow, buildIndex(builder, place.row));
  Operation *op = value.getDefiningOp();
  if (!op || !findScope(value))
    return getOuter(value);

  if (isa<scf::IfOp, scf::ForOp>(op)) {
    if (auto branch = dyn_cast<scf::IfOp>(op))
      emitBranch(branch, place, scope);
    else
      emitLoop(cast<scf::ForOp>(op), place, scope);
    Key key = getKey(value, form, place);
    return scope.parked.count(key) ? buildUnpark(builder, scope.parked[key])
                                   : scope.values.at(key);
  }
  if (form == Form::FirstLane)
    return emitScalar(cast<OpResult>(value), place);
  if (isRead(op))
    return emitLoad(op, place, scope);
  return emitVectorOp(op, place, scope);
}

Value TileEmitter::emitScalar(OpResult result, Place place) {
  if (isInInterior(result, place))
    return arith::ConstantOp::create(builder, builder.getBoolAttr(true));
  Operation *op = result.getOwner();
  IRMapping mapping;
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  for (Value input : inputs)
    mapping.map(input, getFirstLane(input, place));
  if (result.getType().isIndex() && isa<arith::AddIOp, arith::MulIOp>(op))
    return (isa<arith::AddIOp>(op) ? addIndices : multiplyIndices)(
        builder, mapping.lookup(op->getOperand(0)),
        mapping.lookup(op->getOperand(1)));

  Operation *clone = builder.clone(*op, mapping);
  SmallVector<Value> folded;
  if (failed(builder.tryFold(clone, folded)) || folded.empty())
    return clone->getResult(result.getResultNumber());
  clone->erase();
  return folded[result.getResultNumber()];
}

Value TileEmitter::emitStride(Value value, Place place) {
  if (std::optional<int64_t> stride = columns.getStride(value))
    return buildIndex(builder, *stride);
  Operation *op = value.getDefiningOp();
  SmallVector<Value> operands;
  for (Value operand : op->getOperands()) {
    bool isFactor = columns.isUniform(operand) &&
                    (isa<arith::MulIOp>(op) || !operand.getType().isIndex());
    operands.push_back(
        get(operand, isFactor ? Form::FirstLane : Form::Stride, place));
  }
  // Sums, differences, products and selects act on strides as on values.
  return builder
      .OpBuilder::create(op->getLoc(), op->getName().getIdentifier(), operands,
                         value.getType())
      ->getResult(0);
}

Value TileEmitter::emitLinearVector(Value value, Place place) {
  Value first = buildSplat(builder, getFirstLane(value, place), width.lanes);
  Value stride =
      buildSplat(builder, get(value, Form::Stride, place), width.lanes);
  Value skipped = buildSplat(
      builder, buildIndex(builder, place.vector * width.lanes), width.lanes);
  Value lanes = builder.createOrFold<arith::AddIOp>(
      buildSequence(builder, builder.getIndexType(), width.lanes, 1), skipped);
  return builder.createOrFold<arith::AddIOp>(
      builder.createOrFold<arith::MulIOp>(lanes, stride), first);
}

Value TileEmitter::emitVectorOp(Operation *op, Place place, Scope &scope) {
  auto getVectors = [&](ValueRange values) {
    return llvm::map_to_vector(
        values, [&](Value value) { return getVector(value, place); });
  };
  if (isa<arith::AddFOp>(op) && allowsContraction(op)) {
    for (unsigned side : {0, 1}) {
      auto product = op->getOperand(side).getDefiningOp<arith::MulFOp>();
      if (!product || !allowsContraction(product) ||
          product->getBlock() != op->getBlock())
        continue;
      SmallVector<Value> operands = getVectors(
          {product.getLhs(), product.getRhs(), op->getOperand(1 - side)});
      return vector::FMAOp::create(builder, operands[0], operands[1],
                                   operands[2]);
    }
  }

  SmallVector<Value> operands = getVectors(op->getOperands());
  // A lane that is masked off may hold a divisor that traps.
  bool divides =
      isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
          arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op);
  if (Value mask =
          divides && getConstantIntValue(op->getOperand(1)).value_or(0) < 1
              ? getMask(scope, place)
              : Value()) {
    Value one = arith::ConstantOp::create(
        builder, builder.getOneAttr(operands[1].getType()));
    operands[1] = arith::SelectOp::create(builder, mask, operands[1], one);
  }
  Type type = VectorType::get(width.lanes, op->getResult(0).getType());
  return builder
      .OpBuilder::create(op->getLoc(), op->getName().getIdentifier(), operands,
                         type, op->getAttrs())
      ->getResult(0);
}

/// Loads for all rows at once. Lanes that are masked off repeat the last.
Value TileEmitter::emitTransposedLoad(memref::LoadOp load, Place place) {
  Value index = load.getIndices().front();
  Place top{0, place.vector};
  Value first = getFirstLane(index, top);
  Value stride = get(index, Form::Stride, top);
  Value lastLane;
  if (endColumn)
    lastLane = addIndices(
        builder, builder.createOrFold<arith::SubIOp>(endColumn, firstColumn),
        buildIndex(builder, -1));
  auto offsets = llvm::map_to_vector(llvm::seq(width.lanes), [&](int64_t lane) {
    Value steps = buildIndex(builder, place.vector * width.lanes + lane);
    if (lastLane)
      steps = builder.createOrFold<arith::MinSIOp>(steps, lastLane);
    return addIndices(builder, first, multiplyIndices(builder, steps, stride));
  });
  SmallVector<Value> vectors = buildTransposedLoad(
      builder, getFirstLane(load.getMemRef(), top), offsets);
  for (int64_t row : llvm::seq(height))
    tileScope.values[getKey(load, Form::Vector, {row, place.vector})] =
        vectors[row];
  return vectors[place.row];
}

void TileEmitter::emitPrefetch(kernel::ReadPanelOp read, Value buffer,
                               Value first, Place place) {
  constexpr int64_t kLineBytes = 64;
  // A step with fewer sums has no slots to spare for both kinds.
  constexpr int64_t kSumsForBoth = 16;
  auto ask = [&](Value offset, unsigned locality) {
    memref::PrefetchOp::create(builder, buffer, offset, /*isWrite=*/false,
                               locality, /*isDataCache=*/true);
  };
  IntegerAttr panelSize = prefetch.share ? read.getPanelSizeAttr() : nullptr;
  int64_t bytes = getElementTypeOrSelf(buffer).getIntOrFloatBitWidth() / 8;
  int64_t column = place.vector * width.lanes;
  if (column * bytes % kLineBytes == 0 &&
      (!panelSize || height * width.vectors >= kSumsForBoth))
    ask(addIndices(builder, first,
                   buildIndex(builder, column + prefetch.bytes / bytes)),
        /*locality=*/3);
  if (!panelSize || place.vector != 0)
    return;

  // The tile walks its share as it walks the panel, only more slowly.
  IndexBuilder math(builder);
  auto shrink = [&](Value offset) -> Value {
    return arith::ShRUIOp::create(builder, offset, prefetch.shareBits);
  };
  Value size = math.constant(panelSize.getInt());
  Value panel = math.multiply(
      math.divide(firstColumn, math.constant(width.getColumns())), size);
  Value share = math.add(math.add(panel, size),
                         shrink(math.multiply(prefetch.share, size)));
  ask(math.add(math.subtract(share, shrink(panel)), shrink(first)),
      /*locality=*/2);
}

Value TileEmitter::emitLoad(Operation *load, Place place, Scope &scope) {
  if (auto plain = dyn_cast<memref::LoadOp>(load);
      plain && &scope == &tileScope && height == kTransposedRows &&
      width.lanes >= kTransposedRows && isTransposedRead(load, rows, columns))
    return emitTransposedLoad(plain, place);
  Value buffer = getFirstLane(load->getOperand(0), place);
  Value index = load->getOperand(1);
  std::optional<int64_t> stride = columns.getStride(index);
  bool isPadded = isa<kernel::ReadPanelOp>(load) && stride == 1;
  Value mask = isPadded ? Value() : getMask(scope, place);
  if (!stride && !columns.isSequential(index))
    return buildGather(builder, buffer, buildIndex(builder, 0),
                       getVector(index, place), mask);

  Value first = getFirstLane(index, place);
  auto loadWithStride = [&](int64_t step) {
    Value offset = addIndices(
        builder, first, buildIndex(builder, step * place.vector * width.lanes));
    return buildStridedLoad(builder, buffer, offset, step, width.lanes, mask);
  };
  if (isPadded && prefetch.bytes > 0)
    emitPrefetch(cast<kernel::ReadPanelOp>(load), buffer, first, place);
  if (stride)
    return loadWithStride(*stride);

  // Whether the operand is broadcast is the same for the whole kernel, so this
  // branch is predicted.
  Value advances = arith::CmpIOp::create(builder, arith::CmpIPredicate::ne,
                                         get(index, Form::Stride, place),
                                         buildIndex(builder, 0));
  return buildIf(
             builder, advances,
             VectorType::get(width.lanes, load->getResult(0).getType()),
             [&] { return SmallVector<Value>{loadWithStride(1)}; },
             [&] {
               return SmallVector<Value>{buildSplat(
                   builder, memref::LoadOp::create(builder, buffer, first),
                   width.lanes)};
             })
      .front();
}

void TileEmitter::emitStores(memref::StoreOp store) {
  for (int64_t row : llvm::seq(height)) {
    for (int64_t vector : llvm::seq(width.vectors)) {
      Place place{row, vector};
      Value element = get(store.getValue(),
                          columnIndex ? Form::Vector : Form::FirstLane, place);
      Value offset = getFirstLane(store.getIndices().front(), place);
      Value mask = getMask(place);
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPoint(tileScope.anchor);
      offset = addIndices(builder, offset,
                          buildIndex(builder, vector * width.lanes));
      if (columnIndex)
        buildStore(builder, target, element, store.getMemRef(), offset, mask);
      else
        memref::StoreOp::create(builder, element, store.getMemRef(), offset);
    }
  }
}
