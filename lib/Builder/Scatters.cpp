//===- Scatters.cpp -------------------------------------------------------===//
//
// Scatters that are composed from core ones.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Scatters.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

Term frontend::scatterMean(Term input, Term updates, Scatter scatter,
                           bool countsInput) {
  TensorBuilder &builder = input.getBuilder();
  if (input.getElementType() != updates.getElementType() ||
      input.getElementType().isInteger(1))
    builder.refuse("cannot take the mean of " + toString(input.getType()) +
                   " and " + toString(updates.getType()));
  auto sum = [&](function_ref<Term(Term)> getTerms) {
    Term start = getTerms(input);
    return Term(builder, scatter(start, getTerms(updates),
                                 ReductionAttr::get(builder.getContext(),
                                                    Reduction::Sum)));
  };
  Type integer = builder.getI64Type();
  Term counts = sum([&](Term x) {
    return Term(builder, builder.fill(integer, 1, builder.getSizes(x)));
  });
  if (!countsInput)
    counts = maximum(counts - 1, 1);
  if (input.isFloat()) {
    // The sum of floats may be beyond their range, and their mean within it.
    Term sums = sum([&](Term x) { return x.to(builder.getF64Type()); });
    return sums / counts.toTypeOf(sums);
  }
  // The halves of the bits are summed apart, so that neither sum wraps.
  Type word = input.getElementType().isUnsignedInteger(64)
                  ? input.getElementType()
                  : integer;
  Term high = sum([&](Term x) { return (x.to(word) >> 32).to(integer); });
  Term low = sum([&](Term x) { return x.to(integer) & UINT32_MAX; });
  Term carry = high % counts;
  Type bits = builder.getIntegerType(64, /*isSigned=*/false);
  Term rest = ((carry << 32) + low).to(bits) / counts.to(bits);
  return (((high - carry) / counts) << 32) + rest.to(integer);
}
