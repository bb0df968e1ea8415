//===- Softmax.h ----------------------------------------------------------===//
//
// Finds a softmax that is spelled out.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_SOFTMAX_H
#define DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_SOFTMAX_H

#include "DynTensor/Dialect/Dyn/DynOps.h"

namespace mlir::dyn {

/// `exp(scores - maxima) / sum(...)` along the last axis.
struct Softmax {
  static std::optional<Softmax> match(Value weights);

  Value scores;
  Value maxima;
  Value powers;
  Value quotients;
  /// Whether NaN in the quotients becomes 0, as PyTorch has it in attention.
  bool zeroesNaN = false;
};

/// Returns the uses of `tensor` that are not just of its sizes.
size_t countReads(Value tensor);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_SOFTMAX_H
