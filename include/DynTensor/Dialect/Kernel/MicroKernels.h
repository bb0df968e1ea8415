//===- MicroKernels.h -----------------------------------------------------===//
//
// The instructions that multiply groups of narrow integers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_KERNEL_MICROKERNELS_H
#define DYNTENSOR_DIALECT_KERNEL_MICROKERNELS_H

#include "mlir/IR/BuiltinTypes.h"

namespace mlir::dyn::kernel {

/// Marks a product of floats, as a linalg op or a contraction, whose first
/// factor may be rounded to 8 bits in blocks.
constexpr StringLiteral kQuantizableAttrName = "kernel.quantizable";

/// The numbers that a factor of a micro-kernel holds.
struct FactorType {
  unsigned bits;
  bool isSigned;
  /// The leading bits of an f32, rather than an integer.
  bool isFloat = false;

  Type get(MLIRContext *context) const {
    if (isFloat)
      return BFloat16Type::get(context);
    return IntegerType::get(context, bits,
                            isSigned ? IntegerType::Signless
                                     : IntegerType::Unsigned);
  }
};

/// One instruction, which sums a group of products into each lane of 32 bits.
/// Integers are exact.
struct MicroKernel {
  /// LLVM's intrinsic for one width of vectors, and the feature that has it.
  struct Form {
    int64_t vectorBits;
    StringRef feature;
    StringRef intrinsic;
  };

  StringRef name;
  /// The factor that is the same along a row of a tile.
  FactorType lhs;
  /// The factor that is packed in panels.
  FactorType rhs;
  /// Whether the intrinsic takes the sum so far, as its first operand.
  bool accumulates;
  SmallVector<Form, 2> forms;
  /// Whether each half of a group goes to its own half of the sum, which is
  /// exact only for few and small factors. No contraction can use such a row.
  bool sumsHalves = false;

  /// Returns how many steps along K a word holds.
  int64_t getGroupSize() const { return 32 / lhs.bits; }
  Type getSumType(MLIRContext *context) const;
  /// Returns null if there is none for this width.
  const Form *getForm(int64_t vectorBits) const;
};

/// Returns the table, fastest first.
ArrayRef<MicroKernel> getMicroKernels();

/// Returns null for an unknown name.
const MicroKernel *lookupMicroKernel(StringRef name);

} // namespace mlir::dyn::kernel

#endif // DYNTENSOR_DIALECT_KERNEL_MICROKERNELS_H
