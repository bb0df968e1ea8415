//===- CodedMatrix.cpp ----------------------------------------------------===//
//
// Finds the codes and blocks of quantised weights by evaluating their formula,
// so that it does not matter how an exporter spelled it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CodedMatrix.h"
#include "Analysis/Variation.h"
#include "DynTensor/Weights/Evaluator.h"
#include "DynTensor/Weights/Storage.h"
#include "Vectorize/IndexBuilder.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace mlir::dyn;

static constexpr int64_t kWordBits = 32;

/// With shorter blocks, the parameters take more space than the codes save.
static constexpr int64_t kMinBlock = 16;

static bool widensByte(Operation *op) {
  if (!isa<arith::ExtSIOp, arith::ExtUIOp, arith::SIToFPOp, arith::UIToFPOp>(
          op))
    return false;
  Type type = op->getResult(0).getType();
  return op->getOperand(0).getType().isInteger(8) &&
         (type.isInteger(kWordBits) || type.isF32());
}

/// Returns the size of the largest tensor that `value` is computed from.
static int64_t getLargestSource(FormulaOp kernel, Value value) {
  int64_t largest = 0;
  for (Operation *op : getProducers(kernel, value))
    if (auto read = dyn_cast<tensor::ExtractOp>(op))
      largest = std::max(largest, read.getTensor().getType().getNumElements());
  return largest;
}

bool CodedMatrix::isSigned() const {
  return isa<arith::ExtSIOp, arith::SIToFPOp>(widening);
}

Value CodedMatrix::buildConstantOp(ElementsAttr value) {
  OpBuilder builder(kernel);
  return arith::ConstantOp::create(builder, kernel.getLoc(), value);
}

ElementsAttr CodedMatrix::evaluate(Value value, int64_t step, int64_t width) {
  Block formula;
  ImplicitLocOpBuilder builder(kernel.getLoc(), kernel.getContext());
  builder.setInsertionPointToEnd(&formula);
  Value row = formula.addArgument(builder.getIndexType(), kernel.getLoc());
  Value column = formula.addArgument(builder.getIndexType(), kernel.getLoc());
  IRMapping mapping;
  mapping.map(kernel.getIndex(1 - depthAxis), column);
  mapping.map(kernel.getIndex(depthAxis),
              arith::MulIOp::create(
                  builder, row, arith::ConstantIndexOp::create(builder, step)));
  for (Operation *op : getProducers(kernel, value))
    builder.clone(*op, mapping);
  Type type =
      value.getType().isIndex() ? builder.getI64Type() : value.getType();
  return evaluateFormula(formula, mapping.lookup(value),
                         RankedTensorType::get({depth / step, width}, type));
}

LogicalResult CodedMatrix::findDecoding() {
  int64_t largest = 0;
  for (Operation &op : *kernel.getBody())
    if (int64_t size =
            widensByte(&op) ? getLargestSource(kernel, op.getOperand(0)) : 0;
        size > largest)
      std::tie(widening, largest) = std::pair(&op, size);
  if (!widening)
    return failure();

  auto isDecoded = [&](Value value) {
    Operation *op = value.getDefiningOp();
    return op == widening || decoding.contains(op);
  };
  for (Operation &op : kernel.getBody()->without_terminator()) {
    if (op.getNumRegions() > 0)
      return failure();
    if (llvm::none_of(op.getOperands(), isDecoded))
      continue;
    if (!op.hasTrait<OpTrait::Elementwise>())
      return failure();
    decoding.insert(&op);
    for (Value operand : op.getOperands())
      if (!isDecoded(operand) && operand.getParentBlock() == kernel.getBody())
        parameters.insert({operand, Value()});
  }
  return success(isDecoded(kernel.getElement()));
}

/// The row reaches a parameter through values that ignore the column. A block
/// ends wherever one of those changes.
LogicalResult CodedMatrix::findBlock(Value parameter) {
  Variation rows(*kernel.getBody(), kernel.getIndex(depthAxis));
  Variation across(*kernel.getBody(), kernel.getIndex(1 - depthAxis));
  SetVector<Value> inputs;
  inputs.insert(parameter);
  for (Operation *op : getProducers(kernel, parameter))
    if (across.dependsOnIndex(op))
      inputs.insert_range(op->getOperands());
  for (Value input : inputs) {
    if (!rows.dependsOnIndex(input) || across.dependsOnIndex(input))
      continue;
    std::optional<ConstantData> data = ConstantData::get(evaluate(input, 1, 1));
    if (!data)
      return failure();
    ArrayRef<char> bytes = data->getBytes();
    size_t size = bytes.size() / data->countStored();
    for (int64_t row : llvm::seq<int64_t>(1, data->countStored()))
      if (bytes.slice((row - 1) * size, size) != bytes.slice(row * size, size))
        block = std::gcd(block, row);
  }
  return success(block >= kMinBlock);
}

void CodedMatrix::findScaleAndZero() {
  auto product = kernel.getElement().getDefiningOp<arith::MulFOp>();
  if (!product)
    return;
  auto [centred, factor] =
      std::pair<Value, Value>(product.getLhs(), product.getRhs());
  Value code = widening->getResult(0);
  auto difference = centred.getDefiningOp<arith::SubFOp>();
  bool isCentred =
      difference && difference.getLhs() == code && difference.getRhs() != code;
  if ((centred != code && !isCentred) ||
      decoding.size() != (isCentred ? 2U : 1U) || factor == code ||
      factor == centred)
    return;
  scale = factor;
  zero = isCentred ? difference.getRhs() : Value();
}

std::optional<int64_t> CodedMatrix::getCommonZero() const {
  APFloat common(0.0F);
  if (zero && !matchPattern(zero, m_ConstantFloat(&common)))
    return std::nullopt;
  float number = common.convertToFloat();
  return common.isInteger() && number >= 0 && number < 16
             ? std::optional(static_cast<int64_t>(number))
             : std::nullopt;
}

LogicalResult CodedMatrix::packCodes(bool prefersBytes) {
  std::optional<ConstantData> codes =
      ConstantData::get(evaluate(widening->getOperand(0), 1, columns));
  if (!codes)
    return failure();
  // The bits that some code needs, besides its sign.
  unsigned used = 0;
  bool hasSign = isSigned();
  for (char code : codes->getBytes())
    used |= static_cast<uint8_t>(
        hasSign && static_cast<int8_t>(code) < 0 ? ~code : code);
  bits = std::max<int64_t>(
      llvm::PowerOf2Ceil(llvm::bit_width(used) + (hasSign ? 1 : 0)), 2);
  if (prefersBytes && bits == 4 && !hasSign && block % kMinBlock == 0)
    findScaleAndZero();
  int64_t group = kWordBits / bits;
  if (block % group != 0)
    return failure();

  auto type = RankedTensorType::get({depth / block, block / group, columns},
                                    Builder(kernel).getI32Type());
  auto mask = llvm::maskTrailingOnes<uint32_t>(bits);
  words = buildConstantOp(buildConstant(type, [&](MutableArrayRef<char> bytes) {
    llvm::fill(bytes, 0);
    auto *packed = reinterpret_cast<uint32_t *>(bytes.data());
    for (int64_t row = 0; row < depth; ++row) {
      uint32_t *line = packed + row / group * columns;
      int64_t place = row % group;
      int64_t shift = (hasBytes() ? place % 4 * 2 + place / 4 : place) * bits;
      for (int64_t column = 0; column < columns; ++column)
        line[column] |=
            (codes->getElement<uint8_t>(row * columns + column) & mask)
            << shift;
    }
  }));
  return success();
}

/// Returns floats as bfloat16 if that loses nothing, as with the scales of a
/// model that was trained in it. A step of a language model reads all of them.
static ElementsAttr narrowIfExact(ElementsAttr values) {
  std::optional<ConstantData> data = ConstantData::get(values);
  if (!data || !values.getElementType().isF32() ||
      llvm::any_of(llvm::seq(data->countStored()), [&](int64_t position) {
        return static_cast<uint16_t>(data->getElement<uint32_t>(position)) != 0;
      }))
    return values;
  return buildConstant(
      data->getType().clone(BFloat16Type::get(values.getContext())),
      [&](MutableArrayRef<char> bytes) {
        auto *halves = reinterpret_cast<uint16_t *>(bytes.data());
        for (int64_t position : llvm::seq(data->size()))
          halves[position] = data->getElement<uint32_t>(position) >> 16;
      });
}

std::optional<CodedMatrix>
CodedMatrix::match(FormulaOp kernel, int64_t depthAxis, bool prefersBytes) {
  CodedMatrix matrix(kernel, depthAxis);
  if (failed(matrix.findDecoding()))
    return std::nullopt;
  for (Value parameter : matrix.parameters.keys())
    if (failed(matrix.findBlock(parameter)))
      return std::nullopt;
  for (auto &[parameter, table] : matrix.parameters) {
    ElementsAttr values =
        matrix.evaluate(parameter, matrix.block, matrix.columns);
    if (!values || parameter.getType().isIndex())
      return std::nullopt;
    table = matrix.buildConstantOp(narrowIfExact(values));
  }
  if (failed(matrix.packCodes(prefersBytes)))
    return std::nullopt;
  return matrix;
}

std::array<int64_t, 3> CodedMatrix::getDepthSizes() const {
  int64_t group = kWordBits / bits;
  return {depth / block, block / group, group};
}

Value CodedMatrix::readWord(ImplicitLocOpBuilder &builder, Value block,
                            Value word, Value column) const {
  return tensor::ExtractOp::create(builder, words,
                                   ValueRange{block, word, column});
}

Value CodedMatrix::readParameter(ImplicitLocOpBuilder &builder, Value parameter,
                                 Value block, Value column) const {
  Value table = parameters.lookup(parameter);
  if (!table)
    return parameter;
  Value stored =
      tensor::ExtractOp::create(builder, table, ValueRange{block, column});
  return stored.getType() == parameter.getType()
             ? stored
             : arith::ExtFOp::create(builder, parameter.getType(), stored);
}

Value CodedMatrix::buildElement(ImplicitLocOpBuilder &builder, ValueRange depth,
                                Value column) {
  Type word = builder.getI32Type();
  auto getConstant = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(builder, word, value);
  };
  Value code = readWord(builder, depth[0], depth[1], column);
  Value place = arith::MulIOp::create(
      builder, arith::IndexCastOp::create(builder, word, depth[2]),
      getConstant(bits));
  if (isSigned()) {
    Value rest = getConstant(kWordBits - bits);
    code = arith::ShLIOp::create(builder, code,
                                 arith::SubIOp::create(builder, rest, place));
    code = arith::ShRSIOp::create(builder, code, rest);
  } else {
    code = arith::AndIOp::create(builder,
                                 arith::ShRUIOp::create(builder, code, place),
                                 getConstant((1 << bits) - 1));
  }
  if (Type type = widening->getResult(0).getType(); type != word)
    code = arith::SIToFPOp::create(builder, type, code);

  IRMapping mapping;
  mapping.map(widening->getResult(0), code);
  for (Value parameter : parameters.keys())
    mapping.map(parameter, readParameter(builder, parameter, depth[0], column));
  for (Operation *op : decoding)
    builder.clone(*op, mapping);
  return mapping.lookup(kernel.getElement());
}
