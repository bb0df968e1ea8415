//===- VectorBuilder.cpp --------------------------------------------------===//
//
// Builds index arithmetic and vector accesses on flat buffers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VectorBuilder.h"

#include "Analysis/Variation.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::dyn;

Value dyn::buildIndex(ImplicitLocOpBuilder &builder, int64_t value) {
  return arith::ConstantIndexOp::create(builder, value);
}

/// Returns the variable term, which may be null, and the constant one.
static std::pair<Value, uint64_t> splitConstant(Value index) {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return {Value(), *constant};
  if (auto sum = index.getDefiningOp<arith::AddIOp>())
    if (std::optional<int64_t> constant = getConstantIntValue(sum.getRhs()))
      return {sum.getLhs(), *constant};
  return {index, 0};
}

static Value joinConstant(ImplicitLocOpBuilder &builder, Value variable,
                          uint64_t constant) {
  if (variable && constant == 0)
    return variable;
  Value term = buildIndex(builder, static_cast<int64_t>(constant));
  return variable ? arith::AddIOp::create(builder, variable, term) : term;
}

Value dyn::addIndices(ImplicitLocOpBuilder &builder, Value lhs, Value rhs) {
  auto [left, leftConstant] = splitConstant(lhs);
  auto [right, rightConstant] = splitConstant(rhs);
  if (left && right)
    left = arith::AddIOp::create(builder, left, right);
  return joinConstant(builder, left ? left : right,
                      leftConstant + rightConstant);
}

Value dyn::multiplyIndices(ImplicitLocOpBuilder &builder, Value lhs,
                           Value rhs) {
  if (getConstantIntValue(lhs))
    std::swap(lhs, rhs);
  std::optional<int64_t> factor = getConstantIntValue(rhs);
  auto [variable, constant] = splitConstant(lhs);
  if (!factor)
    return arith::MulIOp::create(builder, lhs, rhs);
  return joinConstant(
      builder,
      variable ? builder.createOrFold<arith::MulIOp>(variable, rhs) : Value(),
      constant * *factor);
}

Value dyn::buildSplat(ImplicitLocOpBuilder &builder, Value scalar,
                      int64_t lanes) {
  return builder.createOrFold<vector::BroadcastOp>(
      VectorType::get(lanes, scalar.getType()), scalar);
}

Value dyn::buildZeros(ImplicitLocOpBuilder &builder, Type type) {
  return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
}

Value dyn::buildPark(ImplicitLocOpBuilder &builder, Value vector) {
  auto function = vector.getParentRegion()->getParentOfType<func::FuncOp>();
  auto entry =
      ImplicitLocOpBuilder::atBlockBegin(builder.getLoc(), &function.front());
  Value slot = LLVM::AllocaOp::create(
      entry, entry.getType<LLVM::LLVMPointerType>(), vector.getType(),
      arith::ConstantIntOp::create(entry, 1, 32));
  LLVM::StoreOp::create(builder, vector, slot, /*alignment=*/0,
                        /*isVolatile=*/true);
  return slot;
}

Value dyn::buildUnpark(ImplicitLocOpBuilder &builder, Value slot) {
  return LLVM::LoadOp::create(
      builder, slot.getDefiningOp<LLVM::AllocaOp>().getElemType(), slot,
      /*alignment=*/0, /*isVolatile=*/true);
}

Value dyn::buildSignCast(ImplicitLocOpBuilder &builder, Value value,
                         Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(builder, type, value).getResult(0);
}

Value dyn::buildSequence(ImplicitLocOpBuilder &builder, Type type,
                         int64_t lanes, int64_t stride) {
  auto elements =
      llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) -> Attribute {
        return builder.getIntegerAttr(type, lane * stride);
      });
  return arith::ConstantOp::create(
      builder, DenseElementsAttr::get(VectorType::get(lanes, type), elements));
}

Value dyn::intersectMasks(ImplicitLocOpBuilder &builder, Value lhs, Value rhs) {
  if (!lhs || !rhs)
    return lhs ? lhs : rhs;
  return builder.createOrFold<arith::AndIOp>(lhs, rhs);
}

static Value getOrBuildMask(ImplicitLocOpBuilder &builder, Value mask,
                            int64_t lanes) {
  return mask ? mask
              : arith::ConstantOp::create(
                    builder,
                    DenseElementsAttr::get(
                        VectorType::get(lanes, builder.getI1Type()), true));
}

Value dyn::buildStridedLoad(ImplicitLocOpBuilder &builder, Value buffer,
                            Value offset, int64_t stride, int64_t lanes,
                            Value mask) {
  auto type = VectorType::get(lanes, getElementTypeOrSelf(buffer));
  if (stride == 1 && !mask)
    return vector::LoadOp::create(builder, type, buffer, offset);
  if (stride == 1)
    return vector::MaskedLoadOp::create(builder, type, buffer, offset, mask,
                                        buildZeros(builder, type));
  if (stride < 1 || stride > kMaxShuffledStride) {
    Type offsetType =
        builder.getIntegerType(llvm::isInt<32>(stride * lanes) ? 32 : 64);
    return buildGather(builder, buffer, offset,
                       buildSequence(builder, offsetType, lanes, stride), mask);
  }

  // The elements between those wanted are masked off, as the last may not
  // exist.
  SmallVector<int64_t> spread(llvm::PowerOf2Ceil(stride * lanes), lanes);
  SmallVector<int64_t> picks;
  for (int64_t lane : llvm::seq(lanes)) {
    spread[lane * stride] = lane;
    picks.push_back(lane * stride);
  }
  mask = getOrBuildMask(builder, mask, lanes);
  Value wideMask = builder.createOrFold<vector::ShuffleOp>(
      mask, buildZeros(builder, mask.getType()), spread);
  Value wide = buildStridedLoad(builder, buffer, offset, 1,
                                static_cast<int64_t>(spread.size()), wideMask);
  return vector::ShuffleOp::create(builder, wide, wide, picks);
}

Value dyn::buildGather(ImplicitLocOpBuilder &builder, Value buffer,
                       Value offset, Value laneOffsets, Value mask) {
  VectorType type = cast<VectorType>(laneOffsets.getType())
                        .clone(getElementTypeOrSelf(buffer));
  mask = getOrBuildMask(builder, mask, type.getNumElements());
  return vector::GatherOp::create(builder, type, buffer, offset, laneOffsets,
                                  mask, buildZeros(builder, type));
}

/// Interleaves runs of `run` elements from one half of each group of four in
/// two vectors, which is one instruction on every CPU.
static Value buildUnpack(ImplicitLocOpBuilder &builder, Value lhs, Value rhs,
                         int64_t run, int64_t half) {
  int64_t lanes = cast<VectorType>(lhs.getType()).getNumElements();
  auto picks = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    int64_t position = lane % 4;
    return lane - position + 2 * half + position / run % 2 * lanes +
           (run == 1 ? position / 2 : position % 2);
  });
  return vector::ShuffleOp::create(builder, lhs, rhs, picks);
}

SmallVector<Value> dyn::buildTransposedLoad(ImplicitLocOpBuilder &builder,
                                            Value buffer,
                                            ArrayRef<Value> laneOffsets) {
  // Vector `i` holds the runs of lanes i, i + 4 and so on.
  SmallVector<Value> vectors;
  for (int64_t first : llvm::seq(kTransposedRows)) {
    SmallVector<Value> pieces;
    for (size_t lane = first; lane < laneOffsets.size();
         lane += kTransposedRows)
      pieces.push_back(buildStridedLoad(builder, buffer, laneOffsets[lane], 1,
                                        kTransposedRows, Value()));
    for (int64_t size = 2 * kTransposedRows; pieces.size() > 1; size *= 2) {
      for (size_t pair : llvm::seq(pieces.size() / 2))
        pieces[pair] = vector::ShuffleOp::create(
            builder, pieces[2 * pair], pieces[2 * pair + 1],
            llvm::to_vector(llvm::seq(size)));
      pieces.truncate(pieces.size() / 2);
    }
    vectors.push_back(pieces.front());
  }
  SmallVector<Value> rows;
  for (int64_t half : {0, 1}) {
    Value low = buildUnpack(builder, vectors[0], vectors[1], 1, half);
    Value high = buildUnpack(builder, vectors[2], vectors[3], 1, half);
    for (int64_t quarter : {0, 1})
      rows.push_back(buildUnpack(builder, low, high, 2, quarter));
  }
  return rows;
}

static Value getMaskBits(ImplicitLocOpBuilder &builder, Value mask) {
  Type bits =
      builder.getIntegerType(cast<VectorType>(mask.getType()).getNumElements());
  return vector::ExtractOp::create(
      builder,
      vector::BitCastOp::create(builder, VectorType::get(1, bits), mask), 0);
}

void dyn::buildStore(ImplicitLocOpBuilder &builder, const Target &target,
                     Value vector, Value buffer, Value offset, Value mask) {
  auto storeAll = [&] {
    vector::StoreOp::create(builder, vector, buffer, offset);
    return SmallVector<Value>();
  };
  auto storeSome = [&] {
    vector::MaskedStoreOp::create(builder, buffer, offset, mask, vector);
    return SmallVector<Value>();
  };
  if (!mask) {
    storeAll();
  } else if (target.hasMaskRegisters) {
    storeSome();
  } else {
    Value bits = getMaskBits(builder, mask);
    Value all = arith::ConstantIntOp::create(
        builder, bits.getType(),
        APInt::getAllOnes(bits.getType().getIntOrFloatBitWidth()));
    buildIf(builder,
            arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, bits, all),
            {}, storeAll, storeSome);
  }
}

Value dyn::buildAny(ImplicitLocOpBuilder &builder, Value mask) {
  Value bits = getMaskBits(builder, mask);
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, bits,
                               buildZeros(builder, bits.getType()));
}

SmallVector<Value> dyn::buildIf(ImplicitLocOpBuilder &builder, Value condition,
                                TypeRange types, Arm onTrue, Arm onFalse) {
  if (std::optional<int64_t> constant = getConstantIntValue(condition))
    return *constant ? onTrue() : onFalse();
  auto branch = scf::IfOp::create(builder, types, condition,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(builder);
  for (auto [block, arm] : {std::pair(branch.thenBlock(), onTrue),
                            std::pair(branch.elseBlock(), onFalse)}) {
    builder.setInsertionPointToEnd(block);
    auto yield = scf::YieldOp::create(builder);
    builder.setInsertionPoint(yield);
    yield->setOperands(arm());
  }
  return branch.getResults();
}

SmallVector<Value> dyn::buildFor(ImplicitLocOpBuilder &builder, Value begin,
                                 Value end, Value step, ValueRange initial,
                                 LoopBody body) {
  auto bounds =
      getConstantIntValues(getAsOpFoldResult(ValueRange{begin, end, step}));
  if (begin == end || (bounds && (*bounds)[1] <= (*bounds)[0]))
    return initial;
  if (bounds && (*bounds)[1] - (*bounds)[0] <= (*bounds)[2])
    return body(begin, initial);
  auto loop = scf::ForOp::create(
      builder, begin, end, step, initial,
      [](OpBuilder &nested, Location loc, Value, ValueRange carried) {
        scf::YieldOp::create(nested, loc, carried);
      });
  OpBuilder::InsertionGuard guard(builder);
  Operation *yield = loop.getBody()->getTerminator();
  builder.setInsertionPoint(yield);
  yield->setOperands(body(loop.getInductionVar(), loop.getRegionIterArgs()));
  return loop.getResults();
}
