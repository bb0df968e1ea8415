//===- Quantized.h --------------------------------------------------------===//
//
// Recognises an operand of a product that is stored in 8 bits.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_QUANTIZED_H
#define DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_QUANTIZED_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace mlir::dyn {

/// The value `(stored - zero) * scale`. Either parameter may be null, and has
/// one element, or one for each place along a single axis.
struct Quantized {
  /// `axis` is that along which parameters may vary, if any.
  static std::optional<Quantized> match(Value value,
                                        std::optional<int64_t> axis);

  /// Returns true if the zero point is known to be `value` everywhere.
  bool hasZero(int64_t value) const;

  /// Returns true if it is known to be in the range of `stored`.
  bool hasByteZero() const;

  bool isUnsigned() const {
    return stored.getType().getElementType().isUnsignedInteger();
  }

  TypedValue<RankedTensorType> stored;
  /// Of i32.
  Value zero;
  /// Of f32.
  Value scale;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_QUANTIZED_H
