//===- SizeFormulas.h -----------------------------------------------------===//
//
// Takes symbolic sizes apart: their parts, substitution and ranges.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_ANALYSIS_SIZEFORMULAS_H
#define DYNTENSOR_ANALYSIS_SIZEFORMULAS_H

#include "DynTensor/Dialect/Dyn/SizeAlgebra.h"

namespace mlir::dyn {

/// Returns `root` and all that it is made of, each operand before its users.
SmallVector<Size> getParts(Size root);

/// Builds `root` again in `target`, with each symbol replaced, and simplified
/// by what `target` assumes now.
Size substitute(Size root, SizeAlgebra &target,
                function_ref<Size(Size symbol)> replace);

/// Formulas that enclose a size. A null end is unbounded.
struct SymbolicRange {
  Size least;
  Size most;

  /// Returns the size itself, or null if the ends differ.
  Size getExact() const { return least == most ? least : Size(); }
  /// Returns a range that encloses both.
  SymbolicRange unite(SymbolicRange other) const;
};

/// Encloses sizes in formulas that use known symbols only. Its answers hold
/// under the facts assumed when they are first given.
class RangeFinder {
public:
  /// Returns a symbol's own range: itself at both ends if it is known, and else
  /// whatever bounds it, in terms of older symbols.
  using SymbolRanges = std::function<SymbolicRange(Size symbol)>;

  /// Sizes whose `id` is below `firstUnknownId` count as known unseen.
  explicit RangeFinder(SymbolRanges symbols, unsigned firstUnknownId = 0)
      : symbols(std::move(symbols)), firstUnknownId(firstUnknownId) {}

  /// A null size has an unbounded range.
  SymbolicRange find(Size root);

private:
  SymbolicRange lookup(Size size) const;

  SymbolRanges symbols;
  unsigned firstUnknownId;
  DenseMap<const SizeNode *, SymbolicRange> ranges;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_ANALYSIS_SIZEFORMULAS_H
