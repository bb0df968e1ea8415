//===- ExternalCalls.cpp --------------------------------------------------===//
//
// The calling conventions of functions that a program only declares.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ExternalCalls.h"

#include "BufferBuilder.h"
#include "DynTensor/Conversion/ElementTypes.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::dyn;
using dyntensor::Passing;

static LogicalResult checkTypes(func::FuncOp function, TypeRange types,
                                StringRef verb,
                                function_ref<bool(Type)> isAllowed) {
  for (Type type : types)
    if (!isAllowed(type))
      return emitError(function.getLoc())
             << "the external function @" << function.getName() << " cannot "
             << verb << " " << type;
  return success();
}

//===----------------------------------------------------------------------===//
// C functions
//===----------------------------------------------------------------------===//

static Type getCType(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor ? getMemRefType(tensor) : type;
}

static bool canPassToC(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor ? getRuntimeType(tensor.getElementType()).has_value()
                : !isa<ArrayType>(type);
}

static LogicalResult checkCSignature(func::FuncOp function) {
  ArrayRef<Type> results = function.getResultTypes();
  if (failed(checkTypes(function, function.getArgumentTypes(), "take",
                        canPassToC)) ||
      failed(checkTypes(function, results, "return", [](Type type) {
        return canPassToC(type) && !isa<UnrankedTensorType>(type);
      })))
    return failure();
  // LLVM and C disagree on how to return a struct.
  StringRef wrapper = LLVM::LLVMDialect::getEmitCWrapperAttrName();
  if ((results.size() > 1 ||
       llvm::any_of(results, llvm::IsaPred<TensorType, BaseMemRefType>)) &&
      !function->hasAttr(wrapper))
    return emitError(function.getLoc())
           << "the external function @" << function.getName()
           << " returns more than a scalar, so it must be a function of the "
              "host, or have the attribute '"
           << wrapper << "'";
  return success();
}

/// Returns null if the rank of a tensor is known only at run time.
static Value passToC(BufferBuilder &builder, Value value) {
  if (!isa<TensorType>(value.getType()))
    return value;
  if (isa<RankedTensorType>(value.getType()))
    return builder.borrow(value);
  auto cast = value.getDefiningOp<tensor::CastOp>();
  if (!cast || !cast.getSource().getType().hasRank())
    return nullptr;
  return memref::CastOp::create(builder, getCType(value.getType()),
                                builder.borrow(cast.getSource()));
}

static LogicalResult buildCCall(func::CallOp call, func::FuncOp function) {
  BufferBuilder builder(call);
  SmallVector<Value> arguments;
  for (Value operand : call.getOperands())
    if (!arguments.emplace_back(passToC(builder, operand)))
      return call.emitOpError("cannot pass a tensor of unknown rank to C");
  auto lowered = func::CallOp::create(builder, function, arguments);
  for (auto [result, returned] :
       llvm::zip_equal(call.getResults(), lowered.getResults())) {
    if (!isa<TensorType>(result.getType())) {
      result.replaceAllUsesWith(returned);
      continue;
    }
    result.replaceAllUsesWith(builder.copyToTensor(returned));
    memref::DeallocOp::create(builder, returned);
  }
  return success();
}

LogicalResult dyn::lowerCFunction(func::FuncOp function,
                                  ArrayRef<func::CallOp> calls) {
  if (failed(checkCSignature(function)))
    return failure();
  Builder builder(function.getContext());
  function.setFunctionType(builder.getFunctionType(
      llvm::map_to_vector(function.getArgumentTypes(), getCType),
      llvm::map_to_vector(function.getResultTypes(), getCType)));
  // C compilers expect the caller to widen small integers.
  for (auto [position, type] : llvm::enumerate(function.getArgumentTypes()))
    if (type.isInteger() && type.getIntOrFloatBitWidth() < 32 &&
        !function.getArgAttr(position, LLVM::LLVMDialect::getZExtAttrName()) &&
        !function.getArgAttr(position, LLVM::LLVMDialect::getSExtAttrName()))
      function.setArgAttr(position,
                          type.isInteger(1) || type.isUnsignedInteger()
                              ? LLVM::LLVMDialect::getZExtAttrName()
                              : LLVM::LLVMDialect::getSExtAttrName(),
                          builder.getUnitAttr());
  // Or else LLVM would take a function named `abs` or `log` to be pure.
  if (!function->hasAttr("passthrough"))
    function->setAttr("passthrough", builder.getStrArrayAttr({"nobuiltin"}));

  for (func::CallOp call : calls) {
    if (failed(buildCCall(call, function)))
      return failure();
    call.erase();
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Functions of the host
//===----------------------------------------------------------------------===//

static bool canPassToHost(Type type) {
  if (isa<ShapedType>(type) &&
      (!isa<RankedTensorType, MemRefType>(type) ||
       cast<ShapedType>(type).getRank() > dyntensor::kMaxRank))
    return false;
  return getRuntimeType(getElementTypeOrSelf(type)).has_value();
}

static Passing getPassing(Type type) {
  return isa<MemRefType>(type)   ? Passing::Buffer
         : isa<TensorType>(type) ? Passing::Tensor
                                 : Passing::Scalar;
}

/// Returns the type of the tensor as which a value travels.
static RankedTensorType getCarrierType(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return RankedTensorType::get(shaped ? shaped.getShape() : ArrayRef<int64_t>(),
                               getElementTypeOrSelf(type));
}

/// Returns per result its passing, element type, rank and sizes.
static SmallVector<int64_t> describeResults(TypeRange types) {
  SmallVector<int64_t> words;
  for (Type type : types) {
    RankedTensorType carrier = getCarrierType(type);
    words.append(
        {static_cast<int64_t>(getPassing(type)),
         static_cast<int64_t>(*getRuntimeType(carrier.getElementType())),
         carrier.getRank()});
    for (int64_t size : carrier.getShape())
      words.push_back(ShapedType::isDynamic(size) ? -1 : size);
  }
  return words;
}

template <typename T>
static Value buildVector(BufferBuilder &builder, ArrayRef<T> elements) {
  auto type = RankedTensorType::get(static_cast<int64_t>(elements.size()),
                                    builder.getIntegerType(8 * sizeof(T)));
  return arith::ConstantOp::create(builder,
                                   DenseElementsAttr::get(type, elements));
}

static Value passToHost(BufferBuilder &builder, Value value) {
  Type type = value.getType();
  if (isa<TensorType>(type))
    return value;
  if (isa<MemRefType>(type))
    return builder.copyToTensor(value);
  return tensor::FromElementsOp::create(builder, getCarrierType(type), value);
}

static Value takeFromHost(BufferBuilder &builder, Value tensor, Type type) {
  if (isa<TensorType>(type))
    return tensor;
  if (!isa<MemRefType>(type))
    return tensor::ExtractOp::create(builder, tensor, ValueRange());
  Value source = builder.borrow(tensor);
  Value memref = memref::AllocOp::create(
      builder, cast<MemRefType>(source.getType()),
      tensor::createDynamicDimValues(builder, builder.getLoc(), tensor));
  builder.copy(source, memref);
  return memref;
}

/// Leaves alone a memref that the host has not changed, as it may be constant.
static void copyBack(BufferBuilder &builder, Value hostCall,
                     OpOperand &operand) {
  ValueRange written = builder.callRuntime(
      "host_written", {hostCall, builder.getIndex(operand.getOperandNumber())},
      {getCarrierType(operand.get().getType()), builder.getIndexType()});
  Value source = builder.borrow(written[0]);
  auto branch = scf::IfOp::create(
      builder,
      arith::IndexCastOp::create(builder, builder.getI1Type(), written[1]),
      /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  builder.copy(source, operand.get());
}

static void buildHostCall(func::CallOp call) {
  BufferBuilder builder(call);
  SmallVector<int8_t> name(call.getCallee().bytes());
  name.push_back(0);
  Value hostCall =
      builder
          .callRuntime("host_begin",
                       {buildVector<int8_t>(builder, name),
                        builder.getIndex(call.getNumOperands()),
                        builder.getIndex(call.getNumResults()),
                        buildVector<int64_t>(
                            builder, describeResults(call.getResultTypes()))},
                       LLVM::LLVMPointerType::get(builder.getContext()))
          .front();
  for (auto [position, operand] : llvm::enumerate(call.getOperands()))
    builder.callRuntime(
        "host_pass",
        {hostCall, builder.getIndex(static_cast<int64_t>(position)),
         builder.getIndex(static_cast<int64_t>(getPassing(operand.getType()))),
         passToHost(builder, operand)});
  builder.callRuntime("host_call", hostCall);
  for (OpOperand &operand : call->getOpOperands())
    if (isa<MemRefType>(operand.get().getType()))
      copyBack(builder, hostCall, operand);
  for (OpResult result : call->getOpResults()) {
    Value tensor =
        builder
            .callRuntime("host_result",
                         {hostCall, builder.getIndex(result.getResultNumber())},
                         getCarrierType(result.getType()))
            .front();
    result.replaceAllUsesWith(takeFromHost(builder, tensor, result.getType()));
  }
  builder.callRuntime("host_end", hostCall);
}

LogicalResult dyn::lowerHostFunction(func::FuncOp function,
                                     ArrayRef<func::CallOp> calls) {
  auto canReturn = [](Type type) {
    return canPassToHost(type) && (!isa<MemRefType>(type) ||
                                   type == getMemRefType(getCarrierType(type)));
  };
  if (failed(checkTypes(function, function.getArgumentTypes(), "take",
                        canPassToHost)) ||
      failed(
          checkTypes(function, function.getResultTypes(), "return", canReturn)))
    return failure();
  for (func::CallOp call : calls) {
    buildHostCall(call);
    call.erase();
  }
  function.erase();
  return success();
}
