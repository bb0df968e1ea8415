//===- KernelCalls.cpp ----------------------------------------------------===//
//
// Replaces calls of kernels by plain calls on buffers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "Expansions.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::dyn;

/// Returns a new, dense buffer with the elements of `tensor`, after checking
/// the sizes that the kernel states.
static Value copyToBuffer(LoopBuilder &builder, Value tensor, Type argument) {
  LoopBuilder::Values sizes = builder.getSizes(tensor);
  if (auto stated = dyn_cast<MemRefType>(argument))
    for (auto [size, expected] : llvm::zip_equal(sizes, stated.getShape()))
      if (ShapedType::isStatic(expected))
        builder.require(builder.isEqual(size, builder.getIndex(expected)),
                        "a tensor lacks a size that its kernel states");
  Value buffer = memref::AllocOp::create(
      builder, tensor::getMixedSizes(builder, builder.getLoc(), tensor),
      getElementTypeOrSelf(tensor));
  bufferization::MaterializeInDestinationOp::create(
      builder, Type(), tensor, buffer, /*restrict=*/false, /*writable=*/true);
  return buffer;
}

static bool admitsDense(Type argument) {
  auto type = dyn_cast<MemRefType>(argument);
  return !type || type.getLayout().isIdentity() ||
         llvm::all_of(
             ArrayRef(type.getStridesAndOffset().first)
                 .drop_back(type.isLastDimUnitStride() && type.getRank() > 0),
             ShapedType::isDynamic);
}

static LogicalResult expand(CallKernelOp call, func::FuncOp kernel) {
  if (!llvm::all_of(kernel.getArgumentTypes(), admitsDense))
    return call.emitOpError("has no form in upstream's dialects, since ")
           << call.getKernelAttr() << " states strides of its own";
  LoopBuilder builder(call.getLoc(), OpBuilder(call));
  LoopBuilder::Values buffers;
  LoopBuilder::Values arguments;
  for (auto [operand, type] :
       llvm::zip_equal(call->getOperands(), kernel.getArgumentTypes())) {
    if (!isa<TensorType>(operand.getType())) {
      arguments.push_back(operand);
      continue;
    }
    buffers.push_back(copyToBuffer(builder, operand, type));
    arguments.push_back(memref::CastOp::create(builder, type, buffers.back()));
  }
  func::CallOp::create(builder, kernel, arguments);
  for (auto [result, buffer] :
       llvm::zip_equal(call.getResults(),
                       ArrayRef(buffers).take_back(call.getNumResults())))
    result.replaceAllUsesWith(bufferization::ToTensorOp::create(
        builder, result.getType(), buffer, /*restrict=*/true,
        /*writable=*/true));
  call.erase();
  return success();
}

LogicalResult dyn::expandKernelCalls(ModuleOp module) {
  SymbolTableCollection symbols;
  WalkResult walk = module.walk([&](CallKernelOp call) -> WalkResult {
    return expand(call, symbols.lookupNearestSymbolFrom<func::FuncOp>(
                            call, call.getKernelAttr()));
  });
  return failure(walk.wasInterrupted());
}
