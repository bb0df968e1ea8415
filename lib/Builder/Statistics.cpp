//===- Statistics.cpp -----------------------------------------------------===//
//
// Means, variances and sums, for normalisations and reductions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Statistics.h"
#include "DynTensor/Builder/Loops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

Term frontend::invertDeviation(Term variance, double epsilon) {
  Term deviation = sqrt(variance + epsilon);
  return deviation.constant(1) / deviation;
}

std::pair<Term, Term> frontend::getNormalizingMap(Term mean, Term variance,
                                                  Term weight, Term bias,
                                                  double epsilon) {
  Term scale = weight / sqrt(variance + epsilon);
  return {scale, bias - mean * scale};
}

Term frontend::logSumExp(Term x, ArrayRef<int64_t> axes) {
  x = x.toFloat();
  // Subtracting an infinite maximum would give NaN.
  Term largest = x.reduce(Reduction::Max, axes, /*keepAxes=*/false);
  Term shift = where(abs(largest) < INFINITY, largest, 0);
  return log(exp(x - shift.unsqueeze(axes)).sum(axes, /*keepAxes=*/false)) +
         shift;
}

static Term logAddExp(Term x, Term y) {
  Term larger = maximum(x, y);
  Term sum = larger + log1p(exp(-abs(x - y)));
  return where(abs(larger) < INFINITY, sum, larger);
}

/// No one shift suits all prefixes, so the sums are kept as logarithms. Each
/// step doubles the number of terms in them, and so few roundings add up.
Term frontend::logCumSumExp(Term x, int64_t axis) {
  TensorBuilder &builder = x.getBuilder();
  SmallVector<Value> sizes = builder.getSizes(x);
  auto addEarlierSums = [&](Value step, ValueRange carried) {
    Value distance = arith::ShLIOp::create(builder, builder.index(1), step);
    SmallVector<Value> low(sizes.size(), builder.index(0));
    SmallVector<Value> high = low;
    low[axis] = distance;
    high[axis] = arith::SubIOp::create(builder, builder.index(0), distance);
    Term earlier(builder,
                 builder.pad(carried.front(), low, high, PadMode::Constant,
                             x.constant(-INFINITY)));
    Term sums = logAddExp({builder, carried.front()}, earlier).reshape(sizes);
    Value covered = arith::AddIOp::create(builder, distance, distance);
    return LoopStep{{sums},
                    {},
                    arith::CmpIOp::create(builder, arith::CmpIPredicate::slt,
                                          covered, sizes[axis])};
  };
  LoopResults loop =
      buildLoop(builder, builder.index(INT64_MAX), x, addEarlierSums);
  return {builder, loop.carried.front()};
}
