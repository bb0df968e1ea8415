//===- BlockWeights.cpp ---------------------------------------------------===//
//
// Imports ONNX Runtime's ops on weights of a few bits, with a scale per block.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../../NarrowTypes.h"
#include "../../OpRegistry.h"
#include "../Quantization.h"
#include "DynTensor/Dialect/Dyn/Precision.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static int64_t getBits(Node &node) {
  int64_t bits = node.getInt("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    node.refuse("the attribute 'bits' is " + Twine(bits) +
                ", but only 2, 4 and 8 are supported");
  return bits;
}

static int64_t checkBlockSize(Node &node, int64_t block) {
  if (block < 16 || block > kMaxSize || !llvm::isPowerOf2_64(block))
    node.refuse("block_size must be a power of two from 16 on, but is " +
                Twine(block));
  return block;
}

static bool holdsBytes(Value tensor) {
  return getElementTypeOrSelf(tensor).isUnsignedInteger(8);
}

/// Returns the code halfway up, which is the zero point if there is no other.
static double getMiddleCode(int64_t bits) {
  return static_cast<double>(int64_t(1) << (bits - 1));
}

/// Returns an input as a matrix. Older files store it flat.
static Term getMatrix(Node &node, size_t position, StringRef name, int64_t rows,
                      int64_t columns) {
  Term input = getTerm(node, position);
  SizeBuilder sizes(node);
  Shape shape = sizes.getShape(input);
  Condition fits = eq(sizes.getProduct(shape), rows * columns);
  if (shape.size() > 1)
    fits = fits && eq(shape.front(), rows);
  return guard(sizes, input, fits,
               SizeMessage(name + " must have " + Twine(rows) + " rows of " +
                           Twine(columns) + " elements, but has the shape ")
                   << shape)
      .reshape(node.indices({rows, columns}));
}

/// The `accuracy_level` at which activations may be rounded to 8 bits.
static constexpr int64_t kInt8Accuracy = 4;

static Value importMatMulNBits(Node &node) {
  enum Input : uint8_t { A, B, Scales, ZeroPoints, BlockIndices, Bias };
  requireDefault(node, "weight_prepacked");
  int64_t bits = getBits(node);
  int64_t block = checkBlockSize(node, node.getInt("block_size"));
  int64_t depth = getCount(node, "K");
  int64_t features = getCount(node, "N");
  int64_t blocks = llvm::divideCeilSigned(depth, block);
  if (!holdsBytes(node.getInput(B)))
    node.refuse("B must hold uint8, but is " +
                toString(node.getInput(B).getType()));

  Term x = getFloatTerm(node, A);
  Term codes =
      unpackFields(getMatrix(node, B, "B", features, blocks * block * bits / 8),
                   bits, depth)
          .toTypeOf(x);
  auto spread = [&](Term parameters) {
    parameters = parameters.toTypeOf(x);
    if (!node.hasInput(BlockIndices))
      return spreadOverBlocks(parameters, codes, 1, block);
    Term places = getTermOfRank(node, BlockIndices, 1)
                      .slice(0, node.index(0), node.index(depth));
    return broadcastOnto(parameters.gather(places, 1), codes);
  };
  Term zeroPoints = x.constant(getMiddleCode(bits));
  if (node.hasInput(ZeroPoints)) {
    bool isPacked = holdsBytes(node.getInput(ZeroPoints));
    Term given =
        getMatrix(node, ZeroPoints, "zero_points", features,
                  isPacked ? llvm::divideCeilSigned(blocks * bits, 8) : blocks);
    zeroPoints = spread(isPacked ? unpackFields(given, bits, blocks) : given);
  }
  Term centred = codes - zeroPoints;
  Term weights =
      centred * spread(getMatrix(node, Scales, "scales", features, blocks));
  Term product = matmul(x, weights.transpose({1, 0}));
  // Where ONNX Runtime keeps to floats, its users expect that accuracy.
  constexpr int64_t kMaxInt8Block = 256;
  if (auto op = product.getDefiningOp<MatMulOp>();
      op && node.getInt("accuracy_level", 0) == kInt8Accuracy && bits == 4 &&
      block <= kMaxInt8Block && !node.hasInput(BlockIndices) &&
      (!node.hasInput(ZeroPoints) || holdsBytes(node.getInput(ZeroPoints))))
    op->setDiscardableAttr(kMayQuantizeAttrName, node.getUnitAttr());
  return addInput(node, product, Bias).toTypeOf(node.getInput(A));
}

/// Returns the size of the last axis of a weight.
static int64_t getRowLength(Node &node, Term weight) {
  RankedTensorType type = getTensorType(weight);
  if (type.isDynamicDim(type.getRank() - 1))
    node.refuse("needs weights of a known shape, but has " + toString(type));
  return type.getShape().back();
}

/// Fusion has the gather decode only the rows that it takes.
static Value importGatherBlockQuantized(Node &node) {
  enum Input : uint8_t { Data, Indices, Scales, ZeroPoints };
  Term codes = getTerm(node, Data);
  int64_t rank = getRank(codes);
  int64_t axis = node.normalizeAxis(node.getInt("gather_axis", 0), rank);
  int64_t blockAxis = node.normalizeAxis(node.getInt("quantize_axis", 1), rank);
  Term scales = getTermOfRank(node, Scales, rank).toFloat();
  const NarrowType *narrow = NarrowType::of(node.getProto());
  if (!narrow && !holdsBytes(codes))
    node.refuse("data cannot be " + toString(codes.getType()));
  int64_t bits = narrow ? 8 : getBits(node);
  if (!narrow)
    codes = unpackFields(codes, bits, getRowLength(node, codes) * 8 / bits);

  int64_t block = node.getInt("block_size", 128);
  block = block == 0 && narrow && narrow->isFloat()
              ? kMaxSize
              : checkBlockSize(node, block);
  Term zeroPoints = scales.constant(narrow ? 0 : getMiddleCode(bits));
  if (node.hasInput(ZeroPoints)) {
    Term given = getTermOfRank(node, ZeroPoints, rank);
    int64_t count = getRowLength(node, scales);
    SizeBuilder sizes(node);
    Shape shape = sizes.getShape(scales);
    shape.back() = ceilDiv(shape.back() * bits, 8);
    given = unpackFields(requireShape(sizes, given, shape, "zero_points"), bits,
                         count);
    zeroPoints =
        spreadOverBlocks(given, codes, blockAxis, block).toTypeOf(scales);
  }
  Term factors = spreadOverBlocks(scales, codes, blockAxis, block);
  Term table = (codes.toTypeOf(scales) - zeroPoints) * factors;

  // An index out of range gives zeros.
  Term indices = getTerm(node, Indices).to(node.getI64Type());
  Term size = toTerm(node, table.getSize(axis));
  Term isInside = (indices >= -size) & (indices < size);
  Term rows = table.gather(where(isInside, indices, 0), axis);
  int64_t end = getRank(indices) + rank - 1 - axis;
  return where(isInside.unsqueeze(getAxisRange(getRank(indices), end)), rows, 0)
      .toTypeOf(node.getInput(Scales));
}

void microsoft::registerBlockWeightOps(OpRegistry &registry) {
  registry.add({"com.microsoft.GatherBlockQuantized",
                1,
                {3, 4},
                {1, 1},
                "bits, block_size, gather_axis, quantize_axis"},
               importGatherBlockQuantized);
  registry.add({"com.microsoft.MatMulNBits",
                1,
                {3, 6},
                {1, 1},
                "K, N, accuracy_level, bits, block_size, weight_prepacked"},
               importMatMulNBits,
               "2, 4 or 8 bits, and no `weight_prepacked`. Activations are "
               "quantised only for 4 bits at `accuracy_level` 4");
}
