//===- Reduction.cpp ------------------------------------------------------===//
//
// Imports reductions along axes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Statistics.h"
#include "Formulas.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// Drops the axes. The result may have a wider element type.
using ReductionFormula = Term (*)(Term x, ArrayRef<int64_t> axes);

template <Reduction Kind>
static Term plain(Term x, ArrayRef<int64_t> axes) {
  if (x.getElementType().isInteger(1))
    x = x.to(x.getBuilder().getIntegerType(8, /*isSigned=*/false));
  return x.reduce(Kind, axes, /*keepAxes=*/false);
}

static Term sumOfMagnitudes(Term x, ArrayRef<int64_t> axes) {
  return plain<Reduction::Sum>(abs(x), axes);
}

static Term sumOfSquares(Term x, ArrayRef<int64_t> axes) {
  return plain<Reduction::Sum>(square(x.widen()), axes);
}

static Term euclideanNorm(Term x, ArrayRef<int64_t> axes) {
  return sqrt(sumOfSquares(x.toFloat(), axes));
}

static Term logSum(Term x, ArrayRef<int64_t> axes) {
  return log(plain<Reduction::Sum>(x.toFloat(), axes));
}

/// Returns the axes in order. Constant ones may repeat.
static SmallVector<int64_t> getAxes(Node &node, int64_t rank, int64_t since) {
  SmallVector<Value> given =
      node.getSizeList("axes", 1, since).value_or(SmallVector<Value>());
  auto constants = getConstantIntValues(getAsOpFoldResult(given));
  if (!constants)
    return node.specializeAxisSet(given, rank);
  SmallVector<int64_t> axes = node.normalizeAxes(*constants, rank);
  llvm::sort(axes);
  axes.erase(llvm::unique(axes), axes.end());
  return axes;
}

/// Converts the result of a formula. A float that is too large for an integer
/// type becomes its limit, as `dyn.cast` does by itself only for 64 bits.
static Term saturateToTypeOf(Term result, Term input) {
  auto type = dyn_cast<IntegerType>(input.getElementType());
  if (type && type.getWidth() < 64 && result.isFloat()) {
    double count = std::ldexp(1.0, static_cast<int>(type.getWidth()));
    double least = type.isUnsigned() ? 0 : -count / 2;
    result = clamp(result, least, least + count - 1);
  }
  return result.toTypeOf(input);
}

/// `AxesSince` is the opset from which the axes are an input.
template <ReductionFormula Formula, int64_t AxesSince = 18>
static Value importReduction(Node &node) {
  Term input = getTerm(node, 0);
  int64_t rank = getRank(input);
  SmallVector<int64_t> axes = getAxes(node, rank, AxesSince);
  if (axes.empty() && !node.getInt("noop_with_empty_axes", 0))
    axes = getAxisRange(0, rank);
  Term result = saturateToTypeOf(Formula(input, axes), input);
  return node.getInt("keepdims", 1) ? result.unsqueeze(axes) : result;
}

static Value importLogCumSumExp(Node &node) {
  Term x = getFloatTerm(node, 0);
  return logCumSumExp(x, node.getAxis(getRank(x), 0))
      .toTypeOf(node.getInput(0));
}

void onnx::registerReductionOps(OpRegistry &registry) {
  registry.add("LogCumSumExp", importLogCumSumExp);
  registry.add("ReduceL1", importReduction<sumOfMagnitudes>);
  registry.add("ReduceL2", importReduction<euclideanNorm>);
  registry.add("ReduceLogSum", importReduction<logSum>);
  registry.add("ReduceLogSumExp", importReduction<logSumExp>);
  registry.add("ReduceMax", importReduction<plain<Reduction::Max>>);
  registry.add("ReduceMean", importReduction<plain<Reduction::Mean>>);
  registry.add("ReduceMin", importReduction<plain<Reduction::Min>>);
  registry.add("ReduceProd", importReduction<plain<Reduction::Product>>);
  registry.add("ReduceSum", importReduction<plain<Reduction::Sum>, 13>);
  registry.add("ReduceSumSquare", importReduction<sumOfSquares>);
}
