//===- Signal.cpp ---------------------------------------------------------===//
//
// Imports Fourier transforms, windows and mel filters.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Formulas.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Value importDFT(Node &node) {
  int64_t rank = getRank(node.getInput(0));
  int64_t axis =
      node.hasInput(2)
          ? node.specializeAxis(node.unpackSize(node.getInput(2)), rank)
          : node.getAxis(rank, node.getOpset() < 20 ? 1 : -2);
  if (axis == rank - 1)
    node.fail("the last axis holds real and imaginary parts, and cannot be "
              "transformed");
  Value given = node.getOptionalInput(1);
  SmallVector<int64_t> swap = getAxisRange(0, rank);
  std::swap(swap[axis], swap[rank - 2]);
  Term signal = getFloatTerm(node, 0).transpose(swap);

  bool isInverse = node.getInt("inverse", 0) != 0;
  bool isOneSided = node.getInt("onesided", 0) != 0;
  SizeBuilder sizes(node);
  Size length = sizes.getDim(signal, rank - 2);
  if (given)
    length = sizes.getValue(node.unpackSize(given));
  else if (isInverse && isOneSided)
    length = (length - 1) * 2;
  return signal.apply<DFTOp>(sizes.emit(length), isInverse, isOneSided)
      .transpose(swap)
      .toTypeOf(node.getInput(0));
}

static Value importSTFT(Node &node) {
  Term signal = getFloatTerm(node, 0);
  // PyTorch leaves out the axis of the parts.
  signal = getRank(signal) == 2 ? signal.unsqueeze(2)
                                : getTermOfRank(node, 0, 3).widen();
  Value window = node.hasInput(2) ? getTermOfRank(node, 2, 1) : Value();
  Value given = node.getOptionalInput(3);
  Value hop = node.unpackSize(node.getInput(1));

  SizeBuilder sizes(node);
  Size total = sizes.getDim(signal, 1);
  Size step = sizes.getValue(hop);
  Size length = window ? sizes.getDim(window, 0) : total;
  if (given)
    length = sizes.getValue(node.unpackSize(given));
  signal =
      guard(sizes, signal, ge(step, 1) && ge(length, 1) && le(length, total),
            {"cannot take frames of {} at a step of {} from {} samples",
             {length, step, total}});
  Value count = sizes.emit(floorDiv(total - length, max(step, 1)) + 1);
  Term starts = countUpTo(node, count).unsqueeze(1) * toTerm(node, hop);
  Term frames = signal.gather(starts + countUpTo(node, sizes.emit(length)), 1);
  if (window) {
    Size taps = sizes.getDim(window, 0);
    Term weights =
        guard(sizes, {node, window}, eq(taps, length),
              {"a window of {} does not fit frames of {}", {taps, length}});
    frames = frames * weights.toTypeOf(frames).unsqueeze(1);
  }
  return frames
      .apply<DFTOp>(sizes.emit(length), /*inverse=*/false,
                    /*onesided=*/node.getInt("onesided", 1) != 0)
      .toTypeOf(node.getInput(0));
}

/// Returns an input that is a single number, as f64.
static Term getNumber(Node &node, size_t position) {
  return Term(node, node.getOnlyElement(node.getInput(position)))
      .to(node.getF64Type());
}

/// Returns an input that is a size.
static Value getLength(Node &node, size_t position) {
  Value length = node.unpackSize(node.getInput(position));
  Value isValid = node.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::ule, length, node.index(kMaxSize));
  node.require(isValid, "input " + Twine(position) + " cannot be {}", length);
  return length;
}

static Value toOutputType(Node &node, Term result) {
  return result.to(
      getTypeAttribute(node, "output_datatype", node.getF32Type()));
}

static Value buildCosineWindow(Node &node, double a, double b, double c) {
  Term positions = countUpTo(node, getLength(node, 0)).toFloat();
  Term period = getNumber(node, 0) - (node.getInt("periodic", 1) ? 0 : 1);
  return toOutputType(node, cosineWindow(positions, period, a, b, c));
}

static Value importBlackmanWindow(Node &node) {
  return buildCosineWindow(node, 0.42, 0.5, 0.08);
}

static Value importHammingWindow(Node &node) {
  if (node.getOpset() < 29)
    return buildCosineWindow(node, 25.0 / 46, 21.0 / 46, 0);
  return buildCosineWindow(node, node.getFloat("alpha", 0.54F),
                           node.getFloat("beta", 0.46F), 0);
}

static Value importHannWindow(Node &node) {
  return buildCosineWindow(node, 0.5, 0.5, 0);
}

/// Each band is a triangle, whose corners are evenly spaced on the mel scale.
static Value importMelWeightMatrix(Node &node) {
  Term bands = countUpTo(node, getLength(node, 0)).toFloat();
  Value length = getLength(node, 1);
  // The scale is logarithmic above this frequency. Its unit cancels out.
  constexpr double kCornerHertz = 700;
  Term lowest = log(getNumber(node, 3) / kCornerHertz + 1);
  Term highest = log(getNumber(node, 4) / kCornerHertz + 1);
  Term step = (highest - lowest) / (getNumber(node, 0) + 2);
  Term binsPerRate = getNumber(node, 1) + 1;
  Term rate = getNumber(node, 2);
  auto getCorner = [&](int corner) {
    Term hertz = (exp((bands + corner) * step + lowest) - 1) * kCornerHertz;
    return floor(hertz * binsPerRate / rate);
  };
  Term left = getCorner(0);
  Term peak = getCorner(1);
  Term right = getCorner(2);

  SizeBuilder sizes(node);
  Value count = sizes.emit(floorDiv(sizes.getValue(length), 2) + 1);
  Term bins = countUpTo(node, count).toFloat().unsqueeze(1);
  Term foot = where(bins < peak, left, right);
  Term slope = where(isEqual(foot, peak), 0, (bins - foot) / (peak - foot));
  return toOutputType(node, where(isEqual(bins, peak), 1, maximum(slope, 0)));
}

void onnx::registerSignalOps(OpRegistry &registry) {
  registry.add("BlackmanWindow", importBlackmanWindow);
  registry.add("DFT", importDFT);
  registry.add("HammingWindow", importHammingWindow);
  registry.add("HannWindow", importHannWindow);
  registry.add("MelWeightMatrix", importMelWeightMatrix);
  registry.add("STFT", importSTFT);
}
