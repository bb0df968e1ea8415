//===- BlockSums.h --------------------------------------------------------===//
//
// Keeps long sums from drifting.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_VECTORIZE_BLOCKSUMS_H
#define DYNTENSOR_LIB_CODEGEN_VECTORIZE_BLOCKSUMS_H

#include "Analysis/Variation.h"
#include "DynTensor/Codegen/Target.h"

namespace mlir::dyn {

/// Splits each long float sum in `body` into blocks, whose own sums start from
/// zero and are then added up. The blocks depend only on the target and the
/// sizes. `columns` is the index that runs across the lanes.
void blockSums(Block &body, Variation &columns, const Target &target);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_VECTORIZE_BLOCKSUMS_H
