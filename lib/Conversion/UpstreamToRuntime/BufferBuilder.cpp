//===- BufferBuilder.cpp --------------------------------------------------===//
//
// Lets code on memrefs read and write the buffers of tensors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BufferBuilder.h"

#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;

BaseMemRefType dyn::getMemRefType(TensorType tensor) {
  if (!tensor.hasRank())
    return UnrankedMemRefType::get(tensor.getElementType(), Attribute());
  return MemRefType::get(tensor.getShape(), tensor.getElementType());
}

BufferBuilder::~BufferBuilder() {
  for (Value tensor : borrowed)
    callRuntime("tensor_keep", tensor);
}

ValueRange BufferBuilder::callRuntime(StringRef callee, ValueRange arguments,
                                      TypeRange results, uint32_t consumed) {
  return dynrt::CallOp::create(*this, results, callee, arguments, consumed)
      .getResults();
}

Value BufferBuilder::getIndex(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

SmallVector<Value> BufferBuilder::getSizes(Value shaped) {
  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(cast<ShapedType>(shaped.getType()).getRank()))
    sizes.push_back(isa<TensorType>(shaped.getType())
                        ? createOrFold<tensor::DimOp>(shaped, axis)
                        : createOrFold<memref::DimOp>(shaped, axis));
  return sizes;
}

void BufferBuilder::forEachPosition(ValueRange sizes,
                                    function_ref<void(ValueRange)> body) {
  InsertionGuard guard(*this);
  Value zero = getIndex(0);
  Value one = getIndex(1);
  SmallVector<Value> position;
  for (Value size : sizes) {
    auto loop = scf::ForOp::create(*this, zero, size, one);
    position.push_back(loop.getInductionVar());
    setInsertionPointToStart(loop.getBody());
  }
  body(position);
}

Value BufferBuilder::view(Value tensor) {
  Location loc = getLoc();
  Type type = getMemRefType(cast<TensorType>(tensor.getType()));
  Type pointer = LLVM::LLVMPointerType::get(getContext());
  auto descriptor = MemRefDescriptor::poison(
      *this, loc, LLVMTypeConverter(getContext()).convertType(type));
  // With a null allocation, a callee that frees the memref does no harm.
  descriptor.setAllocatedPtr(*this, loc, LLVM::ZeroOp::create(*this, pointer));
  descriptor.setAlignedPtr(
      *this, loc, callRuntime("tensor_address", tensor, pointer).front());
  descriptor.setConstantOffset(*this, loc, 0);
  SmallVector<Value> sizes = getSizes(tensor);
  Value stride = arith::ConstantIntOp::create(*this, 1, 64);
  for (unsigned axis : llvm::reverse(llvm::seq<unsigned>(sizes.size()))) {
    Value size = createOrFold<arith::IndexCastOp>(getI64Type(), sizes[axis]);
    descriptor.setSize(*this, loc, axis, size);
    descriptor.setStride(*this, loc, axis, stride);
    stride = createOrFold<arith::MulIOp>(stride, size);
  }
  return UnrealizedConversionCastOp::create(*this, type, Value(descriptor))
      .getResult(0);
}

Value BufferBuilder::borrow(Value tensor) {
  borrowed.push_back(tensor);
  return view(tensor);
}

BufferBuilder::Destination BufferBuilder::beginWriting(Value tensor) {
  Value own =
      callRuntime("tensor_own", tensor, tensor.getType(), /*consumed=*/1)
          .front();
  return {own, view(own)};
}

Value BufferBuilder::finishWriting(Destination destination) {
  // A new value, so that no read of it can move in front of the writes.
  Value tensor = destination.tensor;
  return callRuntime("tensor_pass", tensor, tensor.getType(), /*consumed=*/1)
      .front();
}

void BufferBuilder::copy(Value source, Value target) {
  forEachPosition(getSizes(source), [&](ValueRange position) {
    memref::StoreOp::create(*this,
                            memref::LoadOp::create(*this, source, position),
                            target, position);
  });
}

Value BufferBuilder::copyToTensor(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  SmallVector<Value> dynamicSizes;
  for (auto [declared, size] :
       llvm::zip_equal(type.getShape(), getSizes(memref)))
    if (ShapedType::isDynamic(declared))
      dynamicSizes.push_back(size);
  Destination destination = beginWriting(tensor::EmptyOp::create(
      *this, type.getShape(), type.getElementType(), dynamicSizes));
  copy(memref, destination.memref);
  return finishWriting(destination);
}
