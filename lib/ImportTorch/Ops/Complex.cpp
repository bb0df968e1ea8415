//===- Complex.cpp ------------------------------------------------------===//
//
// Imports the ops on complex numbers that mix their parts, and Fourier
// transforms.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Elementwise.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

static Complex getParts(Node &node, size_t position) {
  return node[position].getComplex(node.getElementType());
}

static Value importReinterpretation(Node &node) {
  return node[0].getTyped().storage;
}

static Value importFromParts(Node &node) {
  Term real = node[0].getOperand();
  Term imaginary = node[1].getOperand();
  return Complex{node.wrap(node.broadcast(real, node.getSizes(imaginary))),
                 node.wrap(node.broadcast(imaginary, node.getSizes(real)))}
      .pack();
}

static Value fromPolar(Term length, Term angle) {
  return Complex{length * cos(angle), length * angle.apply<SinOp>()}.pack();
}

static Value importPolar(Node &node) {
  Term length = node[0].getOperand();
  return fromPolar(length, node[1].getOperand());
}

static Value importExp(Node &node) {
  Complex z = getParts(node, 0);
  return fromPolar(exp(z.real), z.imaginary);
}

static Value importConjugate(Node &node) {
  Complex z = getParts(node, 0);
  return Complex{z.real, -z.imaginary}.pack();
}

static Value importLength(Node &node) {
  Complex z = getParts(node, 0);
  return hypot(z.real, z.imaginary);
}

static Value importAngle(Node &node) {
  Complex z = getParts(node, 0);
  return atan2(z.imaginary, z.real);
}

static Term multiply(Term x, Term y) { return x * y; }

template <Term (*Product)(Term, Term)>
static Value importProduct(Node &node) {
  auto [a, b] = getParts(node, 0);
  auto [c, d] = getParts(node, 1);
  Term real = Product(a, c);
  Term imaginary = Product(b, c);
  if (node[1].isComplex()) {
    real = real - Product(b, d);
    imaginary = imaginary + Product(a, d);
  }
  return Complex{real, imaginary}.pack();
}

/// The divisor is brought to length 1 first, since its square may overflow.
static Value divide(Complex dividend, Complex divisor) {
  auto [a, b] = dividend;
  Term length = hypot(divisor.real, divisor.imaginary);
  Term c = divisor.real / length;
  Term d = divisor.imaginary / length;
  Term real = a * c;
  real = real + b * d;
  Term imaginary = b * c;
  imaginary = imaginary - a * d;
  return Complex{real / length, imaginary / length}.pack();
}

static Value importQuotient(Node &node) {
  Complex dividend = getParts(node, 0);
  return divide(dividend, getParts(node, 1));
}

static Value importReciprocal(Node &node) {
  Complex z = getParts(node, 0);
  return divide({z.real.constant(1), z.real.constant(0)}, z);
}

/// Transforms along each of the axes `dim`, of which the last is the one that
/// may be real on one side.
static Value transform(Node &node, Term signal, bool isInverse,
                       bool isOneSided) {
  int64_t rank = getRank(signal) - 1;
  SmallVector<int64_t> axes = node.normalizeAxes(node["dim"].getInts(), rank);
  SmallVector<int64_t> order = axes;
  if (!isInverse)
    std::reverse(order.begin(), order.end());
  SmallVector<Value> lengths;
  for (int64_t axis : order) {
    bool isLast = axis == axes.back();
    lengths.push_back(isLast && node["last_dim_size"]
                          ? node["last_dim_size"].getSize()
                          : signal.getSize(axis));
    signal = moveAxes(signal, axis, rank - 1)
                 .apply<DFTOp>(lengths.back(), isInverse, isLast && isOneSided);
    signal = moveAxes(signal, rank - 1, axis);
  }
  // Both count the times that the result is divided by the root of the length.
  int64_t missing = node["normalization"].getInt() - (isInverse ? 2 : 0);
  if (missing == 0)
    return signal;
  Term length = toTerm(node, node.getProduct(lengths)).toFloat();
  return signal *
         pow(length, -0.5 * static_cast<double>(missing)).toTypeOf(signal);
}

static Value importRealToComplex(Node &node) {
  Term signal = node[0].getOperand();
  return transform(node, signal.unsqueeze(getRank(signal)), /*isInverse=*/false,
                   node["onesided"].getBool());
}

static Value importComplexToComplex(Node &node) {
  return transform(node, node.wrap(node[0].getTyped().storage),
                   !node["forward"].getBool(), /*isOneSided=*/false);
}

static Value importComplexToReal(Node &node) {
  Value signal = transform(node, node.wrap(node[0].getTyped().storage),
                           /*isInverse=*/true, /*isOneSided=*/true);
  return node.squeeze(signal, getRank(signal) - 1);
}

void torch::registerComplexOps(OpRegistry &registry) {
  registry.addComplex("_conj _conj_physical", importConjugate);
  registry.addComplex("_fft_c2c", importComplexToComplex);
  registry.addComplex("_fft_c2r", importComplexToReal);
  registry.addComplex("_fft_r2c", importRealToComplex);
  registry.addComplex("abs", importLength);
  registry.addComplex("angle", importAngle);
  registry.addComplex("bmm matmul mm", importProduct<matmul>);
  registry.addComplex("complex", importFromParts);
  registry.addComplex("div", importQuotient);
  registry.addComplex("exp", importExp);
  registry.addComplex("mul", importProduct<multiply>);
  registry.addComplex("polar", importPolar);
  registry.addComplex("reciprocal", importReciprocal);
  registry.addComplex("view_as_complex view_as_complex_copy view_as_real "
                      "view_as_real_copy",
                      importReinterpretation);
}
