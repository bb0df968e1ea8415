//===- Bands.h ------------------------------------------------------------===//
//
// Runs a chain on one band of rows at a time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_OUTLINE_BANDS_H
#define DYNTENSOR_LIB_CODEGEN_OUTLINE_BANDS_H

#include "ChainLoops.h"

namespace mlir::dyn {

/// For stages that read only the row that they are computing. The row axes
/// count as one, so a band may start anywhere.
class Bands final : public ChainLoops {
public:
  Bands(ImplicitLocOpBuilder &host, const Chain &chain);

  void buildRuns(ImplicitLocOpBuilder &builder, const Stage &stage,
                 size_t mergeableAxes, RunBuilder body) override;
  Value locate(ImplicitLocOpBuilder &builder, Value result,
               ValueRange indices) const override;

private:
  void buildShare(ImplicitLocOpBuilder &builder, Value share,
                  function_ref<void()> buildStages) override;

  /// Shares start at multiples of this, so that they end in whole tiles.
  Value granule;
  Value granules;
  Value bandRows;
  Value pitch;

  /// Inside the loops.
  Value firstRow;
  Value endRow;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_OUTLINE_BANDS_H
