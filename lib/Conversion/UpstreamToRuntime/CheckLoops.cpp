//===- CheckLoops.cpp -----------------------------------------------------===//
//
// Checks the reads of a linalg op in loops of their own, in front of it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BufferBuilder.h"
#include "DynTensor/Analysis/Purity.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "UpstreamChecks.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;

/// Each check repeats a part of the body, which must not square its size.
static constexpr size_t kMaxChecks = 64;

namespace {
/// The part of a linalg op that one scalar of its body is computed from.
struct Slice {
  Slice(linalg::LinalgOp op, Value root) : loops(op.getNumLoops()) {
    SmallVector<Value> pending = {root};
    while (!pending.empty()) {
      Value value = pending.pop_back_val();
      if (value.getParentBlock() != op.getBlock() ||
          !values.insert(value).second)
        continue;
      if (auto index = value.getDefiningOp<linalg::IndexOp>()) {
        loops.set(index.getDim());
      } else if (Operation *source = value.getDefiningOp()) {
        llvm::append_range(pending, source->getOperands());
      } else {
        OpOperand *operand =
            op.getMatchingOpOperand(cast<BlockArgument>(value));
        usesAccumulator |= op.isDpsInit(operand);
        loops |= ~getUnusedDimsBitVector(op.getMatchingIndexingMap(operand));
      }
    }
  }

  DenseSet<Value> values;
  llvm::SmallBitVector loops;
  bool usesAccumulator = false;
};
} // namespace

/// Returns the conditions of assertions and the indices of reads, in order.
static SmallVector<OpOperand *> findCheckedScalars(linalg::LinalgOp op) {
  SmallVector<OpOperand *> checked;
  for (Operation &nested : *op.getBlock()) {
    if (isa<cf::AssertOp>(nested))
      checked.push_back(&nested.getOpOperand(0));
    auto read = dyn_cast<tensor::ExtractOp>(nested);
    if (!read)
      continue;
    for (auto [index, size] : llvm::zip_equal(
             read.getIndicesMutable(), read.getTensor().getType().getShape()))
      if (int64_t constant = getConstantIntValue(index.get()).value_or(-1);
          constant < 0 || constant >= size)
        checked.push_back(&index);
  }
  return checked;
}

/// Later stages hoist reads out of a reduction, although its checks are void if
/// it is empty.
static bool mayReduceNothing(linalg::LinalgOp op) {
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  return llvm::any_of(reductions,
                      [&](unsigned loop) { return sizes[loop] < 1; });
}

bool dyn::canCheckInFront(Operation *root) {
  auto op = cast<linalg::LinalgOp>(root);
  auto isUnderstood = [&](Operation &nested) {
    if (auto read = dyn_cast<tensor::ExtractOp>(nested))
      return read.getTensor().getParentBlock() != op.getBlock();
    return isa<cf::AssertOp, linalg::IndexOp, linalg::YieldOp>(nested) ||
           (isa_and_present<arith::ArithDialect, math::MathDialect>(
                nested.getDialect()) &&
            !mayTrap(&nested));
  };
  if (!llvm::all_of(*op.getBlock(), isUnderstood))
    return false;
  SmallVector<OpOperand *> checked = findCheckedScalars(op);
  return checked.empty() ||
         (op.hasPureTensorSemantics() && checked.size() <= kMaxChecks &&
          !mayReduceNothing(op) &&
          llvm::none_of(checked, [&](OpOperand *scalar) {
            return Slice(op, scalar->get()).usesAccumulator;
          }));
}

/// Builds `scalar` as the body of `op` computes it at `indices`.
static Value buildScalar(BufferBuilder &builder, linalg::LinalgOp op,
                         Value scalar, const Slice &slice, ValueRange indices) {
  IRMapping mapping;
  for (OpOperand *input : op.getDpsInputOperands()) {
    Value argument = op.getMatchingBlockArgument(input);
    if (!slice.values.contains(argument))
      continue;
    Value element = input->get();
    if (isa<TensorType>(element.getType()))
      element = tensor::ExtractOp::create(
          builder, element,
          *affine::expandAffineMap(builder, builder.getLoc(),
                                   op.getMatchingIndexingMap(input), indices));
    mapping.map(argument, element);
  }
  for (Operation &nested : *op.getBlock()) {
    if (auto index = dyn_cast<linalg::IndexOp>(nested))
      mapping.map(index.getResult(), indices[index.getDim()]);
    else if (llvm::any_of(nested.getResults(), [&](Value result) {
               return slice.values.contains(result);
             }))
      builder.clone(nested, mapping);
  }
  return mapping.lookupOrDefault(scalar);
}

static void check(BufferBuilder &builder, OpOperand &use, Value scalar) {
  if (auto assertion = dyn_cast<cf::AssertOp>(use.getOwner())) {
    cf::AssertOp::create(builder, assertion.getLoc(), scalar,
                         assertion.getMsg());
    return;
  }
  Value size = builder.createOrFold<tensor::DimOp>(
      use.getOwner()->getOperand(0), use.getOperandNumber() - 1);
  dynrt::CheckOp::create(
      builder, use.getOwner()->getLoc(),
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, scalar, size),
      "index {} is out of range for an axis of size {}",
      ValueRange{scalar, size});
}

void dyn::checkInFront(Operation *root) {
  auto op = cast<linalg::LinalgOp>(root);
  SmallVector<OpOperand *> checked = findCheckedScalars(op);
  if (checked.empty())
    return;
  BufferBuilder builder(op);
  SmallVector<Value> sizes(op.getNumLoops());
  Value steps = builder.getIndex(1);
  for (auto [loop, size] : llvm::enumerate(sizes)) {
    Value operand;
    unsigned axis = 0;
    (void)op.mapIterationSpaceDimToOperandDim(loop, operand, axis);
    size = builder.createOrFold<tensor::DimOp>(operand, axis);
    steps = builder.createOrFold<arith::MinSIOp>(size, steps);
  }
  // A loop that a scalar ignores matters only if it is empty.
  for (OpOperand *use : checked) {
    Slice slice(op, use->get());
    SmallVector<Value> bounds = {steps};
    for (unsigned loop : slice.loops.set_bits())
      bounds.push_back(sizes[loop]);
    builder.forEachPosition(bounds, [&](ValueRange position) {
      SmallVector<Value> indices(sizes.size(), position.front());
      for (auto [loop, index] :
           llvm::zip(slice.loops.set_bits(), position.drop_front()))
        indices[loop] = index;
      check(builder, *use,
            buildScalar(builder, op, use->get(), slice, indices));
    });
  }
  for (cf::AssertOp assertion :
       llvm::make_early_inc_range(op.getBlock()->getOps<cf::AssertOp>()))
    assertion.erase();
}
