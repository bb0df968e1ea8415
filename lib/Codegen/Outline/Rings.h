//===- Rings.h ------------------------------------------------------------===//
//
// Runs a chain with sliding windows, one row of its result at a time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_OUTLINE_RINGS_H
#define DYNTENSOR_LIB_CODEGEN_OUTLINE_RINGS_H

#include "ChainLoops.h"

namespace mlir::dyn {

/// Each stage keeps its latest rows in a ring, and adds those that the next row
/// of the result needs. So only the rows between two shares are computed twice.
class Rings final : public ChainLoops {
public:
  Rings(ImplicitLocOpBuilder &host, const Chain &chain);

  void buildRuns(ImplicitLocOpBuilder &builder, const Stage &stage,
                 size_t mergeableAxes, RunBuilder body) override;
  Value locate(ImplicitLocOpBuilder &builder, Value result,
               ValueRange indices) const override;

private:
  void buildShare(ImplicitLocOpBuilder &builder, Value share,
                  function_ref<void()> buildStages) override;
  void findNewRows(ImplicitLocOpBuilder &builder, Value row, Value isFirst);

  const Chain &chain;
  /// Powers of two.
  DenseMap<const Stage *, int64_t> ringSizes;

  /// Inside the loops: the image, and the rows that each stage adds.
  SmallVector<Value> image;
  DenseMap<const Stage *, std::pair<Value, Value>> newRows;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_OUTLINE_RINGS_H
