//===- RTOps.cpp ----------------------------------------------------------===//
//
// The dynrt dialect: what lowered programs ask of the runtime.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/RT/RTOps.h"

#include "DynTensor/Dialect/RT/RuntimeFunctions.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::dynrt;

#include "DynTensor/Dialect/RT/RTDialect.cpp.inc"

#define GET_OP_CLASSES
#include "DynTensor/Dialect/RT/RTOps.cpp.inc"

void RTDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "DynTensor/Dialect/RT/RTOps.cpp.inc"
      >();
}

Type dynrt::getStorageType(Type elementType) {
  if (elementType.isIndex())
    return IntegerType::get(elementType.getContext(), 64);
  if (auto integer = dyn_cast<IntegerType>(elementType))
    return IntegerType::get(elementType.getContext(),
                            std::max(integer.getWidth(), 8U));
  return elementType;
}

SmallVector<char, 0> dynrt::getStorage(DenseElementsAttr elements) {
  if (elements.getElementType().isInteger(1))
    return llvm::to_vector_of<char, 0>(elements.getValues<bool>());
  ArrayRef<char> raw = elements.getRawData();
  SmallVector<char, 0> bytes;
  for (int64_t copies = elements.isSplat() ? elements.size() : 1; copies > 0;
       --copies)
    llvm::append_range(bytes, raw);
  return bytes;
}

LogicalResult CheckOp::canonicalize(CheckOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return rewriter.notifyMatchFailure(op, "the check may fail");
  rewriter.eraseOp(op);
  return success();
}

/// Returns what `kind` asks for, unless `type` is that.
static std::optional<StringRef> findMismatch(ValueKind kind, Type type) {
  auto require = [](bool holds, StringRef description) {
    return holds ? std::nullopt : std::optional(description);
  };
  switch (kind) {
  case ValueKind::Word:
    return require(type.isIndex() || type.isSignlessInteger(64),
                   "an index or an i64");
  case ValueKind::Float:
    return require(type.isF32(), "an f32");
  case ValueKind::Pointer:
    return require(isa<LLVM::LLVMPointerType>(type), "a pointer");
  case ValueKind::Tensor:
    return require(isa<RankedTensorType>(type), "a ranked tensor");
  case ValueKind::Array:
    // By name, since this dialect does not depend on dyn.
    return require(isa<UnrankedTensorType>(type) ||
                       type.getAbstractType().getName() == "dyn.array",
                   "an array or an unranked tensor");
  }
  llvm_unreachable("unknown kind of value");
}

static LogicalResult verifyTypes(CallOp op, StringRef role, TypeRange types,
                                 ArrayRef<Parameter> parameters) {
  if (types.size() != parameters.size())
    return op.emitOpError("needs ")
           << parameters.size() << " " << role << "s for '" << op.getCallee()
           << "', but has " << types.size();
  for (auto [index, type, parameter] : llvm::enumerate(types, parameters))
    if (std::optional<StringRef> needed = findMismatch(parameter.kind, type))
      return op.emitOpError("needs ")
             << *needed << " as " << role << " " << index << " of '"
             << op.getCallee() << "', but has " << type;
  return success();
}

LogicalResult CallOp::verify() {
  const RuntimeFunction *function = lookupRuntimeFunction(getCallee());
  if (!function || !function->consumed)
    return emitOpError("calls '")
           << getCallee() << "', which is no callee in Runtime/Functions.def";
  ArrayRef<Parameter> afterSite = function->parameters.drop_front();
  ArrayRef<Parameter> operands = afterSite.take_until(
      [](Parameter parameter) { return parameter.isResult; });
  if (failed(verifyTypes(*this, "operand", getOperandTypes(), operands)) ||
      failed(verifyTypes(*this, "result", getResultTypes(),
                         afterSite.drop_front(operands.size()))))
    return failure();
  if (getConsumed() != *function->consumed)
    return emitOpError("hands over ")
           << getConsumed() << " operands, but '" << getCallee()
           << "' consumes " << *function->consumed;
  return success();
}

template <typename OpT>
static LogicalResult verifySizes(OpT op) {
  int64_t rank = op.getType().getRank();
  if (static_cast<int64_t>(op.getSizes().size()) != rank)
    return op.emitOpError("needs ")
           << rank << " sizes, but has " << op.getSizes().size();
  return success();
}

LogicalResult ViewOp::verify() { return verifySizes(*this); }

LogicalResult PlaceholderOp::verify() { return verifySizes(*this); }

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  auto kernel = symbolTable.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getKernelAttr());
  if (!kernel)
    return emitOpError("refers to no function: ") << getKernelAttr();
  // The result, the part and the number of parts.
  size_t passed = getArguments().size() + 3;
  if (kernel.getNumArguments() != passed)
    return emitOpError("passes ")
           << passed << " arguments, but the kernel takes "
           << kernel.getNumArguments();
  return success();
}
