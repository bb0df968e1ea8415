//===- SizeEmitter.h ------------------------------------------------------===//
//
// Turns symbolic sizes into arithmetic on `index` values.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_SIZEEMITTER_H
#define DYNTENSOR_DIALECT_DYN_SIZEEMITTER_H

#include "DynTensor/Dialect/Dyn/Size.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/ScopedHashTable.h"

namespace mlir::dyn {

/// Emits each size once, so that equal sizes are the same SSA value. Within a
/// Scope, the insertion point must only move to places that the earlier ones
/// dominate.
class SizeEmitter {
  using Table = llvm::ScopedHashTable<std::pair<const SizeNode *, Type>, Value>;

public:
  /// Forgets, on destruction, the values emitted during its life.
  class Scope {
  public:
    explicit Scope(SizeEmitter &emitter) : scope(emitter.emitted) {}

  private:
    Table::ScopeTy scope;
  };

  explicit SizeEmitter(OpBuilder &builder) : builder(builder) {}

  /// Returns an `index`.
  Value emit(Location loc, Size size);
  SmallVector<Value> emit(Location loc, ArrayRef<Size> sizes);
  /// Returns an `i1`.
  Value emit(Location loc, Condition condition);
  /// Uses the index `value` for `size` from now on.
  void bind(Size size, Value value);

private:
  Value emitAs(Location loc, Size size, Type type);
  Value build(Location loc, Size size, Type type);
  Value buildSum(Location loc, Size sum);

  OpBuilder &builder;
  Table emitted;
  Scope outermost{*this};
};

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_SIZEEMITTER_H
