//===- Packing.cpp --------------------------------------------------------===//
//
// Imports the ops that pack small codes into words, and unpack them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Formulas.h"

#include <numeric>

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

namespace {
/// Codes are the digits of a *group*, a number that takes `width` bits.
struct Grouping {
  explicit Grouping(Node &node);

  int64_t getSize() const { return static_cast<int64_t>(powers.size()); }
  /// Returns the worth of each digit, as a column.
  Term getPowers(Node &node) const {
    return {node, node.packSizes(node.indices(powers), {getSize(), 1})};
  }

  int64_t radix;
  /// The number of different groups.
  int64_t range = 1;
  int64_t width;
  SmallVector<int64_t> powers;
};

/// Input 0 as int64, with one axis before the packed one and one after it.
struct Rows {
  Rows(Node &node, SizeBuilder &sizes, Term input)
      : sizes(sizes), axis(node.getAxis(getRank(input), -1)),
        shape(sizes.getShape(input)), length(shape[axis]),
        elements(
            input.to(node.getI64Type())
                .reshape(sizes.emit(
                    {sizes.getProduct(ArrayRef(shape).take_front(axis)), length,
                     sizes.getProduct(
                         ArrayRef(shape).drop_front(axis + 1))}))) {}

  /// Gives rows of `count` elements the other axes of the input.
  Term restore(Term rows, Size count) const {
    Shape result = shape;
    result[axis] = count;
    return rows.reshape(sizes.emit(result));
  }

  SizeBuilder &sizes;
  int64_t axis;
  Shape shape;
  Size length;
  Term elements;
};
} // namespace

Grouping::Grouping(Node &node) {
  bool hasBits = node.hasAttribute("bits");
  if (hasBits &&
      (node.hasAttribute("radix") || node.hasAttribute("group_size")))
    node.refuse("takes either bits, or radix and group_size");
  int64_t bits = node.getInt("bits", 1);
  if (bits < 1 || bits > 8)
    node.refuse("bits must lie between 1 and 8, but is " + Twine(bits));
  radix = hasBits ? int64_t(1) << bits : node.getInt("radix");
  if (radix < 2 || radix > 256)
    node.refuse("radix must lie between 2 and 256, but is " + Twine(radix));
  int64_t size = hasBits ? 1 : getCount(node, "group_size");
  while (getSize() < size) {
    powers.push_back(range);
    if (llvm::MulOverflow(range, radix, range))
      node.refuse("a group of " + Twine(size) + " digits of radix " +
                  Twine(radix) + " does not fit in 63 bits");
  }
  width = llvm::Log2_64_Ceil(range);
}

static Term appendZeros(Node &node, Term rows, Value count) {
  Value zero = node.index(0);
  return {node, node.pad(rows, {zero, zero, zero}, {zero, count, zero})};
}

/// Reads each row as a stream of numbers of `from` bits, lowest bit first, and
/// cuts that into `count` numbers of `to` bits.
static Term recut(Node &node, Term rows, int64_t from, int64_t to,
                  Value count) {
  // The most numbers that one result overlaps.
  int64_t span = llvm::divideCeilSigned(from - std::gcd(from, to) + to, from);
  Term starts = countUpTo(node, count).unsqueeze(1) * toTerm(node, to);
  Term sources =
      starts / toTerm(node, from) + countUpTo(node, node.index(span));
  Term offsets = (sources * toTerm(node, from) - starts).unsqueeze(2);
  Term parts = appendZeros(node, rows, node.index(span)).gather(sources, 1);
  parts = parts << maximum(offsets, 0);
  parts = parts >> maximum(-offsets, 0);
  return parts.sum(2, /*keepAxes=*/false) & toTerm(node, llvm::maxIntN(to + 1));
}

/// Returns the bits of a type that holds packed codes.
static int64_t getWordWidth(Node &node, Type type) {
  if (!type.isUnsignedInteger(8) && !type.isUnsignedInteger(32))
    node.refuse("words must be uint8 or uint32, but are " + toString(type));
  return type.getIntOrFloatBitWidth();
}

static Value importPack(Node &node) {
  Term input = getTerm(node, 0);
  Type byte = node.getIntegerType(8, /*isSigned=*/false);
  if (input.getElementType() != byte)
    node.refuse("needs codes of uint8, but has " + toString(input.getType()));
  Type word = getTypeAttribute(node, "output_type", byte);
  int64_t wordWidth = getWordWidth(node, word);
  Grouping grouping(node);
  SizeBuilder sizes(node);
  Rows rows(node, sizes, input);
  Term codes =
      requireAll(rows.elements, rows.elements < toTerm(node, grouping.radix),
                 "a code is not below " + Twine(grouping.radix));

  Size groups = ceilDiv(rows.length, grouping.getSize());
  codes = appendZeros(node, codes,
                      sizes.emit(groups * grouping.getSize() - rows.length));
  Term digits =
      codes.reshape({codes.getSize(0), sizes.emit(groups),
                     node.index(grouping.getSize()), codes.getSize(2)});
  Term numbers = (digits * grouping.getPowers(node)).sum(2, /*keepAxes=*/false);
  Size words = ceilDiv(groups * grouping.width, wordWidth);
  Term packed =
      recut(node, numbers, grouping.width, wordWidth, sizes.emit(words));
  return rows.restore(packed, words).to(word);
}

static Value importUnpack(Node &node) {
  Term input = getTerm(node, 0);
  Value given = node.unpackSize(node.getInput(1));
  int64_t wordWidth = getWordWidth(node, input.getElementType());
  Grouping grouping(node);
  SizeBuilder sizes(node);
  Rows rows(node, sizes, input);
  Size wanted = sizes.getValue(given);
  Size count = min(max(wanted, 0), kMaxSize);
  Size groups = ceilDiv(count, grouping.getSize());
  Term words =
      guard(sizes, rows.elements,
            eq(count, wanted) &&
                eq(ceilDiv(groups * grouping.width, wordWidth), rows.length),
            {"{} words do not hold {} codes", {rows.length, wanted}});

  Term numbers =
      recut(node, words, wordWidth, grouping.width, sizes.emit(groups));
  if (!llvm::isPowerOf2_64(grouping.radix))
    numbers = requireAll(numbers, numbers < toTerm(node, grouping.range),
                         "a group is not below " + Twine(grouping.range));
  Term digits = numbers.unsqueeze(2) / grouping.getPowers(node) %
                toTerm(node, grouping.radix);
  Term codes = mergeAxes(digits, 1).slice(1, node.index(0), sizes.emit(count));
  return rows.restore(codes, count)
      .to(node.getIntegerType(8, /*isSigned=*/false));
}

void onnx::registerPackingOps(OpRegistry &registry) {
  registry.add("Pack", importPack);
  registry.add("Unpack", importUnpack);
}
