//===- Kernel.cpp ---------------------------------------------------------===//
//
// Finds kernels, their reads and their sizes, and clones their formulas.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::dyn;

std::vector<FormulaOp> dyn::collectKernels(Operation *root) {
  std::vector<FormulaOp> kernels;
  root->walk([&](FormulaOp kernel) { kernels.push_back(kernel); });
  return kernels;
}

SmallVector<kernel::AttentionOp> dyn::collectAttentions(Operation *root) {
  SmallVector<kernel::AttentionOp> attentions;
  root->walk([&](kernel::AttentionOp op) {
    if (op.getResult())
      attentions.push_back(op);
  });
  return attentions;
}

SmallVector<tensor::ExtractOp> dyn::getReads(FormulaOp kernel) {
  SmallVector<tensor::ExtractOp> reads;
  kernel.walk([&](tensor::ExtractOp read) { reads.push_back(read); });
  return reads;
}

std::optional<int64_t> dyn::getAxisOfIndex(FormulaOp kernel, Value index) {
  auto argument = dyn_cast<BlockArgument>(index);
  if (!argument || argument.getOwner() != kernel.getBody())
    return std::nullopt;
  return argument.getArgNumber();
}

Value dyn::inlineElement(OpBuilder &builder, FormulaOp kernel,
                         ValueRange indices) {
  return inlineElements(builder, kernel, {SmallVector<Value>(indices)}).front();
}

SmallVector<Value> dyn::inlineElements(OpBuilder &builder, FormulaOp kernel,
                                       ArrayRef<SmallVector<Value>> positions) {
  SmallVector<Value> elements;
  IRMapping mapping;
  for (auto [number, indices] : llvm::enumerate(positions)) {
    // The values that differ from those of the element before.
    DenseSet<Value> changed;
    for (auto [argument, index] :
         llvm::zip_equal(kernel.getBody()->getArguments(), indices)) {
      if (mapping.lookupOrNull(argument) != index)
        changed.insert(argument);
      mapping.map(argument, index);
    }
    auto isAffected = [&](Operation *user) {
      return llvm::any_of(
                 user->getOperands(),
                 [&](Value operand) { return changed.contains(operand); })
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    };
    for (Operation &op : kernel.getBody()->without_terminator()) {
      if (number > 0 && !op.walk(isAffected).wasInterrupted())
        continue;
      // Cloning keeps the block arguments that are mapped already.
      op.walk([&](Block *block) {
        for (Value argument : block->getArguments())
          mapping.erase(argument);
      });
      builder.clone(op, mapping);
      changed.insert_range(op.getResults());
    }
    elements.push_back(mapping.lookupOrDefault(kernel.getElement()));
  }
  return elements;
}

static void addProducers(FormulaOp kernel, Value value,
                         SetVector<Operation *> &producers) {
  Operation *op = value.getDefiningOp();
  if (!op || !kernel->isProperAncestor(op) || producers.contains(op))
    return;
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  for (Value input : inputs)
    addProducers(kernel, input, producers);
  producers.insert(op);
}

SetVector<Operation *> dyn::getProducers(FormulaOp kernel, Value value) {
  SetVector<Operation *> producers;
  addProducers(kernel, value, producers);
  return producers;
}

void dyn::eraseUnusedOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

bool dyn::growsInPlace(Value tensor) {
  auto call = tensor.getDefiningOp<dynrt::CallOp>();
  return call && call.getCallee() == "extend";
}

OpFoldResult dyn::getSize(OpBuilder &builder, Value tensor, int64_t axis) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (!type.isDynamicDim(axis))
    return builder.getIndexAttr(type.getDimSize(axis));
  if (auto op = tensor.getDefiningOp<DestinationStyleOpInterface>())
    return getSize(builder, op.getTiedOpOperand(cast<OpResult>(tensor))->get(),
                   axis);
  if (auto kernel = tensor.getDefiningOp<FormulaOp>())
    return kernel.getSizes()[axis];
  if (auto attention = tensor.getDefiningOp<kernel::AttentionOp>())
    return attention.getSizes()[axis];
  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
    return empty.getDynamicSize(axis);
  if (auto view = tensor.getDefiningOp<dynrt::ViewOp>())
    return view.getSizes()[axis];
  if (auto launch = tensor.getDefiningOp<dynrt::LaunchOp>())
    return launch.getSizes()[axis];
  // Equal sizes are recognised by their SSA values, so reuse the first.
  for (Operation *user : tensor.getUsers()) {
    auto dim = dyn_cast<tensor::DimOp>(user);
    if (!dim || dim.getConstantIndex() != axis ||
        dim->getBlock() != tensor.getParentBlock())
      continue;
    OpBuilder atSource(builder.getContext());
    atSource.setInsertionPointAfterValue(tensor);
    Value index = arith::ConstantIndexOp::create(atSource, dim.getLoc(), axis);
    dim->moveAfter(index.getDefiningOp());
    dim.getIndexMutable().set(index);
    return dim.getResult();
  }
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointAfterValue(tensor);
  return tensor::DimOp::create(builder, tensor.getLoc(), tensor, axis)
      .getResult();
}

SmallVector<OpFoldResult> dyn::getSizes(OpBuilder &builder, Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(cast<RankedTensorType>(tensor.getType()).getRank()),
      [&](int64_t axis) { return getSize(builder, tensor, axis); });
}

void dyn::setInsertionPointAfterSizes(OpBuilder &builder, Value tensor) {
  builder.setInsertionPointAfterValue(tensor);
  while (isa<tensor::DimOp, arith::ConstantOp>(*builder.getInsertionPoint()))
    builder.setInsertionPointAfter(&*builder.getInsertionPoint());
}
