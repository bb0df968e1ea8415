//===- MicroKernelUse.h ---------------------------------------------------===//
//
// Finds the row of the table of micro-kernels that fits a contraction.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_LAYOUT_MICROKERNELUSE_H
#define DYNTENSOR_LIB_CODEGEN_LAYOUT_MICROKERNELUSE_H

#include "Analysis/Kernel.h"
#include "Analysis/Variation.h"
#include "DynTensor/Codegen/Target.h"
#include "DynTensor/Dialect/Kernel/MicroKernels.h"

namespace mlir::dyn {

struct MicroKernelUse {
  /// Returns nothing unless both factors are reads of the types that a
  /// micro-kernel of `target` takes, and the last K axis holds whole groups.
  static std::optional<MicroKernelUse>
  match(ContractOp contraction, int64_t columnAxis, const Target &target);

  /// Returns how `scalar` moves along that axis. A word must be contiguous.
  Access getWordAccess() const;

  /// Makes the contraction take a group at each step, and `scalar` a word.
  /// `words` is what has become of `vector`.
  void apply(Value words);

  const kernel::MicroKernel *microKernel;
  ContractOp contraction;
  /// The read that is the same along a row, and the one that is not.
  tensor::ExtractOp scalar;
  tensor::ExtractOp vector;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_LAYOUT_MICROKERNELUSE_H
