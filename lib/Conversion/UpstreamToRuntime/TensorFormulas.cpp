//===- TensorFormulas.cpp -------------------------------------------------===//
//
// Lowers the tensor ops that move elements to formulas, which fuse.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TensorFormulas.h"

#include "DynTensor/Dialect/Dyn/DynInterfaces.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::dyn;
using Values = SmallVector<Value>;

/// Each slice in a chain of insertions costs every element a test.
static constexpr unsigned kMaxInsertions = 8;

/// Builds a tensor of `type`, whose dynamic sizes are taken from `sizes`.
static Value generate(BufferBuilder &builder, RankedTensorType type,
                      ValueRange sizes,
                      function_ref<Value(ValueRange)> formula) {
  Values dynamicSizes;
  for (auto [size, declared] : llvm::zip_equal(sizes, type.getShape()))
    if (ShapedType::isDynamic(declared))
      dynamicSizes.push_back(size);
  Value empty = tensor::EmptyOp::create(builder, type, dynamicSizes);
  auto body = [&](OpBuilder &nested, Location, ValueRange) {
    OpBuilder::InsertionGuard guard(builder);
    builder.restoreInsertionPoint(nested.saveInsertionPoint());
    Values position;
    for (int64_t axis : llvm::seq(type.getRank()))
      position.push_back(linalg::IndexOp::create(builder, axis));
    linalg::YieldOp::create(builder, formula(position));
  };
  return linalg::GenericOp::create(
             builder, type, ValueRange(), empty,
             builder.getMultiDimIdentityMap(type.getRank()),
             SmallVector<utils::IteratorType>(type.getRank(),
                                              utils::IteratorType::parallel),
             body)
      .getResult(0);
}

static Values getValues(BufferBuilder &builder, ArrayRef<OpFoldResult> mixed) {
  return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), mixed);
}

static Value isBelow(BufferBuilder &builder, Value index, Value size) {
  return builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, index,
                                             size);
}

//===----------------------------------------------------------------------===//
// Slices
//===----------------------------------------------------------------------===//

Values dyn::locateInWhole(BufferBuilder &builder,
                          OffsetSizeAndStrideOpInterface slice,
                          const llvm::SmallBitVector &dropped,
                          ValueRange position) {
  Values indices = getValues(builder, slice.getMixedOffsets());
  Values strides = getValues(builder, slice.getMixedStrides());
  auto next = position.begin();
  for (auto [axis, index] : llvm::enumerate(indices))
    if (!dropped[axis])
      index = builder.createOrFold<arith::AddIOp>(
          index, builder.createOrFold<arith::MulIOp>(*next++, strides[axis]));
  return indices;
}

Value dyn::buildFormula(BufferBuilder &builder, tensor::ExtractSliceOp op) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  Values sizes;
  for (auto [axis, size] :
       llvm::enumerate(getValues(builder, op.getMixedSizes())))
    if (!dropped[axis])
      sizes.push_back(size);
  return generate(builder, op.getType(), sizes, [&](ValueRange position) {
    return tensor::ExtractOp::create(
        builder, op.getSource(), locateInWhole(builder, op, dropped, position));
  });
}

/// Returns true if `op` ends a short chain of insertions into a new tensor, all
/// of whose elements must then be written anyway.
static bool fillsNewTensor(tensor::InsertSliceOp op) {
  Operation *link = op;
  for (unsigned count = 0; count < kMaxInsertions; ++count) {
    link = cast<tensor::InsertSliceOp>(link).getDest().getDefiningOp();
    if (!link || link->getBlock() != op->getBlock())
      return false;
    if (!isa<tensor::InsertSliceOp>(link))
      return isa<ElementOpInterface, linalg::LinalgOp, tensor::EmptyOp>(link);
  }
  return false;
}

Value dyn::buildFormula(BufferBuilder &builder, tensor::InsertSliceOp op) {
  if (!op.hasUnitStride() || !fillsNewTensor(op))
    return nullptr;
  llvm::SmallBitVector dropped = op.getDroppedDims();
  Values sizes = builder.getSizes(op.getDest());
  Values offsets = getValues(builder, op.getMixedOffsets());
  Values lengths = getValues(builder, op.getMixedSizes());
  return generate(builder, op.getType(), sizes, [&](ValueRange position) {
    Value isInside = arith::ConstantIntOp::create(builder, 1, 1);
    Values source;
    for (auto [axis, index] : llvm::enumerate(position)) {
      Value inSlice = builder.createOrFold<arith::SubIOp>(index, offsets[axis]);
      if (!dropped[axis])
        source.push_back(inSlice);
      if (!isEqualConstantIntOrValue(lengths[axis], sizes[axis]))
        isInside = builder.createOrFold<arith::AndIOp>(
            isBelow(builder, inSlice, lengths[axis]), isInside);
    }
    auto read = [](Value tensor, ValueRange indices) {
      return [=](OpBuilder &arm, Location loc) {
        Value element = tensor::ExtractOp::create(arm, loc, tensor, indices);
        scf::YieldOp::create(arm, loc, element);
      };
    };
    return scf::IfOp::create(builder, isInside, read(op.getSource(), source),
                             read(op.getDest(), position))
        .getResult(0);
  });
}

//===----------------------------------------------------------------------===//
// Gathers and scatters
//===----------------------------------------------------------------------===//

namespace {
/// Relates the tensor that a gather reads or a scatter writes to its pieces.
/// Those have the axes of `indices` but the last, and then those of the whole,
/// of which the indexed ones have size 1 or are left out.
struct Indexing {
  int64_t getBatchRank() const { return indices.getType().getRank() - 1; }
  bool keepsAxes() const {
    return pieces.getRank() == getBatchRank() + whole.getType().getRank();
  }

  Values getPieceSizes(BufferBuilder &builder) const {
    Values sizes = builder.getSizes(indices);
    sizes.pop_back();
    for (auto [axis, size] : llvm::enumerate(builder.getSizes(whole))) {
      if (!llvm::is_contained(axes, static_cast<int64_t>(axis)))
        sizes.push_back(size);
      else if (keepsAxes())
        sizes.push_back(builder.getIndex(1));
    }
    return sizes;
  }

  /// Returns the indices in the whole, up to `rank`, of a position in the
  /// pieces.
  Values locate(BufferBuilder &builder, ValueRange position,
                int64_t rank) const {
    Values located;
    auto next = position.begin() + getBatchRank();
    for (int64_t axis : llvm::seq(rank)) {
      const int64_t *found = llvm::find(axes, axis);
      if (found == axes.end()) {
        located.push_back(*next++);
        continue;
      }
      next += keepsAxes();
      Values coordinate = position.take_front(getBatchRank());
      coordinate.push_back(builder.getIndex(found - axes.begin()));
      located.push_back(getValueOrCreateCastToIndexLike(
          builder, builder.getLoc(), builder.getIndexType(),
          tensor::ExtractOp::create(builder, indices, coordinate)));
    }
    return located;
  }

  TypedValue<RankedTensorType> whole;
  TypedValue<RankedTensorType> indices;
  ArrayRef<int64_t> axes;
  RankedTensorType pieces;
};
} // namespace

Value dyn::buildFormula(BufferBuilder &builder, tensor::GatherOp op) {
  Indexing indexing{op.getSource(), op.getIndices(), op.getGatherDims(),
                    op.getType()};
  return generate(builder, op.getType(), indexing.getPieceSizes(builder),
                  [&](ValueRange position) {
                    return tensor::ExtractOp::create(
                        builder, op.getSource(),
                        indexing.locate(builder, position,
                                        op.getSource().getType().getRank()));
                  });
}

Value dyn::buildFormula(BufferBuilder &builder, tensor::ScatterOp op) {
  Indexing indexing{op.getDest(), op.getIndices(), op.getScatterDims(),
                    op.getSource().getType()};
  Values sizes = indexing.getPieceSizes(builder);
  for (auto [size, expected] :
       llvm::zip_equal(builder.getSizes(op.getSource()), sizes))
    dynrt::CheckOp::create(builder,
                           builder.createOrFold<arith::CmpIOp>(
                               arith::CmpIPredicate::eq, size, expected),
                           "an operand has size {} where {} is expected",
                           ValueRange{size, expected});

  // The axes after the last indexed one make a row of consecutive elements.
  Values wholeSizes = builder.getSizes(op.getDest());
  int64_t rank = op.getScatterDims().back() + 1;
  sizes.pop_back_n(wholeSizes.size() - rank);
  auto type =
      RankedTensorType::get(indexing.pieces.getShape().take_front(sizes.size()),
                            builder.getI64Type());
  Value offsets = generate(builder, type, sizes, [&](ValueRange position) {
    Values indices = indexing.locate(builder, position, rank);
    for (int64_t axis : op.getScatterDims())
      cf::AssertOp::create(builder,
                           isBelow(builder, indices[axis], wholeSizes[axis]),
                           "an index of a scatter is out of range");
    indices.resize(wholeSizes.size(), builder.getIndex(0));
    Value offset = builder.getIndex(0);
    for (auto [index, size] : llvm::zip_equal(indices, wholeSizes))
      offset = builder.createOrFold<arith::AddIOp>(
          index, builder.createOrFold<arith::MulIOp>(size, offset));
    return arith::IndexCastOp::create(builder, builder.getI64Type(), offset);
  });
  return builder
      .callRuntime("scatter", {op.getDest(), offsets, op.getSource()},
                   op.getType(), /*consumed=*/1)
      .front();
}
