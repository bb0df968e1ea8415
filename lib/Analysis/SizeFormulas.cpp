//===- SizeFormulas.cpp ---------------------------------------------------===//
//
// Takes symbolic sizes apart. Formulas can be as deep as a model is long, so
// nothing here recurses.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/SizeFormulas.h"

#include "llvm/ADT/DenseSet.h"

using namespace mlir;
using namespace mlir::dyn;

SmallVector<Size> dyn::getParts(Size root) {
  SmallVector<Size> parts = {root};
  DenseSet<const SizeNode *> seen;
  for (size_t next = 0; next < parts.size(); ++next)
    for (Size operand : parts[next]->operands)
      if (seen.insert(operand.getNode()).second)
        parts.push_back(operand);
  llvm::sort(parts, [](Size lhs, Size rhs) { return lhs->id < rhs->id; });
  return parts;
}

/// Applies the operation of `model`, which is no symbol, to other operands.
static Size rebuild(Size model, ArrayRef<Size> operands, SizeAlgebra &target) {
  auto fold = [&](function_ref<Size(Size, Size)> combine) {
    return llvm::accumulate(operands.drop_front(), operands[0], combine);
  };
  switch (model->kind) {
  case SizeKind::Constant:
  case SizeKind::Sum: {
    Size sum = target.getConstant(model->constant);
    for (auto [term, factor] : llvm::zip_equal(operands, model->coefficients))
      sum = sum + term * factor;
    return sum;
  }
  case SizeKind::Product:
    return target.getProduct(operands);
  case SizeKind::SaturatingProduct:
    return saturatingProduct(operands[0], operands[1]);
  case SizeKind::FloorDiv:
    return floorDiv(operands[0], operands[1]);
  case SizeKind::Min:
    return min(operands[0], operands[1]);
  case SizeKind::Max:
    return max(operands[0], operands[1]);
  case SizeKind::Broadcast:
    return fold(broadcast);
  case SizeKind::Select:
    return select(Condition(operands[0]), operands[1], operands[2]);
  case SizeKind::Equal:
    return eq(operands[0], operands[1]).asSize();
  case SizeKind::LessEqual:
    return le(operands[0], operands[1]).asSize();
  case SizeKind::Not:
    return (!Condition(operands[0])).asSize();
  case SizeKind::And:
    return fold([](Size lhs, Size rhs) {
      return (Condition(lhs) && Condition(rhs)).asSize();
    });
  case SizeKind::Symbol:
    break;
  }
  llvm_unreachable("a symbol has no operation");
}

Size dyn::substitute(Size root, SizeAlgebra &target,
                     function_ref<Size(Size symbol)> replace) {
  DenseMap<const SizeNode *, Size> built;
  for (Size part : getParts(root)) {
    Shape operands = llvm::map_to_vector<4>(part->operands, [&](Size operand) {
      return built.lookup(operand.getNode());
    });
    built[part.getNode()] = part->kind == SizeKind::Symbol
                                ? replace(part)
                                : rebuild(part, operands, target);
  }
  return built.lookup(root.getNode());
}

//===----------------------------------------------------------------------===//
// Ranges
//===----------------------------------------------------------------------===//

SymbolicRange SymbolicRange::unite(SymbolicRange other) const {
  return {least && other.least ? min(least, other.least) : Size(),
          most && other.most ? max(most, other.most) : Size()};
}

/// Returns false if `size` may be near the limits of int64, as the end of a
/// slice often is, where arithmetic is not monotonic.
static bool isModest(Size size) {
  if (!size)
    return false;
  Interval bounds = size->algebra->getBounds(size);
  return size->kind == SizeKind::Product ||
         (llvm::isInt<63>(bounds.min) && llvm::isInt<63>(bounds.max));
}

static bool isNonNegative(SymbolicRange range) {
  return range.least && ge(range.least, 0).isTrue();
}

/// Returns one end of the range of `size`, given the ranges of its operands.
static Size findEnd(Size size, ArrayRef<SymbolicRange> operands, bool isUpper) {
  SizeAlgebra &algebra = *size->algebra;
  auto getEnd = [](SymbolicRange range, bool isUpper) {
    return isUpper ? range.most : range.least;
  };
  Shape ends = llvm::map_to_vector<4>(
      operands, [&](SymbolicRange range) { return getEnd(range, isUpper); });
  auto rebuildFromEnds = [&] {
    return llvm::is_contained(ends, Size()) ? Size()
                                            : rebuild(size, ends, algebra);
  };

  switch (size->kind) {
  case SizeKind::Sum:
    for (auto [end, range, factor] :
         llvm::zip_equal(ends, operands, size->coefficients))
      end = getEnd(range, isUpper == (factor > 0));
    return llvm::all_of(ends, isModest) ? rebuildFromEnds() : Size();
  case SizeKind::Product:
  case SizeKind::SaturatingProduct:
    return llvm::all_of(operands, isNonNegative) && llvm::all_of(ends, isModest)
               ? rebuildFromEnds()
               : Size();
  case SizeKind::FloorDiv:
    ends[1] = getEnd(operands[1], !isUpper);
    return operands[1].getExact() || isNonNegative(operands[0])
               ? rebuildFromEnds()
               : Size();
  case SizeKind::Min:
  case SizeKind::Max:
    // Either operand alone bounds a minimum from above.
    if ((size->kind == SizeKind::Min) == isUpper && !(ends[0] && ends[1]))
      return ends[0] ? ends[0] : ends[1];
    return rebuildFromEnds();
  case SizeKind::Select:
    if (!operands[0].getExact())
      return getEnd(operands[1].unite(operands[2]), isUpper);
    return rebuildFromEnds();
  case SizeKind::Broadcast:
    return getEnd(llvm::accumulate(operands.drop_front(), operands[0],
                                   std::mem_fn(&SymbolicRange::unite)),
                  isUpper);
  default:
    return {};
  }
}

static SymbolicRange combineRanges(Size size,
                                   ArrayRef<SymbolicRange> operands) {
  Shape exact = llvm::map_to_vector<4>(
      operands, [](SymbolicRange range) { return range.getExact(); });
  if (llvm::is_contained(exact, Size()))
    return {findEnd(size, operands, /*isUpper=*/false),
            findEnd(size, operands, /*isUpper=*/true)};
  if (!llvm::equal(exact, size->operands))
    size = rebuild(size, exact, *size->algebra);
  return {size, size};
}

/// Closes the open ends of a range by numbers. The limit on all sizes is no
/// bound worth stating.
static SymbolicRange closeRange(Size size, SymbolicRange range) {
  if (range.least && range.most)
    return range;
  SizeAlgebra &algebra = *size->algebra;
  Interval bounds = algebra.getBounds(size);
  if (!range.least && bounds.min > -kMaxSize)
    range.least = algebra.getConstant(bounds.min);
  if (!range.most && bounds.max < kMaxSize && size->kind != SizeKind::Sum &&
      size->kind != SizeKind::FloorDiv)
    range.most = algebra.getConstant(bounds.max);
  return range;
}

SymbolicRange RangeFinder::lookup(Size size) const {
  if (!size || size->id < firstUnknownId)
    return {size, size};
  return ranges.at(size.getNode());
}

SymbolicRange RangeFinder::find(Size root) {
  auto isPending = [&](Size size) {
    return size && size->id >= firstUnknownId &&
           !ranges.contains(size.getNode());
  };
  Shape stack = {root};
  while (!stack.empty()) {
    Size size = stack.back();
    if (!isPending(size)) {
      stack.pop_back();
      continue;
    }
    Shape inputs(size->operands);
    if (size->kind == SizeKind::Symbol) {
      SymbolicRange own = symbols(size);
      if (own.getExact() == size) {
        ranges[size.getNode()] = own;
        continue;
      }
      inputs = {own.least, own.most};
    }
    if (llvm::any_of(inputs, isPending)) {
      llvm::append_range(stack, inputs);
      continue;
    }
    auto found =
        llvm::map_to_vector(inputs, [&](Size input) { return lookup(input); });
    ranges[size.getNode()] =
        closeRange(size, size->kind == SizeKind::Symbol
                             ? SymbolicRange{found[0].least, found[1].most}
                             : combineRanges(size, found));
  }
  return lookup(root);
}
