//===- Evaluator.cpp ------------------------------------------------------===//
//
// Computes a formula for many elements at a time, on their bytes. MLIR's
// folders would take a microsecond for each, and keep it for good.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Weights/Evaluator.h"
#include "DynTensor/Weights/Storage.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/Threading.h"
#include "llvm/ADT/TypeSwitch.h"

#include <array>
#include <cmath>

using namespace mlir;
using namespace mlir::dyn;

/// Elements are computed many at a time, which hides the cost of dispatch.
static constexpr int64_t kBatchSize = 512;
static constexpr int64_t kElementsPerTask = 256 * kBatchSize;

static unsigned getBits(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

static unsigned getBits(Value value) { return getBits(value.getType()); }

/// Calls `function` with a signed integer of `bits`, which must be whole bytes.
template <typename Function>
static void withInteger(unsigned bits, Function function) {
  if (bits == 8)
    return function(int8_t());
  if (bits == 16)
    return function(int16_t());
  if (bits == 32)
    return function(int32_t());
  function(int64_t());
}

template <typename Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, int32_t, int64_t>;

template <typename Real>
static Real toReal(int64_t word) {
  return llvm::bit_cast<Real>(static_cast<BitsOf<Real>>(word));
}

template <typename Real>
static int64_t toWord(Real value) {
  return llvm::bit_cast<BitsOf<Real>>(value);
}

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
      return op.hasTrait<OpTrait::IsTerminator>() ||
             isa<arith::ConstantOp>(op) ||
             (op.getNumResults() == 1 && succeeded(run(&op)));
    }));
  }

  /// Fails unless `value` is a constant, or is computed in `formula`.
  LogicalResult prepare(Value value, Block &formula) {
    Attribute constant;
    if (isa<TensorType>(value.getType())) {
      std::optional<ConstantData> data = ConstantData::match(value);
      if (data)
        tensors.try_emplace(value, *data);
      return success(data && data->size() > 0);
    }
    if (!value.getType().isIntOrIndexOrFloat() || getBits(value) > 64)
      return failure();
    if (!matchPattern(value, m_Constant(&constant))) {
      Operation *op = value.getDefiningOp();
      return success(op ? formula.findAncestorOpInBlock(*op) != nullptr
                        : value.getParentBlock() == &formula);
    }
    if (auto integer = dyn_cast<IntegerAttr>(constant))
      (*this)[value].fill(integer.getValue().getSExtValue());
    else if (auto real = dyn_cast<FloatAttr>(constant))
      (*this)[value].fill(real.getValue().bitcastToAPInt().getSExtValue());
    return success(isa<IntegerAttr, FloatAttr>(constant));
  }

private:
  using Word = uint64_t;

  /// Applies `function` to the words of the first and the last operand.
  template <typename Function>
  LogicalResult map(Operation *op, Function function) {
    const Batch &lhs = (*this)[op->getOperands().front()];
    const Batch &rhs = (*this)[op->getOperands().back()];
    Batch &result = (*this)[op->getResult(0)];
    for (int64_t lane = 0; lane < kBatchSize; ++lane)
      result[lane] = static_cast<int64_t>(function(lhs[lane], rhs[lane]));
    if (unsigned bits = getBits(op->getResult(0)); bits < 64)
      for (int64_t &word : result)
        word = llvm::SignExtend64(word, bits);
    return success();
  }

  /// Calls `function` with a float of `type`, if that is f32 or f64.
  template <typename Function>
  static LogicalResult withReal(Type type, Function function) {
    if (type.isF32())
      return function(0.0F);
    return type.isF64() ? function(0.0) : failure();
  }

  template <typename Function>
  LogicalResult mapFloats(Operation *op, Function function) {
    return withReal(op->getResult(0).getType(), [&](auto real) {
      using Real = decltype(real);
      return map(op, [&](int64_t lhs, int64_t rhs) {
        return toWord<Real>(function(toReal<Real>(lhs), toReal<Real>(rhs)));
      });
    });
  }

  LogicalResult apply(Operation *op, double (*function)(double)) {
    return mapFloats(op, [&](auto x, auto) {
      return static_cast<decltype(x)>(function(x));
    });
  }

  /// A divisor of 0 is in an arm that is not taken.
  template <typename Function>
  LogicalResult divide(Operation *op, Function function) {
    if (getBits(op->getResult(0)) != 64)
      return failure();
    return map(
        op, [&](Word lhs, Word rhs) { return rhs ? function(lhs, rhs) : 0; });
  }

  /// So is one of -1 under the least integer.
  template <typename Function>
  LogicalResult divideSigned(Operation *op, Function function) {
    return map(op, [&](int64_t lhs, int64_t rhs) {
      return rhs == 0 || (rhs == -1 && lhs == INT64_MIN) ? 0
                                                         : function(lhs, rhs);
    });
  }

  LogicalResult select(Operation *op, Value onTrue, Value onFalse) {
    for (auto [result, condition, lhs, rhs] :
         llvm::zip_equal((*this)[op->getResult(0)], (*this)[op->getOperand(0)],
                         (*this)[onTrue], (*this)[onFalse]))
      result = condition ? lhs : rhs;
    return success();
  }

  LogicalResult read(tensor::ExtractOp op) {
    const ConstantData &data = tensors.at(op.getTensor());
    if (!llvm::isPowerOf2_32(getBits(op.getType())))
      return failure();
    std::array<Word, kBatchSize> positions{};
    for (auto [index, size] :
         llvm::zip_equal(op.getIndices(), data.getType().getShape()))
      for (auto [position, coordinate] :
           llvm::zip_equal(positions, (*this)[index]))
        position = position * size + coordinate;
    // Clamping also serves a splat, which stores one element.
    Word last = data.countStored() - 1;
    withInteger(getBits(op.getType()), [&](auto integer) {
      for (auto [result, position] : llvm::zip_equal((*this)[op], positions))
        // NOLINTNEXTLINE(bugprone-signed-char-misuse)
        result = data.getElement<decltype(integer)>(
            static_cast<int64_t>(std::min(position, last)));
    });
    return success();
  }

  /// Rounds to the nearest even, as APFloat does many times slower.
  LogicalResult roundToBF16(Operation *op) {
    return map(op, [](int64_t word, int64_t) {
      constexpr int64_t kQuietBit = 0x40;
      if (std::isnan(toReal<float>(word)))
        return word >> 16 | kQuietBit;
      return (word + 0x7FFF + (word >> 16 & 1)) >> 16;
    });
  }

  LogicalResult convertToFloat(Operation *op) {
    Type source = op->getOperand(0).getType();
    if (source.isF32() && op->getResult(0).getType().isBF16())
      return roundToBF16(op);
    Word mask = llvm::maskTrailingOnes<Word>(getBits(source));
    bool isSigned = isa<arith::SIToFPOp>(op);
    auto from = dyn_cast<FloatType>(source);
    return withReal(op->getResult(0).getType(), [&](auto real) {
      using Real = decltype(real);
      return map(op, [&](int64_t word, int64_t) {
        if (from)
          return toWord(
              static_cast<Real>(APFloat(from.getFloatSemantics(),
                                        APInt(from.getWidth(), word & mask))
                                    .convertToDouble()));
        return toWord(isSigned ? static_cast<Real>(word)
                               : static_cast<Real>(word & mask));
      });
    });
  }

  LogicalResult compare(arith::CmpIOp op) {
    using Predicate = arith::CmpIPredicate;
    Predicate predicate = op.getPredicate();
    // The outcomes for each order of the operands, signed and unsigned.
    auto holds = [&](int64_t lhs, int64_t rhs) {
      return arith::applyCmpPredicate(predicate, APInt(64, lhs),
                                      APInt(64, rhs));
    };
    std::array<bool, 5> outcomes = {holds(1, 0), holds(-1, 0), holds(0, -1),
                                    holds(0, 1), holds(0, 0)};
    return map(op, [&](int64_t lhs, int64_t rhs) {
      return outcomes[(lhs < rhs) + 2 * (Word(lhs) < Word(rhs)) +
                      4 * (lhs == rhs)];
    });
  }

  LogicalResult runOnFloats(Operation *op) {
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case([&](arith::AddFOp) { return mapFloats(op, std::plus<>()); })
        .Case([&](arith::SubFOp) { return mapFloats(op, std::minus<>()); })
        .Case([&](arith::MulFOp) { return mapFloats(op, std::multiplies<>()); })
        .Case([&](arith::DivFOp) { return mapFloats(op, std::divides<>()); })
        .Case([&](arith::NegFOp) {
          return mapFloats(op, [](auto x, auto) { return -x; });
        })
        .Case([&](math::PowFOp) {
          return mapFloats(op, [](auto x, auto y) { return std::pow(x, y); });
        })
        .Case([&](math::AbsFOp) { return apply(op, std::fabs); })
        .Case([&](math::CosOp) { return apply(op, std::cos); })
        .Case([&](math::ErfOp) { return apply(op, std::erf); })
        .Case([&](math::ExpOp) { return apply(op, std::exp); })
        .Case([&](math::FloorOp) { return apply(op, std::floor); })
        .Case([&](math::LogOp) { return apply(op, std::log); })
        .Case([&](math::SinOp) { return apply(op, std::sin); })
        .Case([&](math::SqrtOp) { return apply(op, std::sqrt); })
        .Case([&](math::TanhOp) { return apply(op, std::tanh); })
        .Case<arith::SIToFPOp, arith::UIToFPOp, arith::ExtFOp, arith::TruncFOp>(
            [&](auto) { return convertToFloat(op); })
        .Default(failure());
  }

  LogicalResult run(Operation *op) {
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case([&](tensor::ExtractOp extract) { return read(extract); })
        .Case<UnrealizedConversionCastOp, arith::BitcastOp, arith::IndexCastOp,
              arith::ExtSIOp, arith::TruncIOp>(
            [&](auto) { return map(op, [](Word word, Word) { return word; }); })
        .Case([&](arith::ExtUIOp extend) {
          auto mask = llvm::maskTrailingOnes<Word>(getBits(extend.getIn()));
          return map(op, [&](Word word, Word) { return word & mask; });
        })
        .Case([&](arith::AddIOp) { return map(op, std::plus<Word>()); })
        .Case([&](arith::SubIOp) { return map(op, std::minus<Word>()); })
        .Case([&](arith::MulIOp) { return map(op, std::multiplies<Word>()); })
        .Case([&](arith::AndIOp) { return map(op, std::bit_and<Word>()); })
        .Case([&](arith::OrIOp) { return map(op, std::bit_or<Word>()); })
        .Case([&](arith::XOrIOp) { return map(op, std::bit_xor<Word>()); })
        .Case([&](arith::ShLIOp) {
          return map(op,
                     [](Word word, Word count) { return word << count % 64; });
        })
        .Case([&](arith::ShRUIOp shift) {
          auto mask = llvm::maskTrailingOnes<Word>(getBits(shift.getType()));
          return map(op, [&](Word word, Word count) {
            return (word & mask) >> count % 64;
          });
        })
        .Case([&](arith::MinUIOp) {
          return map(op, [](Word lhs, Word rhs) { return std::min(lhs, rhs); });
        })
        .Case(
            [&](arith::DivSIOp) { return divideSigned(op, std::divides<>()); })
        .Case(
            [&](arith::RemSIOp) { return divideSigned(op, std::modulus<>()); })
        .Case([&](arith::DivUIOp) { return divide(op, std::divides<Word>()); })
        .Case([&](arith::RemUIOp) { return divide(op, std::modulus<Word>()); })
        .Case([&](arith::CmpIOp comparison) { return compare(comparison); })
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
        .Default([&](Operation *) { return runOnFloats(op); });
  }

  DenseMap<Value, std::unique_ptr<Batch>> batches;
  DenseMap<Value, ConstantData> tensors;
};

} // namespace

/// Fills `batch` with the index along an axis of `size`, which advances every
/// `stride` elements, from the element at `first` on.
static void fillIndices(Batch &batch, int64_t first, int64_t stride,
                        int64_t size) {
  int64_t index = first / stride % size;
  int64_t left = stride - first % stride;
  for (int64_t &word : batch) {
    word = index;
    if (--left == 0) {
      left = stride;
      index = index + 1 == size ? 0 : index + 1;
    }
  }
}

ElementsAttr dyn::evaluateFormula(Block &formula, Value element,
                                  ShapedType type) {
  int64_t count = type.getNumElements();
  if (!element.getType().isIntOrIndexOrFloat() || count == 0 ||
      !llvm::is_contained({8U, 16U, 32U, 64U}, getBits(element)))
    return {};
  SetVector<Value> values;
  values.insert(element);
  formula.walk([&](Operation *op) { values.insert_range(op->getOperands()); });
  auto prepare = [&](Evaluator &evaluator) {
    return llvm::all_of(values, [&](Value value) {
      return succeeded(evaluator.prepare(value, formula));
    });
  };
  if (Evaluator trial; !prepare(trial) || failed(trial.run(formula)))
    return {};

  auto fillRange = [&](MutableArrayRef<char> bytes, int64_t begin) {
    Evaluator evaluator;
    prepare(evaluator);
    int64_t end = std::min(begin + kElementsPerTask, count);
    for (int64_t first = begin; first < end; first += kBatchSize) {
      int64_t stride = count;
      for (auto [index, size] :
           llvm::zip_equal(formula.getArguments(), type.getShape()))
        fillIndices(evaluator[index], first, stride /= size, size);
      (void)evaluator.run(formula);
      withInteger(getBits(element), [&](auto integer) {
        using Integer = decltype(integer);
        std::copy_n(evaluator[element].begin(),
                    std::min(kBatchSize, end - first),
                    reinterpret_cast<Integer *>(bytes.data()) + first);
      });
    }
  };
  return buildConstant(type, [&](MutableArrayRef<char> bytes) {
    parallelFor(type.getContext(), 0, llvm::divideCeil(count, kElementsPerTask),
                [&](size_t task) {
                  fillRange(bytes,
                            static_cast<int64_t>(task) * kElementsPerTask);
                });
  });
}
