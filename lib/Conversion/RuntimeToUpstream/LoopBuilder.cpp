//===- LoopBuilder.cpp ----------------------------------------------------===//
//
// Builds loops that read and write tensors element by element.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LoopBuilder.h"

#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;
using Values = LoopBuilder::Values;

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

Value LoopBuilder::getIndex(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value LoopBuilder::getBool(bool value) {
  return arith::ConstantIntOp::create(*this, value, 1);
}

Value LoopBuilder::multiply(ValueRange factors) {
  Value product = getIndex(1);
  for (Value factor : factors)
    product = multiply(factor, product);
  return product;
}

Value LoopBuilder::toIndex(Value integer) {
  return make<arith::IndexCastOp>(getIndexType(), integer);
}

Value LoopBuilder::toInteger(Value index, Type type) {
  return make<arith::IndexCastOp>(type, index);
}

Value LoopBuilder::linearize(ValueRange indices, ValueRange sizes) {
  Value position = getIndex(0);
  for (auto [index, size] : llvm::zip_equal(indices, sizes))
    position = add(index, multiply(size, position));
  return position;
}

void LoopBuilder::require(Value condition, StringRef message) {
  dynrt::CheckOp::create(*this, condition, message, ValueRange());
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

/// A negative size stays dynamic, since it lies behind a check that fails.
static SmallVector<OpFoldResult> foldSizes(ValueRange sizes) {
  SmallVector<OpFoldResult> folded(sizes.begin(), sizes.end());
  (void)foldDynamicOffsetSizeList(folded);
  return folded;
}

Value LoopBuilder::getSize(Value tensor, int64_t axis) {
  return make<tensor::DimOp>(tensor, axis);
}

Values LoopBuilder::getSizes(Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(cast<RankedTensorType>(tensor.getType()).getRank()),
      [&](int64_t axis) { return getSize(tensor, axis); });
}

Value LoopBuilder::read(Value tensor, ValueRange indices) {
  return tensor::ExtractOp::create(*this, tensor, indices);
}

Value LoopBuilder::write(Value element, Value tensor, ValueRange indices) {
  return tensor::InsertOp::create(
      *this, toElement(element, getElementTypeOrSelf(tensor)), tensor, indices);
}

Value LoopBuilder::buildEmpty(ValueRange sizes, Type elementType) {
  return tensor::EmptyOp::create(*this, foldSizes(sizes), elementType);
}

Value LoopBuilder::generate(ValueRange sizes, Type elementType,
                            function_ref<Value(ValueRange)> formula) {
  Value empty = buildEmpty(sizes, elementType);
  auto body = [&](OpBuilder &nested, Location loc, ValueRange) {
    linalg::YieldOp::create(
        nested, loc, buildAt(nested, [&] {
          Values indices;
          for (size_t axis : llvm::seq(sizes.size()))
            indices.push_back(linalg::IndexOp::create(*this, axis));
          return Values{toElement(formula(indices), elementType)};
        }));
  };
  return linalg::GenericOp::create(
             *this, empty.getType(), ValueRange(), empty,
             getMultiDimIdentityMap(sizes.size()),
             SmallVector<utils::IteratorType>(sizes.size(),
                                              utils::IteratorType::parallel),
             body)
      .getResult(0);
}

Value LoopBuilder::flatten(Value tensor) {
  int64_t rank = cast<RankedTensorType>(tensor.getType()).getRank();
  if (rank == 0)
    return tensor::FromElementsOp::create(*this, read(tensor, {}));
  if (rank == 1)
    return tensor;
  return tensor::CollapseShapeOp::create(
      *this, tensor, llvm::to_vector_of<int64_t, 2>(llvm::seq(rank)));
}

Value LoopBuilder::reshape(Value tensor, ValueRange sizes) {
  auto source = cast<RankedTensorType>(tensor.getType());
  RankedTensorType type =
      source.clone(decomposeMixedValues(foldSizes(sizes)).first);
  if (sizes.empty())
    return tensor::FromElementsOp::create(
        *this, type, read(tensor, Values(source.getRank(), getIndex(0))));
  if (llvm::is_contained(type.getShape(), 0))
    return buildEmpty(sizes, type.getElementType());
  if (sizes.size() == 1)
    return castTo(*this, getLoc(), flatten(tensor), type);
  if (source.hasStaticShape() && type.hasStaticShape())
    return tensor::ExpandShapeOp::create(
        *this, type, flatten(tensor),
        llvm::to_vector_of<int64_t, 2>(llvm::seq(type.getRank())));
  // Upstream can lower neither an `expand_shape` to several dynamic sizes, nor
  // a `reshape` to a list of indices.
  auto integers = llvm::map_to_vector(
      sizes, [&](Value size) { return toInteger(size, getI64Type()); });
  return tensor::ReshapeOp::create(
      *this, type, source.getRank() == 0 ? flatten(tensor) : tensor,
      tensor::FromElementsOp::create(*this, integers));
}

Value LoopBuilder::slice(Value tensor, int64_t axis, Value start,
                         Value length) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(*this, getLoc(), tensor);
  SmallVector<OpFoldResult> offsets(sizes.size(), getIndexAttr(0));
  offsets[axis] = start;
  sizes[axis] = length;
  return tensor::ExtractSliceOp::create(
      *this, tensor, offsets, sizes,
      SmallVector<OpFoldResult>(sizes.size(), getIndexAttr(1)));
}

Value LoopBuilder::place(Value part, Value whole, int64_t axis, Value start) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(*this, getLoc(), part);
  SmallVector<OpFoldResult> offsets(sizes.size(), getIndexAttr(0));
  offsets[axis] = start;
  return tensor::InsertSliceOp::create(
      *this, part, whole, offsets, sizes,
      SmallVector<OpFoldResult>(sizes.size(), getIndexAttr(1)));
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

Values LoopBuilder::buildAt(OpBuilder &nested, function_ref<Values()> build) {
  InsertionGuard guard(*this);
  restoreInsertionPoint(nested.saveInsertionPoint());
  return build();
}

Values LoopBuilder::forEach(Value begin, Value end, ValueRange inits,
                            Step step) {
  auto body = [&](OpBuilder &nested, Location loc, Value index,
                  ValueRange carried) {
    scf::YieldOp::create(nested, loc,
                         buildAt(nested, [&] { return step(index, carried); }));
  };
  return scf::ForOp::create(*this, begin, end, getIndex(1), inits, body)
      .getResults();
}

Values LoopBuilder::forEachPosition(
    ValueRange sizes, ValueRange inits,
    function_ref<Values(ValueRange, ValueRange)> step) {
  auto body = [&](OpBuilder &nested, Location, ValueRange indices,
                  ValueRange carried) {
    return buildAt(nested, [&] { return step(indices, carried); });
  };
  return scf::buildLoopNest(*this, getLoc(), Values(sizes.size(), getIndex(0)),
                            sizes, Values(sizes.size(), getIndex(1)), inits,
                            body)
      .results;
}

Values LoopBuilder::repeat(ValueRange inits,
                           function_ref<Values(ValueRange)> step) {
  auto test = [](OpBuilder &nested, Location loc, ValueRange carried) {
    scf::ConditionOp::create(nested, loc, carried.front(), carried);
  };
  auto body = [&](OpBuilder &nested, Location loc, ValueRange carried) {
    scf::YieldOp::create(nested, loc,
                         buildAt(nested, [&] { return step(carried); }));
  };
  return scf::WhileOp::create(*this, inits.getTypes(), inits, test, body)
      .getResults();
}

Values LoopBuilder::updateIf(Value condition, ValueRange unchanged,
                             function_ref<Values()> update) {
  auto onTrue = [&](OpBuilder &nested, Location loc) {
    scf::YieldOp::create(nested, loc, buildAt(nested, update));
  };
  auto onFalse = [&](OpBuilder &nested, Location loc) {
    scf::YieldOp::create(nested, loc, unchanged);
  };
  return scf::IfOp::create(*this, condition, onTrue, onFalse).getResults();
}
