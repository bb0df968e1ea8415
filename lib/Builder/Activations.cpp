//===- Activations.cpp ----------------------------------------------------===//
//
// Functions of single elements that are composed from core ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Activations.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

/// Near 0, scaling by `x / log(power)` makes up for the rounding of the power.
Term frontend::expMinusOne(Term x) {
  Term power = exp(x);
  Term excess = power - 1;
  Term small = where(isEqual(power, 1), x, excess * (x / log(power)));
  return where(abs(x) < 1, small, excess);
}

Term frontend::hardSwish(Term x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); }

/// Neither overflows for a large `x`, nor rounds to 0 for a very negative one.
Term frontend::softplus(Term x) {
  Term tail = log1p(exp(-abs(x)));
  return tail + maximum(x, 0);
}

/// With `e = exp(x)`, `tanh(log(1 + e))` is `n / (n + 2)` for `n = e (e + 2)`.
Term frontend::mish(Term x) {
  // From here on, the quotient is 1 even in f64.
  constexpr double kSaturation = 30;
  Term power = exp(minimum(x, kSaturation));
  Term numerator = power * (power + 2);
  return x * (numerator / (numerator + 2));
}

Term frontend::elu(Term x, double alpha, double steepness) {
  return where(x > 0, x, (exp(steepness == 1 ? x : x * steepness) - 1) * alpha);
}

Term frontend::leakyRelu(Term x, double slope) {
  return where(x < 0, x * slope, x);
}

Term frontend::hardSigmoid(Term x, double slope, double offset) {
  return clamp(x * slope + offset, 0, 1);
}

Term frontend::sign(Term x) { return where(x > 0, 1, where(x < 0, -1, x)); }
