//===- RegionReader.h -----------------------------------------------------===//
//
// Evaluates a region of an attention, for single indices or along one of them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_ATTENTION_REGIONREADER_H
#define DYNTENSOR_LIB_CODEGEN_ATTENTION_REGIONREADER_H

#include "Vectorize/TileEmitter.h"

namespace mlir::dyn {

/// Returns what `region` yields for `indices`.
SmallVector<Value> evaluateScalars(OpBuilder &builder, Region &region,
                                   ValueRange indices);

/// Returns true if memory holds the elements of `region` in the order of its
/// last index but one, and not in that of the last.
bool isStoredTransposed(Region &region);

/// Gives vectors of what a region yields. What they share is emitted once,
/// where the reader is constructed.
class RegionReader {
public:
  /// The one of `indices` that is null runs across the lanes.
  RegionReader(ImplicitLocOpBuilder &builder, const Target &target,
               Region &region, ArrayRef<Value> indices, int64_t lanes);

  /// Starts at `first`, a multiple of the lanes. Nothing is read from `end` on,
  /// if that is given, and the lanes there hold anything.
  SmallVector<Value> read(Value first, Value end = {});

private:
  Block &body;
  IRMapping mapping;
  std::function<Value(Value)> getOuter;
  TileEmitter emitter;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_ATTENTION_REGIONREADER_H
