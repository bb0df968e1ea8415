//===- RTOps.cpp ----------------------------------------------------------===//
//
// The dynrt dialect: what lowered programs ask of the runtime.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/RT/RTOps.h"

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
