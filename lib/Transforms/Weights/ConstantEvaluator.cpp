//===- ConstantEvaluator.cpp ----------------------------------------------===//
//
// Computes an op on large constants from its element formula. Folding would
// keep an attribute for every scalar, so the formula runs on plain words
// instead.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ConstantEvaluator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <array>
#include <cmath>
#include <cstring>

using namespace mlir;
using namespace mlir::dyn;

/// Elements are computed many at a time, which hides the cost of dispatch.
static constexpr int64_t kBatchSize = 1024;

static unsigned getBits(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

static float toFloat(int64_t word) {
  return llvm::bit_cast<float>(static_cast<int32_t>(word));
}

static int64_t toWord(float value) { return llvm::bit_cast<int32_t>(value); }

namespace {
/// The bits of one scalar per element, sign-extended.
using Batch = std::array<int64_t, kBatchSize>;

/// Both arms of a branch run for all elements, so no op here may trap.
class Evaluator {
public:
  Batch &operator[](Value value) {
    std::unique_ptr<Batch> &batch = batches[value];
    if (!batch)
      batch = std::make_unique<Batch>();
    return *batch;
  }

  LogicalResult run(Block &block) {
    return success(llvm::all_of(block, [&](Operation &op) {
      return op.hasTrait<mlir::OpTrait::IsTerminator>() ||
             (op.getNumResults() == 1 && succeeded(run(&op)));
    }));
  }

private:
  /// Applies `function` to the words of the first and the last operand.
  template <typename Function>
  LogicalResult map(Operation *op, Function function) {
    const Batch &lhs = (*this)[op->getOperands().front()];
    const Batch &rhs = (*this)[op->getOperands().back()];
    Batch &result = (*this)[op->getResult(0)];
    unsigned bits = getBits(op->getResult(0).getType());
    for (int64_t lane = 0; lane < kBatchSize; ++lane)
      result[lane] = llvm::SignExtend64(function(lhs[lane], rhs[lane]), bits);
    return success();
  }

  template <typename Function>
  LogicalResult mapFloats(Operation *op, Function function) {
    if (!op->getResult(0).getType().isF32())
      return failure();
    return map(op, [&](int64_t lhs, int64_t rhs) {
      return toWord(function(toFloat(lhs), toFloat(rhs)));
    });
  }

  LogicalResult select(Operation *op, Value onTrue, Value onFalse) {
    for (auto [result, condition, lhs, rhs] :
         llvm::zip_equal((*this)[op->getResult(0)], (*this)[op->getOperand(0)],
                         (*this)[onTrue], (*this)[onFalse]))
      result = condition ? lhs : rhs;
    return success();
  }

  LogicalResult fill(arith::ConstantOp op) {
    if (auto integer = dyn_cast<IntegerAttr>(op.getValue()))
      (*this)[op].fill(integer.getValue().getSExtValue());
    else if (auto real = dyn_cast<FloatAttr>(op.getValue()))
      (*this)[op].fill(real.getValue().bitcastToAPInt().getSExtValue());
    else
      return failure();
    return success();
  }

  LogicalResult read(tensor::ExtractOp op) {
    DenseElementsAttr elements;
    unsigned bits = getBits(op.getType());
    if (!matchPattern(op.getTensor(), m_Constant(&elements)) ||
        elements.empty() || bits == 1)
      return failure();
    std::array<uint64_t, kBatchSize> positions{};
    for (auto [index, size] :
         llvm::zip_equal(op.getIndices(), elements.getType().getShape()))
      for (auto [position, coordinate] :
           llvm::zip_equal(positions, (*this)[index]))
        position = position * size + coordinate;

    // Clamping also serves a splat, which stores one element.
    ArrayRef<char> bytes = elements.getRawData();
    uint64_t last = bytes.size() / (bits / 8) - 1;
    for (auto [result, position] : llvm::zip_equal((*this)[op], positions)) {
      uint64_t word = 0;
      std::memcpy(&word, &bytes[std::min(position, last) * (bits / 8)],
                  bits / 8);
      result = llvm::SignExtend64(word, bits);
    }
    return success();
  }

  LogicalResult convertToFloat(Operation *op) {
    if (!op->getResult(0).getType().isF32())
      return failure();
    Type source = op->getOperand(0).getType();
    uint64_t mask = llvm::maskTrailingOnes<uint64_t>(getBits(source));
    bool isSigned = isa<arith::SIToFPOp>(op);
    auto narrow = dyn_cast<FloatType>(source);
    return map(op, [&](int64_t word, int64_t) {
      if (narrow)
        return toWord(APFloat(narrow.getFloatSemantics(),
                              APInt(narrow.getWidth(), word & mask))
                          .convertToFloat());
      return toWord(isSigned ? static_cast<float>(word)
                             : static_cast<float>(word & mask));
    });
  }

  LogicalResult run(Operation *op) {
    using Word = uint64_t;
    auto divide = [&](auto function) {
      if (getBits(op->getResult(0).getType()) != 64)
        return failure();
      return map(
          op, [&](Word lhs, Word rhs) { return rhs ? function(lhs, rhs) : 0; });
    };
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case([&](arith::ConstantOp constant) { return fill(constant); })
        .Case([&](tensor::ExtractOp extract) { return read(extract); })
        .Case<UnrealizedConversionCastOp, arith::IndexCastOp, arith::ExtSIOp,
              arith::TruncIOp>(
            [&](auto) { return map(op, [](Word word, Word) { return word; }); })
        .Case([&](arith::ExtUIOp extend) {
          auto mask =
              llvm::maskTrailingOnes<Word>(getBits(extend.getIn().getType()));
          return map(op, [&](Word word, Word) { return word & mask; });
        })
        .Case([&](arith::AddIOp) { return map(op, std::plus<Word>()); })
        .Case([&](arith::SubIOp) { return map(op, std::minus<Word>()); })
        .Case([&](arith::MulIOp) { return map(op, std::multiplies<Word>()); })
        .Case([&](arith::AndIOp) { return map(op, std::bit_and<Word>()); })
        .Case([&](arith::DivUIOp) { return divide(std::divides<Word>()); })
        .Case([&](arith::RemUIOp) { return divide(std::modulus<Word>()); })
        .Case([&](arith::CmpIOp compare) {
          return map(op,
                     [predicate = compare.getPredicate()](Word lhs, Word rhs) {
                       return arith::applyCmpPredicate(
                           predicate, APInt(64, lhs), APInt(64, rhs));
                     });
        })
        .Case([&](arith::AddFOp) { return mapFloats(op, std::plus<>()); })
        .Case([&](arith::SubFOp) { return mapFloats(op, std::minus<>()); })
        .Case([&](arith::MulFOp) { return mapFloats(op, std::multiplies<>()); })
        .Case([&](arith::DivFOp) { return mapFloats(op, std::divides<>()); })
        .Case([&](arith::NegFOp) {
          return mapFloats(op, [](float x, float) { return -x; });
        })
        .Case([&](math::SqrtOp) {
          return mapFloats(op, [](float x, float) { return std::sqrt(x); });
        })
        .Case<arith::SIToFPOp, arith::UIToFPOp, arith::ExtFOp>(
            [&](auto) { return convertToFloat(op); })
        .Case([&](arith::SelectOp choice) {
          return select(op, choice.getTrueValue(), choice.getFalseValue());
        })
        .Case([&](scf::IfOp branch) {
          if (failed(run(*branch.thenBlock())) ||
              failed(run(*branch.elseBlock())))
            return failure();
          return select(op, branch.thenYield().getOperand(0),
                        branch.elseYield().getOperand(0));
        })
        .Default(failure());
  }

  DenseMap<Value, std::unique_ptr<Batch>> batches;
};
} // namespace

/// Builds the formula of `op` into `block`, whose arguments become its indices.
static Value buildFormula(ElementOpInterface op, Block &block) {
  OpBuilder builder(op.getContext());
  builder.setInsertionPointToEnd(&block);
  ShapeContext shapes;
  SizeEmitter emitter(builder);
  ElementBuilder scalars(op.getLoc(), builder, shapes, emitter);
  builder.setInsertionPoint(scalars.getIndex(0).getDefiningOp());
  for (int64_t rank = cast<ShapedType>(op->getResult(0).getType()).getRank();
       rank > 0; --rank)
    block.addArgument(builder.getIndexType(), op.getLoc());
  return op.buildElement(scalars, block.getArguments());
}

/// Moves to the next element in row-major order.
static void advancePosition(MutableArrayRef<int64_t> position,
                            ArrayRef<int64_t> shape) {
  for (size_t axis : llvm::reverse(llvm::seq(shape.size()))) {
    if (++position[axis] < shape[axis])
      return;
    position[axis] = 0;
  }
}

DenseElementsAttr dyn::evaluateConstant(ElementOpInterface op) {
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  int64_t elementBytes = type.getElementTypeBitWidth() / 8;
  if (elementBytes == 0 || type.getNumElements() == 0)
    return {};
  Block formula;
  Value element = buildFormula(op, formula);

  Evaluator evaluator;
  auto indices = llvm::map_to_vector(
      formula.getArguments(), [&](Value index) { return &evaluator[index]; });
  ArrayRef<int64_t> shape = type.getShape();
  SmallVector<int64_t> position(shape.size());
  std::vector<char> bytes(type.getNumElements() * elementBytes);
  for (int64_t first = 0; first < type.getNumElements(); first += kBatchSize) {
    int64_t count = std::min(kBatchSize, type.getNumElements() - first);
    for (int64_t lane = 0; lane < count; ++lane) {
      for (auto [batch, coordinate] : llvm::zip_equal(indices, position))
        (*batch)[lane] = coordinate;
      advancePosition(position, shape);
    }
    if (failed(evaluator.run(formula)))
      return {};
    const Batch &words = evaluator[element];
    for (int64_t lane = 0; lane < count; ++lane)
      std::memcpy(&bytes[(first + lane) * elementBytes], &words[lane],
                  elementBytes);
  }
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}
