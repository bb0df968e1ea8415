//===- Arrays.cpp ---------------------------------------------------------===//
//
// Lowers the ops on tensor arrays.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

/// Returns the result type of `op` without the sizes that have yet to be
/// checked.
static Type getCertainType(Operation *op) {
  Type type = op->getResult(0).getType();
  if (!isa<ShapeOpInterface>(op))
    return type;
  ShapeContext context;
  ShapeInference shapes(context);
  (void)shapes.run(op);
  Shape certain = shapes.getResults().front();
  for (DataDependentSize size : shapes.getDataDependentSizes())
    certain[size.symbol->constant] = size.symbol;
  return getTensorType(certain, getElementTypeOrSelf(type));
}

Operation *dyn::lowerArrayOp(Lowering &lowering, Operation *op) {
  // The runtime's functions are named after the ops, and take their operands.
  auto call = [&](uint32_t consumed, ArrayRef<uint64_t> attributes = {}) {
    Type type = getCertainType(op);
    std::string callee = op->getName().stripDialect().str();
    if (llvm::any_of(op->getOperandTypes(),
                     llvm::IsaPred<UnrankedTensorType>) ||
        isa<UnrankedTensorType>(type))
      callee += "_boxed";
    SmallVector<Value> arguments = op->getOperands();
    for (uint64_t attribute : attributes)
      arguments.push_back(lowering.emit(static_cast<int64_t>(attribute)));
    return dynrt::CallOp::create(lowering, type, callee, arguments, consumed);
  };

  return TypeSwitch<Operation *, Operation *>(op)
      .Case<ArrayCreateOp, ArraySizeOp, ArrayReadOp, ArrayGatherOp>(
          [&](auto) { return call(/*consumed=*/0); })
      .Case<ArrayAppendOp, ArrayWriteOp, ArrayInsertOp, ArrayEraseOp,
            ArrayScatterOp, ArrayReserveOp, ExtendOp>(
          [&](auto) { return call(/*consumed=*/1); })
      .Case<ArrayConcatOp, ArrayUnstackOp, ArraySplitOp>(
          [&](auto typed) { return call(/*consumed=*/0, typed.getAxis()); })
      .Case([&](ArrayStackOp stack) {
        return call(/*consumed=*/0, {stack.getAxis(), stack.getAllowEmpty()});
      })
      .Case([&](tensor::RankOp rank) -> Operation * {
        TensorType type = rank.getTensor().getType();
        return type.hasRank()
                   ? arith::ConstantIndexOp::create(lowering, type.getRank())
                         .getOperation()
                   : call(/*consumed=*/0);
      })
      // Upstream's patterns move `tensor.dim` across the cast that unboxes.
      .Case([&](tensor::DimOp dim) -> Operation * {
        return dim.getSource().getType().hasRank()
                   ? nullptr
                   : call(/*consumed=*/0).getOperation();
      })
      .Default(nullptr);
}
