//===- Winograd.cpp -------------------------------------------------------===//
//
// Which convolutions can run by Winograd's algorithm.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/Winograd.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

std::optional<ConstantData> dyn::getWinogradFilter(ConvOp op) {
  std::optional<ConstantData> filter = ConstantData::match(op.getFilter());
  if (!filter || filter->size() == 0 ||
      !filter->getType().getElementType().isF32() || op.getGroups() != 1)
    return std::nullopt;
  const int64_t window[] = {3, 3};
  const int64_t units[] = {1, 1};
  bool applies =
      llvm::equal(filter->getType().getShape().drop_front(2), window) &&
      llvm::equal(op.getStrides(), units) &&
      llvm::equal(op.getDilations(), units);
  return applies ? filter : std::nullopt;
}

DenseElementsAttr dyn::matchWinogradFilter(ConvOp op) {
  DenseElementsAttr filter;
  if (getWinogradFilter(op))
    matchPattern(op.getFilter(), m_Constant(&filter));
  return filter;
}
