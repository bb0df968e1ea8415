//===- Schedule.h ---------------------------------------------------------===//
//
// Decides how a kernel's iterations are grouped into tiles and tasks.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_SCHEDULE_SCHEDULE_H
#define DYNTENSOR_LIB_CODEGEN_SCHEDULE_SCHEDULE_H

#include "DynTensor/Codegen/Target.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::dyn {

/// The part of a row that is held in registers at once.
struct TileWidth {
  int64_t lanes = 1;
  int64_t vectors = 1;

  int64_t getColumns() const { return lanes * vectors; }
};

/// Returns the width for a formula with loops, whose rows have `size` elements.
/// Weights are packed in panels of this width.
TileWidth chooseTileWidth(Block &body, Value index, int64_t size,
                          const Target &target);

/// One axis runs across the lanes, one down the rows of a tile, and the rest
/// across tasks.
struct Schedule {
  static Schedule choose(scf::ParallelOp loop, const Target &target);

  /// Absent if the kernel's elements are computed one at a time.
  std::optional<unsigned> columnAxis;
  std::optional<unsigned> rowAxis;
  TileWidth width;
  /// The heights of tiles, tallest first. The rest take what is left of the
  /// rows.
  SmallVector<int64_t> heights = {1};
  /// Whether every tile is masked, rather than one extra tile for the tail.
  bool masksAllTiles = false;
  /// 0 stands for all.
  int64_t columnsPerTask = 0;
  int64_t tileRowsPerTask = 0;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_SCHEDULE_SCHEDULE_H
