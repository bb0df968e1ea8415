//===- Bands.h ------------------------------------------------------------===//
//
// Splits the rows of a chain into shares for threads, and those into bands.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_OUTLINE_BANDS_H
#define DYNTENSOR_LIB_CODEGEN_OUTLINE_BANDS_H

#include "Chains.h"
#include "mlir/IR/Builders.h"

namespace mlir::dyn {

/// The caller of a chain's function decides the sizes, and allocates for each
/// share a band of every result but the last.
class Bands {
public:
  /// `host` inserts where the chain is launched.
  Bands(ImplicitLocOpBuilder &host, const Chain &chain);

  /// Builds the loops over the bands of one part of the work, and calls `body`
  /// inside.
  void buildLoops(ImplicitLocOpBuilder &builder, Value part, Value parts,
                  function_ref<void()> body);

  /// Builds a loop over the runs of the band's rows that differ only in their
  /// last `innerAxes` indices. `body` gets the other indices, and the start and
  /// the length of a run along those last axes, counted as one.
  void buildRuns(ImplicitLocOpBuilder &builder, const Stage &stage,
                 size_t innerAxes,
                 function_ref<void(ValueRange, Value, Value)> body);

  /// Returns the tensor that holds the bands of `result`, or null if that is
  /// stored whole.
  Value getScratch(Value result) const { return slots.lookup(result).scratch; }
  /// Returns where an element of `result`, in the current band, lies in its
  /// scratch tensor.
  Value locate(ImplicitLocOpBuilder &builder, Value result,
               ValueRange indices) const;

private:
  struct Slot {
    const Stage *stage = nullptr;
    SmallVector<OpFoldResult> sizes;
    Value scratch;
  };

  SmallVector<Value> rowSizes;
  Value rows;
  /// Shares start at multiples of this, so that they end in whole tiles.
  Value granule;
  Value granules;
  Value shares;
  Value bandRows;
  Value pitch;
  DenseMap<Value, Slot> slots;

  /// Inside the loops.
  Value share;
  Value firstRow;
  Value endRow;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_OUTLINE_BANDS_H
