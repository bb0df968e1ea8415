//===- ChainLoops.h -------------------------------------------------------===//
//
// The loops around the stages of a chain, and the memory between them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_OUTLINE_CHAINLOOPS_H
#define DYNTENSOR_LIB_CODEGEN_OUTLINE_CHAINLOOPS_H

#include "Chains.h"
#include "Vectorize/IndexBuilder.h"

namespace mlir::dyn {

/// The rows of a chain are split into shares. Its caller allocates a slot for
/// each thread, which holds some rows of every result but the last.
class ChainLoops {
public:
  /// Gets the indices of all but the last row axes, and the start and the
  /// length of a run of rows along those.
  using RunBuilder = function_ref<void(ValueRange, Value, Value)>;

  /// `host` inserts where the chain is launched.
  static std::unique_ptr<ChainLoops> create(ImplicitLocOpBuilder &host,
                                            const Chain &chain);
  virtual ~ChainLoops() = default;

  /// Builds the loops over one part of the work, and calls `buildStages`
  /// inside. `lockBuffer` is the function's argument for `getLocks`.
  void buildLoops(ImplicitLocOpBuilder &builder, Value part, Value parts,
                  Value lockBuffer, function_ref<void()> buildStages);

  /// Builds a loop over the rows that `stage` is to compute now. Its last
  /// `mergeableAxes` row axes may count as one.
  virtual void buildRuns(ImplicitLocOpBuilder &builder, const Stage &stage,
                         size_t mergeableAxes, RunBuilder body) = 0;

  /// Returns where an element of `result` lies in its scratch tensor.
  virtual Value locate(ImplicitLocOpBuilder &builder, Value result,
                       ValueRange indices) const = 0;

  /// Returns the tensor that holds rows of `result`, or null if that is stored
  /// whole.
  Value getScratch(Value result) const { return stored.lookup(result).scratch; }

  /// Returns the tensor that says which slots are in use.
  Value getLocks() const { return locks; }

protected:
  ChainLoops(ImplicitLocOpBuilder &host, const Chain &chain);

  /// Splits `units` of rows into shares. One has `wantedRows` if it can.
  void splitIntoShares(ImplicitLocOpBuilder &host, Value units,
                       Value wantedRows);

  /// Makes room for `count` rows of `stage` in each slot.
  void allocate(ImplicitLocOpBuilder &host, const Stage &stage, Value count);

  virtual void buildShare(ImplicitLocOpBuilder &builder, Value share,
                          function_ref<void()> buildStages) = 0;

  /// Returns the product of the sizes that do not number rows.
  static Value countRowElements(IndexBuilder &math, const Stage &stage);

  /// Returns 0 for a stage without elements, and otherwise 1.
  static Value countIfFilled(IndexBuilder &math, const Stage &stage);

  struct Stored {
    const Stage *stage = nullptr;
    SmallVector<OpFoldResult> sizes;
    Value scratch;
  };
  DenseMap<Value, Stored> stored;

  /// Those of the last stage.
  SmallVector<Value> rowSizes;
  Value rows;
  Value shares;
  /// Inside the loops.
  Value slot;

private:
  Value slots;
  Value locks;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_OUTLINE_CHAINLOOPS_H
