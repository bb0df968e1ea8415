//===- TileEmitter.h ------------------------------------------------------===//
//
// Evaluates a scalar formula for a tile of rows by vectors at once.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_VECTORIZE_TILEEMITTER_H
#define DYNTENSOR_LIB_CODEGEN_VECTORIZE_TILEEMITTER_H

#include "Analysis/Variation.h"
#include "DynTensor/Codegen/Target.h"
#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "SkipPadding.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

#include <map>

namespace mlir::dyn {

/// The part of a row that is held in registers at once.
struct TileWidth {
  int64_t lanes = 1;
  int64_t vectors = 1;

  int64_t getColumns() const { return lanes * vectors; }
};

/// Returns true for a float op that may be fused into a multiply-add.
bool allowsContraction(Operation *op);

/// Returns true for a short innermost loop. Unrolling it lets the rows of a
/// tile share the loads of overlapping windows.
bool isUnrolledInTiles(scf::ForOp loop);

/// Emits a value of the formula when it is first asked for, and once for all
/// the places in the tile that share it. So in a matrix product, one operand is
/// loaded once per row and the other once per vector, and loops carry an
/// accumulator per place. Loads are contiguous, broadcast or gathered as their
/// index varies, and branches that differ among lanes become masks.
class TileEmitter {
public:
  /// A vector of a tile.
  struct Place {
    int64_t row = 0;
    int64_t vector = 0;
  };

  /// Gives the values that the formula takes from outside, and its other
  /// indices.
  using OuterValues = function_ref<Value(Value)>;

  /// Either index may be null. `isAligned` promises that tiles start at
  /// multiples of their width.
  TileEmitter(ImplicitLocOpBuilder &builder, const Target &target, Block &body,
              OuterValues getOuter, Value columnIndex, TileWidth width,
              bool isAligned, Value rowIndex = {});

  /// Moves to `count` rows from `first` on. What is the same along a row is
  /// emitted at the builder's insertion point.
  void startRows(Value first = {}, int64_t count = 1);

  /// Leaves out the tests for padding in the interior of these rows. Returns
  /// the condition on which that is right, or null if there are none.
  Value assumeInterior();

  /// Moves to the tile that starts at `firstColumn`, which is emitted at the
  /// builder's insertion point. Columns from `endColumn` on, if that is given,
  /// are masked off; the first column never is.
  void startTile(Value firstColumn, Value endColumn);

  /// Returns the vector for `value`.
  Value getVector(Value value, Place place);
  /// Returns which lanes are in use, or null if all are.
  Value getMask(Place place) { return getMask(tileScope, place); }
  /// Uses `vector` for an argument of the body, in this tile.
  void bind(Value argument, Place place, Value vector);
  void emitStores(memref::StoreOp store);

  /// How the tiles that run down a panel of weights ask for memory.
  struct Prefetch {
    /// How far ahead in the panel itself, or 0 for no prefetching at all.
    int64_t bytes = 0;
    /// The next panel is cut into `2 ^ shareBits` shares, and this tile asks
    /// for one. Memory is then read while all tiles compute, not only the
    /// first.
    Value share;
    Value shareBits;
  };
  void setPrefetch(Prefetch wanted) { prefetch = wanted; }

private:
  enum class Form : uint8_t { FirstLane, Stride, Vector };
  using Key = std::tuple<void *, Form, int64_t, int64_t>;

  /// One evaluation of a block of the formula.
  struct Scope {
    /// New ops go in front of this one.
    Operation *anchor = nullptr;
    std::map<Key, Value> values;
    /// Where vectors wait in memory until they are first asked for.
    std::map<Key, Value> parked;
    /// The scope whose masks apply, unless this one has a mask of its own.
    Scope *parent = nullptr;
    /// Set in the arm of a branch, which is evaluated for one place only.
    std::optional<Place> place;
    Value mask;
  };

  Key getKey(Value value, Form form, Place place);
  Scope *findScope(Value value);
  Value get(Value value, Form form, Place place);
  Value getFirstLane(Value value, Place place) {
    return get(value, Form::FirstLane, place);
  }
  Value getMask(Scope &scope, Place place);
  Form getNaturalForm(Value value) {
    return columns.isUniform(value) ? Form::FirstLane : Form::Vector;
  }
  SmallVector<Place> getPlaces(Value value, Place wanted, Scope &scope);
  SmallVector<Value> evaluateBlock(Block &block, Scope scope,
                                   ArrayRef<Place> places, Form form);
  llvm::SaveAndRestore<Operation *> emitAhead(Scope &scope);

  Value emit(Value value, Form form, Place place, Scope &scope);
  Value emitScalar(OpResult result, Place place);
  bool isInInterior(Value test, Place place);
  Value emitStride(Value value, Place place);
  Value emitLinearVector(Value value, Place place);
  Value emitVectorOp(Operation *op, Place place, Scope &scope);
  void emitPrefetch(kernel::ReadPanelOp read, Value buffer, Value first,
                    Place place);
  Value emitLoad(Operation *load, Place place, Scope &scope);
  Value emitTransposedLoad(memref::LoadOp load, Place place);
  void emitBranch(scf::IfOp branch, Place place, Scope &scope);
  void emitLoop(scf::ForOp loop, Place place, Scope &scope);
  bool isInTheWay(scf::ForOp loop, size_t sums);
  Value emitReduction(scf::ForOp loop, Place place);
  bool isSafeUnderMask(Block &arm);

  ImplicitLocOpBuilder &builder;
  const Target &target;
  Block &body;
  OuterValues getOuter;
  Value columnIndex;
  Value rowIndex;
  TileWidth width;
  int64_t height = 1;
  Prefetch prefetch;
  std::vector<SlidingTest> assumedTests;
  Variation columns;
  Variation rows;

  Value firstRow;
  Value firstColumn;
  Value endColumn;
  Scope rowScope;
  Scope tileScope;
  DenseMap<Block *, Scope *> nestedScopes;
  DenseMap<std::pair<Value, int64_t>, Value> boundArguments;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_VECTORIZE_TILEEMITTER_H
