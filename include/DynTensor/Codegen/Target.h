//===- Target.h -----------------------------------------------------------===//
//
// What code generation needs to know of a CPU.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_CODEGEN_TARGET_H
#define DYNTENSOR_CODEGEN_TARGET_H

#include "mlir/Support/LLVM.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include <string>

namespace mlir::dyn {

struct Target {
  /// Takes LLVM's features, such as "+avx2,+fma", or "host".
  static Target fromFeatures(StringRef features);

  /// Returns how many elements of `bits` are worked on at once. Narrow elements
  /// get the lanes of 32-bit ones, which they are mostly computed with.
  int64_t getLanes(unsigned bits) const {
    return vectorBits / std::max(bits, 32U);
  }

  bool multipliesBF16() const;

  int64_t vectorBits = 128;
  int64_t vectorRegisters = 16;
  /// Whether masks have registers of their own, and masked stores are fast.
  bool hasMaskRegisters = false;
  /// The size of a core's second cache.
  int64_t cacheBytes = int64_t(512) << 10;
  /// The names of the micro-kernels that the CPU can run, fastest first.
  SmallVector<StringRef> dots = {};
};

/// Returns LLVM's features for the CPU that this process runs on.
std::string getHostFeatures();

} // namespace mlir::dyn

#endif // DYNTENSOR_CODEGEN_TARGET_H
