//===- IndexBuilder.cpp ---------------------------------------------------===//
//
// Builds arithmetic and loops on indices that are not negative.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexBuilder.h"

#include "VectorBuilder.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::dyn;

Value IndexBuilder::constant(int64_t value) {
  return buildIndex(builder, value);
}

Value IndexBuilder::get(OpFoldResult index) {
  return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), index);
}

Value IndexBuilder::ceilDivide(Value lhs, Value rhs) {
  Value sum = add(lhs, rhs);
  return divide(subtract(sum, constant(1)), rhs);
}

Value IndexBuilder::clamp(Value value, int64_t min, int64_t max) {
  Value raised = maximum(value, constant(min));
  return minimum(raised, constant(max));
}

Value IndexBuilder::takeDigit(Value &number, Value base) {
  Value digit = remainder(number, base);
  number = divide(number, base);
  return digit;
}

Value IndexBuilder::linearize(ValueRange indices, ArrayRef<OpFoldResult> sizes,
                              Value outer) {
  Value position = outer ? outer : constant(0);
  for (auto [index, size] : llvm::zip_equal(indices, sizes))
    position = add(multiply(position, size), index);
  return position;
}

std::pair<Value, Value> IndexBuilder::getShare(Value count, Value share,
                                               Value shares) {
  auto getStart = [&](Value which) {
    return divide(multiply(count, which), shares);
  };
  return {getStart(share), getStart(add(share, constant(1)))};
}

void IndexBuilder::repeat(Value begin, Value end, Value step,
                          function_ref<void(Value)> body) {
  buildFor(builder, begin, end, step, {}, [&](Value index, ValueRange) {
    body(index);
    return SmallVector<Value>();
  });
}
