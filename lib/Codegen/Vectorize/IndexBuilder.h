//===- IndexBuilder.h -----------------------------------------------------===//
//
// Builds arithmetic and loops on indices that are not negative.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_VECTORIZE_INDEXBUILDER_H
#define DYNTENSOR_LIB_CODEGEN_VECTORIZE_INDEXBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace mlir::dyn {

/// Folds as it builds.
class IndexBuilder {
public:
  explicit IndexBuilder(ImplicitLocOpBuilder &builder) : builder(builder) {}

  Value constant(int64_t value);
  Value get(OpFoldResult index);

  Value add(Value lhs, OpFoldResult rhs) {
    return make<arith::AddIOp>(lhs, rhs);
  }
  Value subtract(Value lhs, OpFoldResult rhs) {
    return make<arith::SubIOp>(lhs, rhs);
  }
  Value multiply(Value lhs, OpFoldResult rhs) {
    return make<arith::MulIOp>(lhs, rhs);
  }
  Value divide(Value lhs, OpFoldResult rhs) {
    return make<arith::DivUIOp>(lhs, rhs);
  }
  Value remainder(Value lhs, OpFoldResult rhs) {
    return make<arith::RemUIOp>(lhs, rhs);
  }
  Value minimum(Value lhs, OpFoldResult rhs) {
    return make<arith::MinUIOp>(lhs, rhs);
  }
  Value maximum(Value lhs, OpFoldResult rhs) {
    return make<arith::MaxUIOp>(lhs, rhs);
  }
  Value ceilDivide(Value lhs, Value rhs);
  Value clamp(Value value, int64_t min, int64_t max);

  /// Returns the last digit of `number`, and leaves the others there.
  Value takeDigit(Value &number, Value base);
  /// Returns the row-major position of `indices`, in tensor `outer` of several.
  Value linearize(ValueRange indices, ArrayRef<OpFoldResult> sizes,
                  Value outer = {});
  /// Returns the start and the end of one of some even shares of `count`.
  std::pair<Value, Value> getShare(Value count, Value share, Value shares);

  void repeat(Value begin, Value end, Value step,
              function_ref<void(Value)> body);

private:
  template <typename OpT>
  Value make(Value lhs, OpFoldResult rhs) {
    return builder.createOrFold<OpT>(lhs, get(rhs));
  }

  ImplicitLocOpBuilder &builder;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_VECTORIZE_INDEXBUILDER_H
