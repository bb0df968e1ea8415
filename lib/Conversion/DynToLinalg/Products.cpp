//===- Products.cpp -------------------------------------------------------===//
//
// Lowers matrix products, and builds the structured ops that convolutions share
// with them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Products.h"
#include "DynTensor/Dialect/Dyn/Precision.h"
#include "DynTensor/Dialect/Kernel/MicroKernels.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

static Value skipSignedness(Value scalar) {
  auto cast = scalar.getDefiningOp<UnrealizedConversionCastOp>();
  return cast ? cast.getInputs().front() : scalar;
}

Value dyn::getStoredOperand(Value tensor) {
  auto generic = tensor.getDefiningOp<linalg::GenericOp>();
  if (!generic || generic.getNumDpsInputs() != 1 ||
      generic.getNumReductionLoops() != 0)
    return tensor;
  Value source = generic.getInputs().front();
  Block &body = *generic.getBody();
  Operation *widening = body.getTerminator()->getOperand(0).getDefiningOp();
  auto type = cast<RankedTensorType>(tensor.getType());
  Type stored = getElementTypeOrSelf(source);
  // Floats are widened one at a time, unless they are packed.
  bool isCheap = isa_and_present<arith::ExtFOp>(widening)
                     ? getComputeType(stored) == type.getElementType() &&
                           matchPattern(source, m_Constant())
                     : (stored.isUnsignedInteger()
                            ? isa_and_present<arith::ExtUIOp>(widening)
                            : isa_and_present<arith::ExtSIOp>(widening)) &&
                           !stored.isInteger(1);
  if (!isCheap ||
      skipSignedness(widening->getOperand(0)) != body.getArgument(0) ||
      source.getType() != type.clone(stored))
    return tensor;
  SmallVector<AffineMap> maps = generic.getIndexingMapsArray();
  for (auto [size, from, to] :
       llvm::zip_equal(type.getShape(), maps.front().getResults(),
                       maps.back().getResults()))
    if (size != 1 && from != to)
      return tensor;
  return source;
}

/// Returns false if a loop has no steps, or has two sizes. Then a check has
/// failed before, and linalg would refuse the op.
static bool hasSteps(ValueRange operands, ArrayRef<AffineMap> maps) {
  SmallVector<int64_t> sizes(maps.front().getNumDims(), ShapedType::kDynamic);
  for (auto [operand, map] : llvm::zip_equal(operands, maps)) {
    for (auto [size, index] :
         llvm::zip_equal(cast<ShapedType>(operand.getType()).getShape(),
                         map.getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop || ShapedType::isDynamic(size))
        continue;
      int64_t known = std::exchange(sizes[loop.getPosition()], size);
      if (size == 0 || (ShapedType::isStatic(known) && known != size))
        return false;
    }
  }
  return true;
}

Value dyn::buildContraction(Lowering &lowering, ArrayRef<Size> shape, Type type,
                            const Factor &lhs, const Factor &rhs,
                            arith::FastMathFlags flags) {
  Value zeros = lowering.buildParallel(
      shape, type, [&](ElementBuilder &builder, ValueRange) {
        return buildIdentity(builder, Reduction::Sum, type);
      });
  SmallVector<AffineMap> maps = AffineMap::inferFromExprList(
      {lhs.indices, rhs.indices,
       lowering.getMultiDimIdentityMap(shape.size()).getResults()},
      lowering.getContext());
  if (!hasSteps({lhs.tensor, rhs.tensor, zeros}, maps))
    return zeros;

  SmallVector<utils::IteratorType> iterators(shape.size(),
                                             utils::IteratorType::parallel);
  iterators.resize(maps.front().getNumDims(), utils::IteratorType::reduction);
  auto buildStep = [&](OpBuilder &nested, Location, ValueRange elements) {
    ElementBuilder builder = lowering.getElementBuilder(nested.getBlock());
    auto values = llvm::map_to_vector(elements, [&](Value element) {
      Type stored = element.getType();
      return builder.convert(
          builder.setSignedness(element, getSignlessType(stored)), stored,
          type);
    });
    Value term = buildProductTerm(builder, values[0], values[1], flags);
    Value sum =
        buildCombination(builder, Reduction::Sum, type, values[2], term);
    linalg::YieldOp::create(builder, builder.setSignedness(sum, type));
  };
  Value sums = linalg::GenericOp::create(lowering, zeros.getType(),
                                         ValueRange{lhs.tensor, rhs.tensor},
                                         zeros, maps, iterators, buildStep)
                   .getResult(0);
  lowering.getShapes().bind(sums, shape);
  return sums;
}

//===----------------------------------------------------------------------===//
// Matrix products
//===----------------------------------------------------------------------===//

/// Returns a matrix without the batch axes that it is broadcast along, and with
/// the whole size of those that it may be.
static Factor alignBatch(Lowering &lowering, Value matrix, ArrayRef<Size> batch,
                         AffineExpr row, AffineExpr column) {
  matrix = getStoredOperand(matrix);
  Shape own = lowering.getShapes().getShape(matrix);
  ArrayRef<Size> ownBatch = ArrayRef(own).drop_back(2);
  size_t first = batch.size() - ownBatch.size();

  Factor factor{matrix, {}};
  SmallVector<size_t> kept;
  Shape aligned;
  for (auto [axis, size] : llvm::enumerate(ownBatch)) {
    if (size.is(1) && !batch[first + axis].is(1))
      continue;
    kept.push_back(axis);
    aligned.push_back(batch[first + axis]);
    factor.indices.push_back(lowering.getAffineDimExpr(first + axis));
  }
  factor.indices.append({row, column});
  if (llvm::equal(aligned, ownBatch,
                  [](Size lhs, Size rhs) { return eq(lhs, rhs).isTrue(); }))
    return factor;

  llvm::append_range(aligned, ArrayRef(own).take_back(2));
  factor.tensor = lowering.buildParallel(
      aligned, getElementTypeOrSelf(matrix),
      [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> source(ownBatch.size(), builder.getIndex(0));
        for (auto [axis, index] : llvm::zip_first(kept, indices))
          source[axis] =
              builder.broadcastIndices(own[axis], batch[first + axis], index)
                  .front();
        llvm::append_range(source, indices.take_back(2));
        return builder.read(matrix, source);
      });
  return factor;
}

Value dyn::lowerOp(Lowering &lowering, MatMulOp op, ArrayRef<Size> shape) {
  ArrayRef<Size> batch = shape.drop_back(2);
  AffineExpr m = lowering.getAffineDimExpr(batch.size());
  AffineExpr n = lowering.getAffineDimExpr(batch.size() + 1);
  AffineExpr k = lowering.getAffineDimExpr(batch.size() + 2);
  Factor lhs = alignBatch(lowering, op.getLhs(), batch, m, k);
  Factor rhs = alignBatch(lowering, op.getRhs(), batch, k, n);
  Type type = op.getType().getElementType();
  Value sums = buildContraction(lowering, shape, getComputeType(type), lhs, rhs,
                                lowering.getProductFlags(op));
  if (op->hasAttr(kMayQuantizeAttrName) && lowering.targetsKernels)
    sums.getDefiningOp()->setDiscardableAttr(kernel::kQuantizableAttrName,
                                             lowering.getUnitAttr());
  return finishReduction(lowering, sums, type);
}

//===----------------------------------------------------------------------===//
// Convolutions
//===----------------------------------------------------------------------===//

Value dyn::splitAxis(Lowering &lowering, Value tensor, size_t axis, Size groups,
                     Size groupSize) {
  Shape shape = lowering.getShapes().getShape(tensor);
  shape[axis] = groupSize;
  shape.insert(shape.begin() + axis, groups);
  return lowering.buildParallel(
      shape, getElementTypeOrSelf(tensor),
      [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> source = indices;
        source[axis] = linearize(builder, indices.slice(axis, 2),
                                 ArrayRef(shape).slice(axis, 2));
        source.erase(source.begin() + axis + 1);
        return builder.read(tensor, source);
      });
}

void dyn::splitFeature(ElementBuilder &builder, SmallVectorImpl<Value> &indices,
                       size_t axis, Size groupSize) {
  // There are no features if the size is 0, but the division may be hoisted.
  Value size = builder.emit(max(groupSize, 1));
  Value group = builder.make<arith::DivUIOp>(indices[axis], size);
  indices[axis] = builder.make<arith::RemUIOp>(indices[axis], size);
  indices.insert(indices.begin() + axis, group);
}

Value dyn::buildConvolution(Lowering &lowering, const Convolution &convolution,
                            Type type, arith::FastMathFlags flags) {
  ShapeContext &shapes = lowering.getShapes();
  Shape filter = shapes.getShape(convolution.filter);
  size_t rank = convolution.resultSizes.size();
  // The groups, if any, and the features.
  ArrayRef<Size> features = ArrayRef(filter).drop_back(rank + 1);
  bool hasGroups = features.size() > 1;
  Shape shape = {shapes.getDim(convolution.input, 0)};
  llvm::append_range(shape, features);
  llvm::append_range(shape, convolution.resultSizes);

  auto getLoop = [&](size_t loop) { return lowering.getAffineDimExpr(loop); };
  Factor lhs{convolution.input, {getLoop(0)}};
  Factor rhs{convolution.filter, {getLoop(1)}};
  if (hasGroups) {
    lhs.tensor = splitAxis(lowering, lhs.tensor, 1, filter[0], filter[2]);
    lhs.indices.push_back(getLoop(1));
    rhs.indices.push_back(getLoop(2));
  }
  lhs.indices.push_back(getLoop(shape.size()));
  rhs.indices.push_back(getLoop(shape.size()));
  for (auto [axis, stride, dilation] :
       llvm::enumerate(convolution.strides, convolution.dilations)) {
    AffineExpr position = getLoop(shape.size() - rank + axis);
    AffineExpr tap = getLoop(shape.size() + 1 + axis);
    lhs.indices.push_back(position * stride + tap * dilation);
    rhs.indices.push_back(tap);
  }
  return buildContraction(lowering, shape, type, lhs, rhs, flags);
}
