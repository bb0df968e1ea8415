//===- KernelOps.cpp ------------------------------------------------------===//
//
// Builders, verifiers and patterns of the kernel ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "DynTensor/Dialect/Kernel/MicroKernels.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::dyn::kernel;

#define GET_OP_CLASSES
#include "DynTensor/Dialect/Kernel/KernelOps.cpp.inc"

/// Adds a region whose block takes `count` indices, and inserts there.
static Block *addBody(OpBuilder &builder, OperationState &state, size_t count) {
  return builder.createBlock(state.addRegion(), {},
                             SmallVector<Type>(count, builder.getIndexType()),
                             SmallVector<Location>(count, state.location));
}

static LogicalResult verifyBody(Operation *op, size_t indices, size_t values) {
  Block &body = op->getRegion(0).front();
  if (body.getNumArguments() != indices ||
      !llvm::all_of(body.getArgumentTypes(), llvm::IsaPred<IndexType>))
    return op->emitOpError("needs a body that takes ") << indices << " indices";
  if (!isa<YieldOp>(body.back()) || body.back().getNumOperands() != values)
    return op->emitOpError("needs a body that ends in a 'kernel.yield' of ")
           << values;
  return success();
}

static LogicalResult verifyMicroKernel(Operation *op, StringRef name) {
  const MicroKernel *row = lookupMicroKernel(name);
  if (!row)
    return op->emitOpError("names '") << name << "', which is no micro-kernel";
  Type sum = row->getSumType(op->getContext());
  if (getElementTypeOrSelf(op->getResult(0)) != sum)
    return op->emitOpError("needs a sum of ") << sum << " for its micro-kernel";
  return success();
}

//===----------------------------------------------------------------------===//
// FormulaOp
//===----------------------------------------------------------------------===//

void FormulaOp::build(
    OpBuilder &builder, OperationState &state, ArrayRef<OpFoldResult> sizes,
    Type elementType,
    function_ref<Value(OpBuilder &, ValueRange)> buildElement) {
  auto [shape, dynamicSizes] = decomposeMixedValues(sizes);
  state.addOperands(dynamicSizes);
  state.addTypes(RankedTensorType::get(shape, elementType));
  OpBuilder::InsertionGuard guard(builder);
  Block *body = addBody(builder, state, sizes.size());
  YieldOp::create(builder, state.location,
                  buildElement(builder, body->getArguments()));
}

LogicalResult FormulaOp::verifyRegions() {
  RankedTensorType type = getType();
  if (getDynamicSizes().size() != type.getNumDynamicDims())
    return emitOpError("needs a size for each dynamic axis of ") << type;
  if (failed(verifyBody(*this, type.getRank(), 1)))
    return failure();
  if (getElement().getType() != type.getElementType())
    return emitOpError("yields ")
           << getElement().getType() << " for an element of " << type;
  return success();
}

SmallVector<OpFoldResult> FormulaOp::getSizes() {
  return getMixedValues(getType().getShape(), getDynamicSizes(), getContext());
}

int64_t dyn::kernel::getInnermostAxis(ArrayRef<int64_t> shape) {
  while (!shape.empty() && shape.back() == 1)
    shape = shape.drop_back();
  return static_cast<int64_t>(shape.size()) - 1;
}

int64_t FormulaOp::getInnermostAxis() {
  return kernel::getInnermostAxis(getType().getShape());
}

ArrayRef<int64_t> FormulaOp::getUnrolledAxes() {
  return kernel::getUnrolledAxes(*this).take_while(
      [&](int64_t axis) { return axis < getInnermostAxis(); });
}

/// A size must not keep a formula alive that fusion has done away with.
static LogicalResult forwardSize(tensor::DimOp op, PatternRewriter &rewriter) {
  auto formula = op.getSource().getDefiningOp<FormulaOp>();
  int64_t axis = op.getConstantIndex().value_or(-1);
  if (!formula || axis < 0 || axis >= formula.getType().getRank() ||
      !formula.getType().isDynamicDim(axis))
    return rewriter.notifyMatchFailure(op, "not a dynamic size of a formula");
  rewriter.replaceOp(op, cast<Value>(formula.getSizes()[axis]));
  return success();
}

void FormulaOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                            MLIRContext *) {
  patterns.add(forwardSize);
}

//===----------------------------------------------------------------------===//
// ContractOp
//===----------------------------------------------------------------------===//

void ContractOp::build(
    OpBuilder &builder, OperationState &state, ValueRange sizes, Value init,
    function_ref<std::array<Value, 2>(OpBuilder &, ValueRange)> buildFactors) {
  state.addOperands(init);
  state.addOperands(sizes);
  state.addTypes(init.getType());
  OpBuilder::InsertionGuard guard(builder);
  Block *body = addBody(builder, state, sizes.size());
  YieldOp::create(builder, state.location,
                  ArrayRef<Value>(buildFactors(builder, body->getArguments())));
}

static bool widensTo(Type factor, Type sum) {
  return factor == sum ||
         (factor.isIntOrFloat() &&
          isa<FloatType>(factor) == isa<FloatType>(sum) &&
          factor.getIntOrFloatBitWidth() < sum.getIntOrFloatBitWidth());
}

LogicalResult ContractOp::verifyRegions() {
  if (getSizes().empty())
    return emitOpError("needs a size");
  if (failed(verifyBody(*this, getSizes().size(), 2)))
    return failure();
  if (std::optional<StringRef> microKernel = getMicroKernel()) {
    if (!llvm::all_of(getFactors().getTypes(),
                      [](Type word) { return word.isSignlessInteger(32); }))
      return emitOpError("needs words of i32 for its micro-kernel");
    if (const MicroKernel *row = lookupMicroKernel(*microKernel);
        row && row->sumsHalves)
      return emitOpError("needs a micro-kernel with whole sums");
    return verifyMicroKernel(*this, *microKernel);
  }
  for (Type factor : getFactors().getTypes())
    if (!widensTo(factor, getType()))
      return emitOpError("cannot widen a factor of ")
             << factor << " to " << getType();
  return success();
}

SmallVector<Region *> ContractOp::getLoopRegions() { return {&getRegion()}; }

std::optional<SmallVector<Value>> ContractOp::getLoopInductionVars() {
  return llvm::to_vector_of<Value>(getBody()->getArguments());
}

std::optional<SmallVector<OpFoldResult>> ContractOp::getLoopLowerBounds() {
  return SmallVector<OpFoldResult>(getSizes().size(),
                                   getAsIndexOpFoldResult(getContext(), 0));
}

std::optional<SmallVector<OpFoldResult>> ContractOp::getLoopUpperBounds() {
  return getAsOpFoldResult(getSizes());
}

std::optional<SmallVector<OpFoldResult>> ContractOp::getLoopSteps() {
  return SmallVector<OpFoldResult>(getSizes().size(),
                                   getAsIndexOpFoldResult(getContext(), 1));
}

//===----------------------------------------------------------------------===//
// AttentionOp
//===----------------------------------------------------------------------===//

SmallVector<OpFoldResult> AttentionOp::getSizes() {
  SmallVector<OpFoldResult> sizes = getAsOpFoldResult(getBatch());
  sizes.append(
      {getAsOpFoldResult(getHeads()), getAsOpFoldResult(getQueries())});
  if (getInterleaved())
    std::swap(sizes.back(), sizes.end()[-2]);
  sizes.push_back(
      getAsIndexOpFoldResult(getContext(), getWidthAttr().getInt()));
  return sizes;
}

void AttentionOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &buffer : getBuffersMutable())
    effects.emplace_back(MemoryEffects::Write::get(), &buffer);
}

LogicalResult AttentionOp::verifyRegions() {
  if (getResult() ? getThreads() || !getBuffers().empty()
                  : !getThreads() || getBuffers().size() != NumBuffers)
    return emitOpError("needs either a result, or threads and ")
           << +NumBuffers << " buffers";
  if (getResult()) {
    SmallVector<int64_t> shape = decomposeMixedValues(getSizes()).first;
    if (failed(verifyCompatibleShape(shape, getResult().getType().getShape())))
      return emitOpError("has sizes that do not fit ") << getResult().getType();
  }

  Type real = Float32Type::get(getContext());
  Type index = IndexType::get(getContext());
  auto verifyPart = [&](Region &region, StringRef name, size_t indices,
                        ArrayRef<Type> types) -> LogicalResult {
    if (region.empty())
      return success();
    if (!llvm::equal(region.getArgumentTypes(),
                     SmallVector<Type>(getBatch().size() + indices, index)) ||
        !isa<YieldOp>(region.front().back()) ||
        !llvm::equal(region.front().back().getOperandTypes(), types))
      return emitOpError("needs a ")
             << name << " that takes " << getBatch().size() + indices
             << " indices, and yields " << types;
    return success();
  };
  bool dropsProducts =
      !getBias().empty() && getBias().front().back().getNumOperands() == 2;
  return success(
      succeeded(verifyPart(getQuery(), "query", 3, real)) &&
      succeeded(verifyPart(getKey(), "key", 3, real)) &&
      succeeded(verifyPart(getValue(), "value", 3, real)) &&
      succeeded(verifyPart(getBias(), "bias", 3,
                           SmallVector<Type>(dropsProducts ? 2 : 1, real))) &&
      succeeded(verifyPart(getWindow(), "window", 2, {index, index})) &&
      succeeded(verifyPart(getSink(), "sink", 2, real)));
}

//===----------------------------------------------------------------------===//
// Reads and dot products
//===----------------------------------------------------------------------===//

template <typename OpT>
static LogicalResult verifyRead(OpT op) {
  int64_t rank = cast<ShapedType>(op.getSource().getType()).getRank();
  if (rank == 0 || static_cast<int64_t>(op.getIndices().size()) != rank)
    return op.emitOpError("needs a source with axes, and an index for each");
  return success();
}

static void
getReadEffects(OpOperand &source,
               SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (isa<MemRefType>(source.get().getType()))
    effects.emplace_back(MemoryEffects::Read::get(), &source);
}

LogicalResult ReadPanelOp::verify() { return verifyRead(*this); }

void ReadPanelOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  getReadEffects(getSourceMutable(), effects);
}

LogicalResult ReadWordOp::verify() {
  Type element = getElementTypeOrSelf(getSource());
  if (!element.isInteger(8) && !element.isInteger(16) && !element.isBF16())
    return emitOpError("needs numbers of 8 or 16 bits, but has ") << element;
  return verifyRead(*this);
}

void ReadWordOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  getReadEffects(getSourceMutable(), effects);
}

LogicalResult DotOp::verify() {
  return verifyMicroKernel(*this, getMicroKernel());
}
