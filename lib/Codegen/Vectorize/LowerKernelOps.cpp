//===- LowerKernelOps.cpp -------------------------------------------------===//
//
// Lowers the ops of the kernel dialect that a kernel function holds.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LowerKernelOps.h"
#include "Analysis/Kernel.h"
#include "DynTensor/Dialect/Kernel/MicroKernels.h"
#include "VectorBuilder.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;
using arith::FastMathFlags;

static Value widen(ImplicitLocOpBuilder &builder, Value factor, Type type) {
  auto integer = dyn_cast<IntegerType>(factor.getType());
  if (integer)
    factor = buildSignCast(builder, factor,
                           builder.getIntegerType(integer.getWidth()));
  return convertScalarToDtype(builder, builder.getLoc(), factor, type,
                              integer && integer.isUnsigned());
}

static Value buildMultiplyAdd(ImplicitLocOpBuilder &builder, Value lhs,
                              Value rhs, Value sum) {
  if (isa<IntegerType>(getElementTypeOrSelf(sum)))
    return arith::AddIOp::create(builder, sum,
                                 arith::MulIOp::create(builder, lhs, rhs));
  return arith::AddFOp::create(
      builder, sum,
      arith::MulFOp::create(builder, lhs, rhs, FastMathFlags::contract),
      FastMathFlags::contract | FastMathFlags::reassoc);
}

static Value buildStep(ImplicitLocOpBuilder &builder, ContractOp op, Value sum,
                       ValueRange factors) {
  if (StringAttr microKernel = op.getMicroKernelAttr()) {
    auto words = llvm::map_to_vector(factors, [&](Value word) {
      return builder.createOrFold<arith::BitcastOp>(op.getType(), word);
    });
    return kernel::DotOp::create(builder, microKernel, words[0], words[1], sum);
  }
  Value lhs = widen(builder, factors[0], op.getType());
  Value rhs = widen(builder, factors[1], op.getType());
  return buildMultiplyAdd(builder, lhs, rhs, sum);
}

static void expandContraction(ContractOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  size_t depth = op.getSizes().size();
  SmallVector<Value> zeros(depth, buildIndex(builder, 0));
  SmallVector<Value> ones(depth, buildIndex(builder, 1));
  scf::LoopNest nest = scf::buildLoopNest(
      builder, op.getLoc(), zeros, op.getSizes(), ones, op.getInit(),
      [&](OpBuilder &nested, Location loc, ValueRange steps, ValueRange sums) {
        IRMapping mapping;
        mapping.map(op.getBody()->getArguments(), steps);
        for (Operation &each : op.getBody()->without_terminator())
          nested.clone(each, mapping);
        auto factors = llvm::map_to_vector(op.getFactors(), [&](Value factor) {
          return mapping.lookupOrDefault(factor);
        });
        ImplicitLocOpBuilder inner(loc, nested);
        return scf::ValueVector{buildStep(inner, op, sums.front(), factors)};
      });
  for (scf::ForOp loop : llvm::reverse(nest.loops))
    moveLoopInvariantCode(loop);
  op.replaceAllUsesWith(nest.results.front());
  op.erase();
}

void dyn::expandContractions(Operation *root) { root->walk(expandContraction); }

static Value lower(ImplicitLocOpBuilder &builder, kernel::ReadPanelOp op) {
  return memref::LoadOp::create(builder, op.getSource(), op.getIndices());
}

static Value lower(ImplicitLocOpBuilder &builder, kernel::ReadWordOp op) {
  Type element = getElementTypeOrSelf(op.getSource());
  Value group = vector::LoadOp::create(
      builder, VectorType::get(32 / element.getIntOrFloatBitWidth(), element),
      op.getSource(), op.getIndices());
  return vector::ExtractOp::create(
      builder,
      vector::BitCastOp::create(builder, VectorType::get(1, op.getType()),
                                group),
      0);
}

/// Builds a dot product in ordinary arithmetic, for any number of lanes.
static Value spellOut(ImplicitLocOpBuilder &builder, kernel::DotOp op,
                      const kernel::MicroKernel &microKernel) {
  Type words = builder.getI32Type();
  if (auto vector = dyn_cast<VectorType>(op.getType()))
    words = vector.clone(words);
  auto getCount = [&](int64_t bits) {
    return createScalarOrSplatConstant(builder, op.getLoc(), words, bits);
  };
  auto getMember = [&](Value word, kernel::FactorType type,
                       int64_t position) -> Value {
    word = arith::ShLIOp::create(
        builder, builder.createOrFold<arith::BitcastOp>(words, word),
        getCount(32 - (position + 1) * type.bits));
    Value rest = getCount(32 - type.bits);
    if (!type.isSigned)
      return arith::ShRUIOp::create(builder, word, rest);
    word = arith::ShRSIOp::create(builder, word, rest);
    if (!type.isFloat)
      return word;
    return arith::BitcastOp::create(builder, op.getType(),
                                    arith::ShLIOp::create(builder, word, rest));
  };
  auto addProducts = [&](Value sum, int64_t first, int64_t end) {
    for (int64_t position : llvm::seq(first, end)) {
      Value lhs = getMember(op.getLhs(), microKernel.lhs, position);
      Value rhs = getMember(op.getRhs(), microKernel.rhs, position);
      sum = buildMultiplyAdd(builder, lhs, rhs, sum);
    }
    return sum;
  };
  int64_t group = microKernel.getGroupSize();
  if (!microKernel.sumsHalves)
    return addProducts(op.getSum(), 0, group);
  Value half = getCount(16);
  Value low = arith::AndIOp::create(
      builder, addProducts(op.getSum(), 0, group / 2), getCount(0xFFFF));
  Value high = addProducts(arith::ShRUIOp::create(builder, op.getSum(), half),
                           group / 2, group);
  return arith::OrIOp::create(builder, low,
                              arith::ShLIOp::create(builder, high, half));
}

static Value lower(ImplicitLocOpBuilder &builder, kernel::DotOp op,
                   const Target &target) {
  const kernel::MicroKernel &microKernel =
      *kernel::lookupMicroKernel(op.getMicroKernel());
  auto type = dyn_cast<VectorType>(op.getType());
  if (!type || type.getRank() != 1 ||
      type.getNumElements() != target.getLanes(32) ||
      !llvm::is_contained(target.dots, microKernel.name))
    return spellOut(builder, op, microKernel);

  auto members = VectorType::get(
      type.getNumElements() * microKernel.getGroupSize(),
      microKernel.lhs.isFloat ? microKernel.lhs.get(op.getContext())
                              : builder.getIntegerType(microKernel.lhs.bits));
  SmallVector<Value> operands;
  if (microKernel.accumulates)
    operands.push_back(op.getSum());
  for (Value words : {op.getLhs(), op.getRhs()})
    operands.push_back(vector::BitCastOp::create(builder, members, words));
  VectorType sums =
      microKernel.sumsHalves
          ? VectorType::get(2 * type.getNumElements(), builder.getI16Type())
          : type;
  Value result = LLVM::CallIntrinsicOp::create(
                     builder, sums,
                     builder.getStringAttr(
                         microKernel.getForm(target.vectorBits)->intrinsic),
                     operands)
                     .getResult(0);
  if (microKernel.accumulates)
    return result;
  Value before = builder.createOrFold<vector::BitCastOp>(sums, op.getSum());
  return builder.createOrFold<vector::BitCastOp>(
      type, arith::AddIOp::create(builder, before, result));
}

void dyn::lowerReadsAndDots(Operation *root, const Target &target) {
  root->walk([&](Operation *op) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    Value lowered = TypeSwitch<Operation *, Value>(op)
                        .Case<kernel::ReadPanelOp, kernel::ReadWordOp>(
                            [&](auto read) { return lower(builder, read); })
                        .Case([&](kernel::DotOp dot) {
                          return lower(builder, dot, target);
                        })
                        .Default(Value());
    if (lowered)
      IRRewriter(builder).replaceOp(op, lowered);
  });
}
