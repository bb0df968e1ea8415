//===- SizeAlgebra.h ------------------------------------------------------===//
//
// Owns symbolic sizes and the facts known about them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_SIZEALGEBRA_H
#define DYNTENSOR_DIALECT_DYN_SIZEALGEBRA_H

#include "DynTensor/Dialect/Dyn/Size.h"
#include "llvm/ADT/ScopedHashTable.h"
#include "llvm/Support/Allocator.h"

namespace mlir::dyn {

/// Creates sizes, which are simplified with the facts assumed at that moment.
/// A size built under an assumption must not be used outside its Scope.
class SizeAlgebra {
  using BoundsTable = llvm::ScopedHashTable<const SizeNode *, Interval>;
  using SizeTable = llvm::ScopedHashTable<const SizeNode *, Size>;

public:
  /// Forgets, on destruction, what was assumed during its life.
  class Scope {
  public:
    explicit Scope(SizeAlgebra &algebra)
        : bounds(algebra.assumedBounds), leaders(algebra.leaders),
          ceilings(algebra.ceilings) {}

  private:
    BoundsTable::ScopeTy bounds;
    SizeTable::ScopeTy leaders;
    SizeTable::ScopeTy ceilings;
  };

  SizeAlgebra() = default;
  SizeAlgebra(const SizeAlgebra &) = delete;
  SizeAlgebra &operator=(const SizeAlgebra &) = delete;

  Size getConstant(int64_t value);
  Condition getTruth(bool value) { return Condition(getConstant(value)); }
  /// Returns the unknown that stands for an integer scalar.
  Size getSymbol(Value scalar);
  /// Returns the unknown that stands for one size of a tensor.
  Size getSymbol(Value tensor, int64_t axis);
  Size getProduct(ArrayRef<Size> factors);

  /// Returns a node as given, without simplifying it.
  Size getNode(SizeKind kind, ArrayRef<Size> operands, int64_t constant = 0,
               ArrayRef<int64_t> coefficients = {});

  /// Takes `condition` to hold until the innermost Scope ends.
  void assume(Condition condition);
  /// Returns the representative of the sizes known to equal `size`.
  Size getLeader(Size size) const;
  Interval getBounds(Size size) const;
  /// Returns the size that `size` was last assumed not to exceed, if any.
  Size getCeiling(Size size) const { return ceilings.lookup(size.getNode()); }
  /// Returns the `id` that the next new size will get.
  unsigned getNextId() const { return nodes.size(); }

private:
  Size unique(SizeNode node);
  Interval getBounds(Size size, unsigned depth) const;
  Interval computeBounds(const SizeNode &node, unsigned depth) const;
  void assumeEqual(Size lhs, Size rhs);
  void assumeLessEqual(Size lhs, Size rhs, int64_t margin);
  void assumeUnequal(Size lhs, Size rhs);
  void assumeBounds(Size size, Interval bounds);

  llvm::BumpPtrAllocator allocator;
  llvm::FoldingSet<SizeNode> nodes;
  BoundsTable assumedBounds;
  SizeTable leaders;
  SizeTable ceilings;
  Scope outermost{*this};
};

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_SIZEALGEBRA_H
