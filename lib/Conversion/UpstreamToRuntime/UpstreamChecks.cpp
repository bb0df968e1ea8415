//===- UpstreamChecks.cpp -------------------------------------------------===//
//
// Run-time checks for what upstream's ops leave undefined. Upstream's own
// verification covers fewer ops, and its messages cannot name the sizes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "UpstreamChecks.h"

#include "BufferBuilder.h"
#include "DynTensor/Analysis/Purity.h"
#include "DynTensor/Dialect/Dyn/Size.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;
using Relation = arith::CmpIPredicate;

/// What one `memref.alloca` may take of a thread's stack.
static constexpr int64_t kMaxStackBytes = int64_t(1) << 18;
/// More than any machine has, and far from overflow.
static constexpr int64_t kMaxHeapBytes = int64_t(1) << 46;

bool dyn::hasMonotoneMaps(Operation *op) {
  bool isMonotone = true;
  for (AffineMap map : cast<linalg::LinalgOp>(op).getIndexingMapsArray())
    map.walkExprs([&](AffineExpr expr) {
      auto constant = dyn_cast<AffineConstantExpr>(expr);
      isMonotone &= constant ? constant.getValue() >= 0
                             : expr.getKind() != AffineExprKind::Mod;
    });
  return isMonotone;
}

namespace {
class Checker : private BufferBuilder {
public:
  using BufferBuilder::BufferBuilder;

  void checkIndices(Value shaped, ValueRange indices) {
    for (auto [index, size] : llvm::zip_equal(indices, getSizes(shaped)))
      require(compare(Relation::ult, index, size),
              "index {} is out of range for an axis of size {}", {index, size});
  }

  void checkAxis(Value shaped, Value axis) {
    auto type = cast<ShapedType>(shaped.getType());
    if (!type.hasRank())
      return;
    Value rank = getIndex(type.getRank());
    require(compare(Relation::ult, axis, rank),
            "axis {} is out of range for rank {}", {axis, rank});
  }

  void checkNewSizes(ValueRange sizes) {
    for (Value size : sizes)
      require(compare(Relation::ule, size, getIndex(kMaxSize)),
              "{} is not a valid size", size);
  }

  template <typename AllocOpT>
  void checkAllocation(AllocOpT op, int64_t maxBytes) {
    checkNewSizes(op.getDynamicSizes());
    // Each factor divides the limit, since their product might overflow.
    Type element = op.getType().getElementType();
    int64_t elementBytes =
        element.isIntOrFloat()
            ? std::max(element.getIntOrFloatBitWidth() / 8, 1U)
            : sizeof(int64_t);
    Value room = getIndex(maxBytes / elementBytes);
    for (Value size : getValues(op.getMixedSizes()))
      room = createOrFold<arith::DivUIOp>(
          room, createOrFold<arith::MaxSIOp>(size, getIndex(1)));
    require(compare(Relation::ne, room, getIndex(0)),
            "cannot allocate more than {} bytes here", getIndex(maxBytes));
  }

  void checkAllocated(memref::AllocOp op) {
    InsertionGuard guard(*this);
    setInsertionPointAfter(op);
    Value address = memref::ExtractAlignedPointerAsIndexOp::create(*this, op);
    require(compare(Relation::ne, address, getIndex(0)), "out of memory", {});
  }

  void checkEqualSizes(ValueRange sizes, ValueRange expected) {
    for (auto [size, other] : llvm::zip_equal(sizes, expected))
      require(compare(Relation::eq, size, other),
              "an operand has size {} where {} is expected", {size, other});
  }

  void checkCast(memref::CastOp op) {
    auto type = dyn_cast<MemRefType>(op.getType());
    if (!type)
      return;
    Value source = op.getSource();
    if (!op.getSource().getType().hasRank()) {
      Value rank = memref::RankOp::create(*this, source);
      Value declared = getIndex(type.getRank());
      require(compare(Relation::eq, rank, declared),
              "a memref has rank {} where {} is expected", {rank, declared});
      SmallVector<int64_t> open(type.getRank(), ShapedType::kDynamic);
      auto layout =
          StridedLayoutAttr::get(getContext(), ShapedType::kDynamic, open);
      source =
          memref::CastOp::create(*this,
                                 MemRefType::get(open, type.getElementType(),
                                                 layout, type.getMemorySpace()),
                                 source);
    }
    SmallVector<Value> sizes = getSizes(source);
    for (auto [size, declared] : llvm::zip_equal(sizes, type.getShape()))
      if (ShapedType::isStatic(declared))
        checkEqualSizes(size, getIndex(declared));
    if (type.isStrided())
      checkLayout(source, sizes, type);
  }

  /// The stride of an axis matters only if it has several elements.
  void checkLayout(Value memref, ValueRange sizes, MemRefType type) {
    auto [strides, offset] = type.getStridesAndOffset();
    auto actual = memref::ExtractStridedMetadataOp::create(*this, memref);
    if (ShapedType::isStatic(offset))
      require(compare(Relation::eq, actual.getOffset(), getIndex(offset)),
              "a memref has offset {} where {} is expected",
              {actual.getOffset(), getIndex(offset)});
    for (auto [size, stride, declared] :
         llvm::zip_equal(sizes, actual.getStrides(), strides))
      if (ShapedType::isStatic(declared))
        require(createOrFold<arith::OrIOp>(
                    compare(Relation::ule, size, getIndex(1)),
                    compare(Relation::eq, stride, getIndex(declared))),
                "a memref has stride {} where {} is expected",
                {stride, getIndex(declared)});
  }

  void checkSlice(OffsetSizeAndStrideOpInterface op, Value whole) {
    SmallVector<Value> lengths = getValues(op.getMixedSizes());
    checkNewSizes(lengths);
    for (auto [offset, length, stride, size] :
         llvm::zip_equal(getValues(op.getMixedOffsets()), lengths,
                         getValues(op.getMixedStrides()), getSizes(whole))) {
      Value steps = createOrFold<arith::SubIOp>(length, getIndex(1));
      Value last = createOrFold<arith::AddIOp>(
          offset, createOrFold<arith::MulIOp>(steps, stride));
      // The second index bounds the stride, so that the last cannot overflow.
      Value second = createOrFold<arith::AddIOp>(
          offset,
          createOrFold<arith::MulIOp>(
              createOrFold<arith::MinSIOp>(steps, getIndex(1)), stride));
      Value fits = compare(Relation::ult, offset, size);
      for (Value index : {second, last})
        fits = createOrFold<arith::AndIOp>(fits,
                                           compare(Relation::ult, index, size));
      require(createOrFold<arith::OrIOp>(
                  fits, compare(Relation::eq, length, getIndex(0))),
              "a slice of {} elements from {} by {} does not fit an axis of "
              "size {}",
              {length, offset, stride, size});
    }
  }

  void checkInsertedSlice(tensor::InsertSliceOp op) {
    checkSlice(op, op.getDest());
    llvm::SmallBitVector dropped = op.getDroppedDims();
    SmallVector<Value> lengths;
    for (auto [axis, length] : llvm::enumerate(getValues(op.getMixedSizes())))
      if (!dropped[axis])
        lengths.push_back(length);
    checkEqualSizes(getSizes(op.getSource()), lengths);
  }

  void checkLoops(linalg::LinalgOp op) {
    SmallVector<Value> loops(op.getNumLoops());
    SmallVector<std::pair<AffineExpr, Value>> compound;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isa<TensorType, MemRefType>(operand.get().getType()))
        continue;
      for (auto [expr, size] :
           llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(),
                           getSizes(operand.get()))) {
        auto loop = dyn_cast<AffineDimExpr>(expr);
        if (!loop)
          compound.emplace_back(expr, size);
        else if (Value &known = loops[loop.getPosition()])
          checkEqualSizes(size, known);
        else
          known = size;
      }
    }
    if (compound.empty() || !hasMonotoneMaps(op))
      return;
    Value isEmpty = arith::ConstantIntOp::create(*this, 0, 1);
    SmallVector<Value> ends;
    for (Value size : loops) {
      isEmpty = createOrFold<arith::OrIOp>(
          isEmpty, compare(Relation::eq, size, getIndex(0)));
      ends.push_back(createOrFold<arith::SubIOp>(size, getIndex(1)));
    }
    for (auto [expr, size] : compound) {
      Value last = affine::expandAffineExpr(*this, getLoc(), expr, ends, {});
      require(createOrFold<arith::OrIOp>(isEmpty,
                                         compare(Relation::slt, last, size)),
              "index {} is out of range for an axis of size {}", {last, size});
    }
  }

  /// A counter that wrapped after the last step would start over.
  void checkCounter(Value lower, Value upper, Value step, bool isUnsigned) {
    if (isOneInteger(step))
      return;
    Relation less = isUnsigned ? Relation::ult : Relation::slt;
    require(compare(less, getInteger(step, 0), step),
            "the step of a loop must be positive", {});
    if (APInt constant;
        matchPattern(step, m_ConstantInt(&constant)) && constant.isZero())
      return;
    Value top = createOrFold<arith::SubIOp>(upper, getInteger(step, 1));
    Value last = createOrFold<arith::SubIOp>(
        top, createOrFold<arith::RemUIOp>(
                 createOrFold<arith::SubIOp>(top, lower), step));
    Value isEmpty = compare(arith::invertPredicate(less), lower, upper);
    require(createOrFold<arith::OrIOp>(
                isEmpty,
                compare(less, last, createOrFold<arith::AddIOp>(last, step))),
            "the counter of a loop overflows", {});
  }

  void checkCounters(LoopLikeOpInterface loop) {
    for (auto [lower, upper, step] :
         llvm::zip_equal(getValues(*loop.getLoopLowerBounds()),
                         getValues(*loop.getLoopUpperBounds()),
                         getValues(*loop.getLoopSteps())))
      checkCounter(lower, upper, step, /*isUnsigned=*/false);
  }

  void checkDivision(Operation *op) {
    Value dividend = op->getOperand(0);
    Value divisor = op->getOperand(1);
    Type type = getElementTypeOrSelf(divisor);
    require(compare(Relation::ne, divisor, getInteger(divisor, 0)),
            "division by zero", {});
    if (!isSignedDivision(op))
      return;
    unsigned width = type.isIndex() ? IndexType::kInternalStorageBitWidth
                                    : type.getIntOrFloatBitWidth();
    Value least = getConstant(
        divisor, getIntegerAttr(type, APInt::getSignedMinValue(width)));
    require(createOrFold<arith::OrIOp>(
                compare(Relation::ne, dividend, least),
                compare(Relation::ne, divisor, getInteger(divisor, -1))),
            "the quotient of the least integer and -1 overflows", {});
  }

private:
  SmallVector<Value> getValues(ArrayRef<OpFoldResult> mixed) {
    return getValueOrCreateConstantIndexOp(*this, getLoc(), mixed);
  }
  Value getInteger(Value like, int64_t value) {
    return getConstant(like, getIntegerAttr(getElementTypeOrSelf(like), value));
  }
  Value getConstant(Value like, TypedAttr integer) {
    if (auto vector = dyn_cast<VectorType>(like.getType()))
      integer = SplatElementsAttr::get(vector, Attribute(integer));
    return arith::ConstantOp::create(*this, integer);
  }
  Value compare(Relation relation, Value lhs, Value rhs) {
    return createOrFold<arith::CmpIOp>(relation, lhs, rhs);
  }
  /// A vector of conditions must hold in every lane.
  void require(Value condition, StringRef message, ValueRange values) {
    if (matchPattern(condition, m_One()))
      return;
    auto lanes = dyn_cast<VectorType>(condition.getType());
    if (!lanes) {
      dynrt::CheckOp::create(*this, condition, message, values);
    } else if (lanes.getRank() == 0) {
      require(vector::ExtractOp::create(*this, condition), message, values);
    } else if (lanes.getRank() == 1) {
      require(vector::ReductionOp::create(*this, vector::CombiningKind::AND,
                                          condition),
              message, values);
    } else {
      for (int64_t row : llvm::seq(lanes.getDimSize(0)))
        require(vector::ExtractOp::create(*this, condition, row), message,
                values);
    }
  }
};
} // namespace

void dyn::insertChecks(Operation *op) {
  Checker checker(op);
  TypeSwitch<Operation *>(op)
      .Case([&](tensor::ExtractOp read) {
        checker.checkIndices(read.getTensor(), read.getIndices());
      })
      .Case([&](tensor::InsertOp write) {
        checker.checkIndices(write.getDest(), write.getIndices());
      })
      .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp,
            memref::GenericAtomicRMWOp>([&](auto access) {
        checker.checkIndices(access.getMemref(), access.getIndices());
      })
      .Case<tensor::DimOp, memref::DimOp>([&](auto dim) {
        std::optional<int64_t> axis = dim.getConstantIndex();
        auto type = cast<ShapedType>(dim.getSource().getType());
        if (type.hasRank() && (!axis || *axis < 0 || *axis >= type.getRank()))
          checker.checkAxis(dim.getSource(), dim.getIndex());
      })
      .Case([&](tensor::EmptyOp empty) {
        checker.checkNewSizes(empty.getDynamicSizes());
      })
      .Case([&](memref::AllocaOp stack) {
        checker.checkAllocation(stack, kMaxStackBytes);
      })
      .Case([&](memref::AllocOp heap) {
        checker.checkAllocation(heap, kMaxHeapBytes);
        checker.checkAllocated(heap);
      })
      .Case<tensor::ExtractSliceOp, memref::SubViewOp>(
          [&](auto slice) { checker.checkSlice(slice, slice.getSource()); })
      .Case([&](tensor::InsertSliceOp slice) {
        checker.checkInsertedSlice(slice);
      })
      .Case([&](memref::CastOp cast) { checker.checkCast(cast); })
      .Case([&](linalg::LinalgOp linalgOp) { checker.checkLoops(linalgOp); })
      .Case([&](scf::ForOp loop) {
        checker.checkCounter(loop.getLowerBound(), loop.getUpperBound(),
                             loop.getStep(), loop.getUnsignedCmp());
      })
      .Case<scf::ForallOp, scf::ParallelOp>(
          [&](auto loop) { checker.checkCounters(loop); })
      .Default([&](Operation *) {
        if (isDivision(op) && mayTrap(op) &&
            !isa<TensorType>(op->getResult(0).getType()))
          checker.checkDivision(op);
      });
}
