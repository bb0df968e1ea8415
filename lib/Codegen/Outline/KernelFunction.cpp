//===- KernelFunction.cpp -------------------------------------------------===//
//
// Builds a function on flat buffers out of ops that refer to tensors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "KernelFunction.h"
#include "Analysis/Kernel.h"
#include "Analysis/Variation.h"
#include "Vectorize/IndexBuilder.h"
#include "Vectorize/VectorBuilder.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

static MemRefType getFlatType(Type tensor) {
  return MemRefType::get({ShapedType::kDynamic},
                         dynrt::getStorageType(getElementTypeOrSelf(tensor)));
}

/// Converts between an element and the way it is stored.
static Value convertStorage(ImplicitLocOpBuilder &builder, Value value,
                            Type type) {
  if (value.getType() == type)
    return value;
  if (value.getType().isInteger(1))
    return arith::ExtUIOp::create(builder, type, value);
  if (type.isInteger(1))
    return arith::TruncIOp::create(builder, type, value);
  if (type.isIndex() || value.getType().isIndex())
    return arith::IndexCastOp::create(builder, type, value);
  return buildSignCast(builder, value, type);
}

/// A float with many digits is likely a trained parameter. As an argument, it
/// lets kernels that differ in nothing else share their code.
static bool isWorthInlining(Value value) {
  APFloat real(0.0);
  if (!matchPattern(value, m_ConstantFloat(&real)))
    return matchPattern(value, m_Constant());
  bool hasManyDigits = false;
  real.convert(APFloat::BFloat(), APFloat::rmNearestTiesToEven, &hasManyDigits);
  return !hasManyDigits;
}

KernelFunction::KernelFunction(ImplicitLocOpBuilder &host, Value result)
    : host(host), result(result),
      function(func::FuncOp::create(host.getLoc(), "kernel",
                                    host.getFunctionType({}, {}))) {
  Block *entry = function->addEntryBlock();
  captured[result] =
      entry->addArgument(getFlatType(result.getType()), host.getLoc());
  entry->addArguments({host.getIndexType(), host.getIndexType()},
                      {host.getLoc(), host.getLoc()});
}

Value KernelFunction::capture(Value value, Type type) {
  Value &argument = captured[value];
  if (!argument) {
    arguments.push_back(value);
    argument =
        getBody()->insertArgument(arguments.size(), type, value.getLoc());
  }
  return argument;
}

Value KernelFunction::getBuffer(Value tensor) {
  return capture(tensor, getFlatType(tensor.getType()));
}

std::pair<Value, Value> KernelFunction::locate(ImplicitLocOpBuilder &builder,
                                               Value tensor,
                                               ValueRange indices) {
  return {getBuffer(tensor),
          IndexBuilder(builder).linearize(indices, getSizes(host, tensor))};
}

void KernelFunction::store(ImplicitLocOpBuilder &builder, Value element,
                           std::pair<Value, Value> place) {
  auto [buffer, offset] = place;
  memref::StoreOp::create(
      builder, convertStorage(builder, element, getElementTypeOrSelf(buffer)),
      buffer, offset);
}

void KernelFunction::flattenReads(Block &block, Locator locate) {
  block.walk([&](Operation *read) {
    if (!isRead(read) || !isa<TensorType>(read->getOperand(0).getType()))
      return;
    ImplicitLocOpBuilder builder(read->getLoc(), read);
    auto [buffer, offset] =
        locate(builder, read->getOperand(0), read->getOperands().drop_front());
    if (!isa<tensor::ExtractOp>(read))
      return read->setOperands({buffer, offset});
    Value element = read->getResult(0);
    element.replaceAllUsesWith(
        convertStorage(builder, memref::LoadOp::create(builder, buffer, offset),
                       element.getType()));
    read->erase();
  });
}

FailureOr<OwningOpRef<func::FuncOp>> KernelFunction::finish() {
  auto builder = OpBuilder::atBlockEnd(getBody());
  func::ReturnOp::create(builder, host.getLoc());
  llvm::MapVector<Value, SmallVector<OpOperand *>> outer;
  function->walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (!function->getBody().isAncestor(use.get().getParentRegion()))
        outer[use.get()].push_back(&use);
  });
  builder.setInsertionPointToStart(getBody());
  for (auto &[value, uses] : outer) {
    Type type = value.getType();
    if (!type.isIndex() &&
        (!type.isIntOrFloat() || type.getIntOrFloatBitWidth() > 64))
      return result.getDefiningOp()->emitError(
                 "a kernel may use tensors only through tensor.extract, and "
                 "otherwise scalars, but this one uses ")
             << type;
    Value inner = isWorthInlining(value)
                      ? builder.clone(*value.getDefiningOp())->getResult(0)
                      : capture(value, type);
    for (OpOperand *use : uses)
      use->set(inner);
  }
  function->setFunctionType(
      host.getFunctionType(getBody()->getArgumentTypes(), {}));
  function->setPrivate();
  (*function)->setAttr(dynrt::kKernelAttrName, host.getUnitAttr());
  return std::move(function);
}

dynrt::LaunchOp KernelFunction::buildLaunch(StringAttr name,
                                            ArrayRef<OpFoldResult> sizes,
                                            Value work) {
  return dynrt::LaunchOp::create(
      host, result.getType(), name, arguments,
      getValueOrCreateConstantIndexOp(host, host.getLoc(), sizes), work);
}
