//===- PackWeights.cpp ----------------------------------------------------===//
//
// Stores constants in the order in which contractions read them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Kernel.h"
#include "Analysis/Variation.h"
#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "Schedule/Schedule.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Guarded reads past the weights, as in a transposed convolution, make a
/// packed constant larger.
static constexpr uint64_t kMaxGrowth = 2;

namespace {
/// An index of the kernel, and how far it moves a read through its tensor.
struct Step {
  Value index;
  int64_t size;
  int64_t stride = 0;
};

/// A read as `columnOffsets[column] + sum(index * stride)`, outermost index
/// first.
struct StridedRead {
  Value column;
  SmallVector<int64_t> columnOffsets;
  SmallVector<Step> steps;

  /// Returns `index` in a column, if it depends on nothing else.
  std::optional<uint64_t> evaluate(Value index, uint64_t position) const {
    if (index == column)
      return position;
    if (std::optional<int64_t> constant = getConstantIntValue(index))
      return *constant;
    Operation *op = index.getDefiningOp();
    if (!isa_and_present<arith::DivUIOp, arith::RemUIOp>(op))
      return std::nullopt;
    std::optional<uint64_t> lhs = evaluate(op->getOperand(0), position);
    std::optional<int64_t> rhs = getConstantIntValue(op->getOperand(1));
    if (!lhs || !rhs || *rhs <= 0)
      return std::nullopt;
    return isa<arith::DivUIOp>(op) ? *lhs / *rhs : *lhs % *rhs;
  }

  /// Adds `index * factor`. Fails unless that is affine in the steps.
  LogicalResult add(Value index, int64_t factor) {
    if (evaluate(index, 0)) {
      for (auto [position, offset] : llvm::enumerate(columnOffsets))
        offset += static_cast<int64_t>(*evaluate(index, position) * factor);
      return success();
    }
    if (auto *step = llvm::find_if(
            steps, [&](const Step &step) { return step.index == index; });
        step != steps.end()) {
      step->stride += factor;
      return success(ShapedType::isStatic(step->size));
    }
    Operation *op = index.getDefiningOp();
    if (isa_and_present<arith::AddIOp, arith::SubIOp>(op))
      return success(succeeded(add(op->getOperand(0), factor)) &&
                     succeeded(add(op->getOperand(1),
                                   isa<arith::AddIOp>(op) ? factor : -factor)));
    std::optional<int64_t> scale = isa_and_present<arith::MulIOp>(op)
                                       ? getConstantIntValue(op->getOperand(1))
                                       : std::nullopt;
    return scale && llvm::isInt<32>(*scale)
               ? add(op->getOperand(0), factor * *scale)
               : failure();
  }
};
} // namespace

/// Returns the read as such a walk, if it is one and lies in a loop.
static std::optional<StridedRead>
matchStridedRead(tensor::ExtractOp read, Kernel kernel, int64_t columnAxis) {
  ArrayRef<int64_t> shape = kernel.getType().getShape();
  auto available =
      static_cast<uint64_t>(read.getTensor().getType().getNumElements());
  uint64_t count = shape[columnAxis];
  if (count == 0 || count > kMaxGrowth * available)
    return std::nullopt;
  StridedRead strided{
      kernel.getIndex(columnAxis), SmallVector<int64_t>(count), {}};
  for (int64_t axis : llvm::seq(columnAxis))
    strided.steps.push_back({kernel.getIndex(axis), shape[axis]});
  SmallVector<scf::ForOp> loops = getEnclosingLoops(read, kernel.getBody());
  for (scf::ForOp loop : llvm::reverse(loops))
    strided.steps.push_back(
        {loop.getInductionVar(),
         getStaticTripCount(loop).value_or(ShapedType::kDynamic)});

  for (auto [index, stride] :
       llvm::zip_equal(read.getIndices(),
                       computeStrides(read.getTensor().getType().getShape())))
    if (failed(strided.add(index, stride)))
      return std::nullopt;
  if (loops.empty() || llvm::all_equal(strided.columnOffsets))
    return std::nullopt;
  llvm::erase_if(strided.steps,
                 [](const Step &step) { return step.stride == 0; });

  // A read that slides over its tensor would multiply it.
  for (const Step &step : strided.steps)
    count = llvm::SaturatingMultiply<uint64_t>(count, step.size);
  if (count == 0 || count > kMaxGrowth * available)
    return std::nullopt;
  return strided;
}

/// Returns `panels x steps... x columns`. Positions outside `weights`, which a
/// branch keeps the kernel from reading, become zeros like the padding.
static DenseElementsAttr pack(DenseElementsAttr weights,
                              const StridedRead &read, int64_t columns) {
  auto size = static_cast<int64_t>(read.columnOffsets.size());
  ArrayRef<Step> outer = read.steps;
  SmallVector<int64_t> shape = {llvm::divideCeilSigned(size, columns)};
  for (const Step &step : outer)
    shape.push_back(step.size);
  shape.push_back(columns);
  auto type = RankedTensorType::get(shape, weights.getElementType());

  ArrayRef<char> source = weights.getRawData();
  int64_t count = weights.getNumElements();
  size_t elementBytes = source.size() / count;
  std::vector<char> packed(type.getNumElements() * elementBytes);
  int64_t rowsPerPanel = type.getNumElements() / shape.front() / columns;
  for (int64_t row = 0; row < shape.front() * rowsPerPanel; ++row) {
    int64_t firstColumn = row / rowsPerPanel * columns;
    int64_t start = 0;
    int64_t rest = row;
    for (const Step &step : llvm::reverse(outer)) {
      start += rest % step.size * step.stride;
      rest /= step.size;
    }
    for (int64_t lane = 0; lane < std::min(columns, size - firstColumn); ++lane)
      if (int64_t position = start + read.columnOffsets[firstColumn + lane];
          position >= 0 && position < count)
        std::memcpy(&packed[(row * columns + lane) * elementBytes],
                    &source[position * elementBytes], elementBytes);
  }
  return DenseElementsAttr::getFromRawBuffer(type, packed);
}

static void packWeights(Kernel kernel, const Target &target) {
  int64_t axis = getInnermostAxis(kernel.getType().getShape());
  Value index = axis >= 0 ? kernel.getIndex(axis) : Value();
  if (!index || kernel.getType().isDynamicDim(axis))
    return;
  int64_t columns = chooseTileWidth(kernel.getBody(), index,
                                    kernel.getType().getDimSize(axis), target)
                        .getColumns();

  for (tensor::ExtractOp read : kernel.getReads()) {
    DenseElementsAttr weights;
    if (!matchPattern(read.getTensor(), m_Constant(&weights)) ||
        weights.empty() || weights.isSplat() ||
        weights.getElementType() !=
            dynrt::getStorageType(weights.getElementType()))
      continue;
    std::optional<StridedRead> strided = matchStridedRead(read, kernel, axis);
    if (!strided)
      continue;

    ImplicitLocOpBuilder builder(read.getLoc(), kernel.getOperation());
    Value packed =
        arith::ConstantOp::create(builder, pack(weights, *strided, columns));
    Value width = arith::ConstantIndexOp::create(builder, columns);
    builder.setInsertionPoint(read);
    SmallVector<Value> indices = {
        arith::DivUIOp::create(builder, index, width)};
    for (const Step &step : strided->steps)
      indices.push_back(step.index);
    indices.push_back(arith::RemUIOp::create(builder, index, width));
    read.getTensorMutable().set(packed);
    read.getIndicesMutable().assign(indices);
    read->setAttr(kPaddedAttrName, builder.getUnitAttr());
  }
}

namespace {
struct PackWeightsPass final : dyn::impl::PackWeightsPassBase<PackWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    Target target = Target::fromFeatures(features);
    for (Kernel kernel : Kernel::collect(getOperation()))
      packWeights(kernel, target);
  }
};
} // namespace
