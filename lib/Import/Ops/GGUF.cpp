//===- GGUF.cpp -----------------------------------------------------------===//
//
// Imports DequantizePacked, which decodes the block formats of GGUF files.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Formulas.h"

#include <cmath>

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

#include "Codebooks.inc"

static constexpr float kNonLinearLevels[] = {
    -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
/// Twice the values of float4e2m1.
static constexpr float kFloat4Levels[] = {0, 1,  2,  3,  4,  6,  8,  12,
                                          0, -1, -2, -3, -4, -6, -8, -12};

namespace {
/// Reads, for each element of each block, the fields that describe it. A result
/// is `blocks x elements`, or a column if all elements share the field.
class Blocks {
public:
  /// Gives a number for an element of a block.
  using PerElement = function_ref<int(int element)>;

  Blocks(Term bytes, int elementCount)
      : builder(bytes.getBuilder()), bytes(bytes), elementCount(elementCount) {}

  Term tabulate(PerElement number) const {
    auto numbers = llvm::map_to_vector(llvm::seq(elementCount), number);
    if (llvm::all_equal(numbers))
      numbers.truncate(1);
    return getVector(ArrayRef(numbers), builder.getI32Type());
  }

  /// Returns `width` bits as an int32, from the bit `position` past `offset`
  /// bytes on.
  Term getBits(int offset, int width, PerElement position) const {
    int end = 0;
    for (int element : llvm::seq(elementCount))
      end = std::max(end, position(element) % 8 + width);
    auto last = static_cast<int>(getTensorType(bytes).getDimSize(1)) - 1;
    auto getByte = [&](int byte) {
      Term places = tabulate([&](int element) {
        return std::min(offset + position(element) / 8 + byte, last);
      });
      return bytes.gather(places, 1).to(builder.getI32Type());
    };
    Term word = getByte(0);
    for (int byte = 1; 8 * byte < end; ++byte)
      word = word | (getByte(byte) << (8 * byte));
    word = word >> tabulate([&](int element) { return position(element) % 8; });
    return word & (std::ldexp(1.0, width) - 1);
  }

  /// Returns consecutive fields, each of which serves `sharers` elements.
  Term getRun(int offset, int width, int sharers = 1) const {
    return getPlanes(offset, width, /*planeBytes=*/1, sharers);
  }

  /// As `getRun`, but the fields fill the lowest bits of `planeBytes` bytes,
  /// then the next bits of those, and only then move on to further bytes.
  Term getPlanes(int offset, int width, int planeBytes, int sharers = 1) const {
    return getBits(offset, width, [&](int element) {
      int field = element / sharers;
      int plane = field / planeBytes;
      int planes = 8 / width;
      return 8 * (plane / planes * planeBytes + field % planeBytes) +
             plane % planes * width;
    });
  }

  Term getSignedBytes(int offset, int sharers = 1) const {
    return getRun(offset, 8, sharers).to(builder.getI8Type());
  }
  Term getShared(int offset, int width, int bit = 0) const {
    return getBits(offset, width, [&](int) { return bit; });
  }
  Term getHalf(int offset) const { return asHalf(getShared(offset, 16)); }
  Term getFloat(int offset) const {
    return {builder, builder.makeOf<BitcastOp>(builder.getF32Type(),
                                               getShared(offset, 32))};
  }
  Term asHalf(Term bits) const {
    return Term(builder,
                builder.makeOf<BitcastOp>(builder.getF16Type(),
                                          bits.to(builder.getI16Type())))
        .widen();
  }

  Term lookUp(ArrayRef<float> table, Term indices) const {
    return getVector(table, builder.getF32Type()).gather(indices, 0);
  }
  /// Looks up a byte in the table of `decode`.
  Term lookUp(function_ref<float(int)> decode, Term byte) const {
    return lookUp(llvm::map_to_vector(llvm::seq(256), decode), byte);
  }
  /// Each row of `grid` holds the values of `width` neighbouring elements.
  Term lookUpRows(ArrayRef<float> grid, int width, Term rows) const {
    return lookUp(grid, rows * width + tabulate([&](int element) {
                          return element % width;
                        }));
  }

private:
  template <typename T>
  Term getVector(ArrayRef<T> values, Type elementType) const {
    auto type =
        RankedTensorType::get(static_cast<int64_t>(values.size()), elementType);
    return {builder, builder.constant(DenseElementsAttr::get(type, values))};
  }

  TensorBuilder &builder;
  Term bytes;
  int elementCount;
};

struct Format {
  StringLiteral name;
  int elements;
  int bytes;
  Term (*decode)(const Blocks &);
};
} // namespace

static Term scale(Term factor, Term integers) {
  return factor * integers.toTypeOf(factor);
}

//===----------------------------------------------------------------------===//
// Formats with one level of scales
//===----------------------------------------------------------------------===//

static Term getNibbles(const Blocks &blocks, int offset) {
  return blocks.getPlanes(offset, 4, 16);
}

static Term getFiveBits(const Blocks &blocks, int offset) {
  return getNibbles(blocks, offset + 4) + blocks.getRun(offset, 1) * 16;
}

static Term decodeQ10(const Blocks &blocks) {
  return scale(blocks.getHalf(0), blocks.getRun(2, 1) * 2 - 1);
}

static Term decodeQ20(const Blocks &blocks) {
  return scale(blocks.getHalf(0), blocks.getRun(2, 2) - 1);
}

static Term decodeQ40(const Blocks &blocks) {
  return scale(blocks.getHalf(0), getNibbles(blocks, 2) - 8);
}

static Term decodeQ41(const Blocks &blocks) {
  return scale(blocks.getHalf(0), getNibbles(blocks, 4)) + blocks.getHalf(2);
}

static Term decodeQ50(const Blocks &blocks) {
  return scale(blocks.getHalf(0), getFiveBits(blocks, 2) - 16);
}

static Term decodeQ51(const Blocks &blocks) {
  return scale(blocks.getHalf(0), getFiveBits(blocks, 4)) + blocks.getHalf(2);
}

static Term decodeQ80(const Blocks &blocks) {
  return scale(blocks.getHalf(0), blocks.getSignedBytes(2));
}

static Term decodeQ81(const Blocks &blocks) {
  return scale(blocks.getHalf(0), blocks.getSignedBytes(4));
}

static Term decodeQ8K(const Blocks &blocks) {
  return scale(blocks.getFloat(0), blocks.getSignedBytes(4));
}

static Term decodeIQ4NL(const Blocks &blocks) {
  return blocks.getHalf(0) *
         blocks.lookUp(kNonLinearLevels, getNibbles(blocks, 2));
}

/// A byte is a fraction of 256, whose ternary digits are elements.
static Term decodeTQ10(const Blocks &blocks) {
  struct Place {
    int byte;
    int digit;
  };
  auto locate = [](int element) -> Place {
    if (element < 160)
      return {element % 32, element / 32};
    if (element < 240)
      return {32 + element % 16, (element - 160) / 16};
    return {48 + element % 4, (element - 240) / 4};
  };
  Term fractions = blocks.getBits(
      0, 8, [&](int element) { return 8 * locate(element).byte; });
  Term powers = blocks.tabulate([&](int element) {
    return std::array{1, 3, 9, 27, 81}[locate(element).digit];
  });
  return scale(blocks.getHalf(52),
               ((((fractions * powers) & 255) * 3) >> 8) - 1);
}

static Term decodeTQ20(const Blocks &blocks) {
  return scale(blocks.getHalf(64), blocks.getPlanes(0, 2, 32) - 1);
}

static Term decodeMXFP4(const Blocks &blocks) {
  auto getScale = [](int byte) { return std::ldexp(1.0F, byte - 128); };
  return blocks.lookUp(getScale, blocks.getShared(0, 8)) *
         blocks.lookUp(kFloat4Levels, getNibbles(blocks, 1));
}

/// A scale is half of a float8e4m3fn without its sign, or 0 for a NaN.
static Term decodeNVFP4(const Blocks &blocks) {
  auto getScale = [](int byte) {
    int exponent = (byte >> 3) & 15;
    auto digits = static_cast<float>((byte & 7) + (exponent ? 8 : 0));
    return byte == 127 ? 0 : std::ldexp(digits, std::max(exponent, 1) - 11);
  };
  return blocks.lookUp(getScale, blocks.getRun(0, 8, 16)) *
         blocks.lookUp(kFloat4Levels, blocks.getPlanes(4, 4, 8));
}

//===----------------------------------------------------------------------===//
// Formats whose parts have scales of their own
//===----------------------------------------------------------------------===//

static Term decodeQ2K(const Blocks &blocks) {
  Term factors = blocks.getRun(0, 8, 16);
  Term scaled = scale(scale(blocks.getHalf(80), factors & 15),
                      blocks.getPlanes(16, 2, 32));
  return scaled - scale(blocks.getHalf(82), factors >> 4);
}

static Term decodeQ3K(const Blocks &blocks) {
  Term factors =
      blocks.getPlanes(96, 4, 8, 16) + blocks.getPlanes(104, 2, 4, 16) * 16;
  Term codes = blocks.getPlanes(32, 2, 32) + blocks.getPlanes(0, 1, 32) * 4;
  return scale(scale(blocks.getHalf(108), factors - 32), codes - 4);
}

/// Each 32 elements have a scale and a minimum of six bits. Those of the second
/// half of a block are split, with their top bits above those of the first.
static Term applySixBitScales(const Blocks &blocks, Term codes) {
  auto getFactors = [&](int which) {
    auto getHome = [&](int element) {
      return 8 * (4 * which + element / 32 % 4);
    };
    Term low = blocks.getBits(4, 4, [&](int element) {
      return element < 128 ? getHome(element)
                           : 8 * (4 + element / 32) + 4 * which;
    });
    Term high = blocks.getBits(4, 2, [&](int element) {
      return getHome(element) + (element < 128 ? 4 : 6);
    });
    return scale(blocks.getHalf(2 * which), low + high * 16);
  };
  Term scaled = scale(getFactors(0), codes);
  return scaled - getFactors(1);
}

static Term decodeQ4K(const Blocks &blocks) {
  return applySixBitScales(blocks, blocks.getPlanes(16, 4, 32));
}

static Term decodeQ5K(const Blocks &blocks) {
  return applySixBitScales(blocks, blocks.getPlanes(48, 4, 32) +
                                       blocks.getPlanes(16, 1, 32) * 16);
}

static Term decodeQ6K(const Blocks &blocks) {
  Term codes = blocks.getPlanes(0, 4, 64) + blocks.getPlanes(128, 2, 32) * 16;
  return scale(scale(blocks.getHalf(208), blocks.getSignedBytes(192, 16)),
               codes - 32);
}

static Term decodeIQ4XS(const Blocks &blocks) {
  Term factors = blocks.getRun(4, 4, 32) + blocks.getRun(2, 2, 32) * 16;
  return scale(blocks.getHalf(0), factors - 32) *
         blocks.lookUp(kNonLinearLevels, getNibbles(blocks, 8));
}

//===----------------------------------------------------------------------===//
// Formats that pick rows of a grid
//===----------------------------------------------------------------------===//

/// Returns the block's scale times `2 * factors + 1`.
static Term getOddScale(const Blocks &blocks, Term factors) {
  return scale(blocks.getHalf(0), factors * 2 + 1);
}

static Term negateWhere(Term bit, Term x) { return scale(x, bit * -2 + 1); }

/// Eight elements share seven sign bits, and have an even number of minuses.
static Term applyEvenSigns(const Blocks &blocks, Term signs, Term x) {
  Term parity = signs;
  for (int distance : {4, 2, 1})
    parity = parity ^ (parity >> distance);
  Term places = blocks.tabulate([](int element) { return element % 8; });
  return negateWhere(((signs | (parity << 7)) >> places) & 1, x);
}

/// Each 32 elements have a word with four times seven signs and then a scale.
/// The words are `stride` bytes apart.
static Term applySignsAndScale(const Blocks &blocks, int offset, int stride,
                               double unit, Term magnitudes) {
  auto getWord = [&](int element) { return element / 32 * stride * 8; };
  Term signs = blocks.getBits(offset, 7, [&](int element) {
    return getWord(element) + element / 8 % 4 * 7;
  });
  Term factors = blocks.getBits(
      offset, 4, [&](int element) { return getWord(element) + 28; });
  return applyEvenSigns(blocks, signs,
                        getOddScale(blocks, factors) * unit * magnitudes);
}

static Term decodeIQ2XXS(const Blocks &blocks) {
  Term rows = blocks.getBits(2, 8, [](int element) {
    return element / 32 * 64 + element / 8 % 4 * 8;
  });
  return applySignsAndScale(blocks, 6, 8, 0.125,
                            blocks.lookUpRows(kIQ2XXSGrid, 8, rows));
}

static Term decodeIQ2XS(const Blocks &blocks) {
  Term words =
      blocks.getBits(2, 16, [](int element) { return element / 8 * 16; });
  Term factors = getOddScale(blocks, blocks.getRun(66, 4, 16)) * 0.125;
  return applyEvenSigns(blocks, words >> 9,
                        factors *
                            blocks.lookUpRows(kIQ2XSGrid, 8, words & 511));
}

static Term decodeIQ2S(const Blocks &blocks) {
  Term rows = blocks.getRun(2, 8, 8) + blocks.getRun(66, 2, 8) * 256;
  Term factors = getOddScale(blocks, blocks.getRun(74, 4, 16)) * 0.125;
  return negateWhere(blocks.getRun(34, 1),
                     factors * blocks.lookUpRows(kIQ2SGrid, 8, rows));
}

static Term decodeIQ3XXS(const Blocks &blocks) {
  return applySignsAndScale(
      blocks, 66, 4, 0.25,
      blocks.lookUpRows(kIQ3XXSGrid, 4, blocks.getRun(2, 8, 4)));
}

static Term decodeIQ3S(const Blocks &blocks) {
  Term rows = blocks.getRun(2, 8, 4) + blocks.getRun(66, 1, 4) * 256;
  Term factors = getOddScale(blocks, blocks.getRun(106, 4, 32));
  return negateWhere(blocks.getRun(74, 1),
                     factors * blocks.lookUpRows(kIQ3SGrid, 4, rows));
}

/// Returns -1, 0 or 1, moved by an eighth in the direction that `bit` gives.
static Term getShiftedTernary(const Blocks &blocks, Term rows, Term bit) {
  Term levels = blocks.lookUpRows(kIQ1SGrid, 8, rows);
  return levels + negateWhere(bit, levels.constant(0.125));
}

static Term decodeIQ1S(const Blocks &blocks) {
  Term words =
      blocks.getBits(34, 16, [](int element) { return element / 32 * 16; });
  Term places =
      blocks.tabulate([](int element) { return element / 8 % 4 * 3; });
  Term rows = blocks.getRun(2, 8, 8) + ((words >> places) & 7) * 256;
  return getOddScale(blocks, (words >> 12) & 7) *
         getShiftedTernary(blocks, rows, words >> 15);
}

/// The block's scale is spread over the top bits of the last four 16-bit words.
static Term decodeIQ1M(const Blocks &blocks) {
  Term bits = blocks.getShared(48, 4, 12);
  for (int word : {1, 2, 3})
    bits = bits | (blocks.getShared(48 + 2 * word, 4, 12) << (4 * word));
  Term factors = blocks.getBits(48, 3, [](int element) {
    return element / 64 * 16 + element / 16 % 4 * 3;
  });
  Term high = blocks.getRun(32, 4, 8);
  Term rows = blocks.getRun(0, 8, 8) + (high & 7) * 256;
  return scale(blocks.asHalf(bits), factors * 2 + 1) *
         getShiftedTernary(blocks, rows, high >> 3);
}

//===----------------------------------------------------------------------===//
// DequantizePacked
//===----------------------------------------------------------------------===//

static constexpr Format kFormats[] = {
    {"gguf:iq1_m", 256, 56, decodeIQ1M},
    {"gguf:iq1_s", 256, 50, decodeIQ1S},
    {"gguf:iq2_s", 256, 82, decodeIQ2S},
    {"gguf:iq2_xs", 256, 74, decodeIQ2XS},
    {"gguf:iq2_xxs", 256, 66, decodeIQ2XXS},
    {"gguf:iq3_s", 256, 110, decodeIQ3S},
    {"gguf:iq3_xxs", 256, 98, decodeIQ3XXS},
    {"gguf:iq4_nl", 32, 18, decodeIQ4NL},
    {"gguf:iq4_xs", 256, 136, decodeIQ4XS},
    {"gguf:mxfp4", 32, 17, decodeMXFP4},
    {"gguf:nvfp4", 64, 36, decodeNVFP4},
    {"gguf:q1_0", 128, 18, decodeQ10},
    {"gguf:q2_0", 64, 18, decodeQ20},
    {"gguf:q2_k", 256, 84, decodeQ2K},
    {"gguf:q3_k", 256, 110, decodeQ3K},
    {"gguf:q4_0", 32, 18, decodeQ40},
    {"gguf:q4_1", 32, 20, decodeQ41},
    {"gguf:q4_k", 256, 144, decodeQ4K},
    {"gguf:q5_0", 32, 22, decodeQ50},
    {"gguf:q5_1", 32, 24, decodeQ51},
    {"gguf:q5_k", 256, 176, decodeQ5K},
    {"gguf:q6_k", 256, 210, decodeQ6K},
    {"gguf:q8_0", 32, 34, decodeQ80},
    {"gguf:q8_1", 32, 36, decodeQ81},
    {"gguf:q8_k", 256, 292, decodeQ8K},
    {"gguf:tq1_0", 256, 54, decodeTQ10},
    {"gguf:tq2_0", 256, 66, decodeTQ20},
};

static Value importDequantizePacked(Node &node) {
  StringRef name = node.getString("format");
  const Format *format = llvm::find_if(
      kFormats, [&](const Format &known) { return known.name == name; });
  if (format == std::end(kFormats))
    node.refuse("the format '" + name + "' is not known");
  Type type = getTypeAttribute(node, "output_dtype", node.getF32Type());
  if (!isa<FloatType>(type))
    node.refuse("output_dtype cannot be " + toString(type));
  SmallVector<int64_t> shape = node.getInts("shape");
  uint64_t count = 1;
  for (int64_t size : shape) {
    if (size < 0 || size > kMaxSize)
      node.refuse("a size cannot be " + Twine(size));
    count = llvm::SaturatingMultiply<uint64_t>(count, size);
  }
  if (shape.empty() || shape.back() % format->elements != 0)
    node.refuse("the last size must be a multiple of " +
                Twine(format->elements));
  auto blocks = static_cast<int64_t>(count / format->elements);
  if (blocks > kMaxSize / format->bytes)
    node.refuse("the shape needs more than " + Twine(kMaxSize) + " bytes");

  Term input = getTermOfRank(node, 0, 1);
  if (!input.getElementType().isUnsignedInteger(8))
    node.refuse("needs bytes of uint8, but has " + toString(input.getType()));
  Term bytes = Term(node, node.castToLength(input, blocks * format->bytes))
                   .reshape(node.indices({blocks, format->bytes}));
  return format->decode(Blocks(bytes, format->elements))
      .reshape(node.indices(shape))
      .to(type);
}

void onnx::registerGGUFOps(OpRegistry &registry) {
  registry.add("DequantizePacked", importDequantizePacked,
               "Weights stay packed, and are decoded in each run");
}
