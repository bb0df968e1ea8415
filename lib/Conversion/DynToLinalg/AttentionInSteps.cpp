//===- AttentionInSteps.cpp -----------------------------------------------===//
//
// Lowers attention to products and reductions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Attention.h"
#include "Products.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

Value AttentionLowering::buildScore(ElementBuilder &builder, Value product,
                                    ValueRange indices) {
  Value score = product;
  if (FloatAttr given = op.getSoftcapAttr()) {
    Value cap = builder.getScalar(type, given.getValueAsDouble());
    score = builder.make<arith::MulFOp>(
        builder.make<math::TanhOp>(builder.make<arith::DivFOp>(score, cap)),
        cap);
  }
  if (hasBias()) {
    auto [offset, countsProduct] = readBias(builder, scores, indices);
    Value isHidden = compare(builder, CmpFPredicate::OLE, offset,
                             type.isF32() ? kHidingBias : -INFINITY);
    score = builder.make<arith::AddFOp>(replaceIf(builder, isHidden, 0, score),
                                        offset);
    if (countsProduct)
      score = builder.make<arith::SelectOp>(countsProduct, score, offset);
  }
  if (!op.getFirst() && !op.getEnd())
    return score;
  SmallVector<Value> window = readWindow(builder, indices.drop_back());
  Value isEarly = builder.make<arith::CmpIOp>(CmpIPredicate::slt,
                                              indices.back(), window[0]);
  Value isLate = builder.make<arith::CmpIOp>(CmpIPredicate::sge, indices.back(),
                                             window[1]);
  return replaceIf(builder, builder.make<arith::OrIOp>(isEarly, isLate),
                   -INFINITY, score);
}

/// Returns keys or values with one group for each head.
Value AttentionLowering::repeatGroups(Value tensor) {
  Shape shape = getShape(tensor);
  Size groups = std::exchange(shape[headAxis], queries[headAxis]);
  if (eq(groups, queries[headAxis]).isTrue())
    return tensor;
  Size repeats = max(floorDiv(queries[headAxis], max(groups, 1)), 1);
  return lowering.buildParallel(
      shape, getElementTypeOrSelf(tensor),
      [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> source = indices;
        source[headAxis] = builder.make<arith::DivUIOp>(indices[headAxis],
                                                        builder.emit(repeats));
        return builder.read(tensor, source);
      });
}

Value AttentionLowering::spellOut() {
  AffineExpr row = lowering.getAffineDimExpr(headAxis + 1);
  AffineExpr column = lowering.getAffineDimExpr(headAxis + 2);
  AffineExpr step = lowering.getAffineDimExpr(headAxis + 3);
  auto getFactor = [&](Value tensor, AffineExpr outer, AffineExpr inner) {
    Factor factor{tensor, {}};
    llvm::append_range(
        factor.indices,
        lowering.getMultiDimIdentityMap(headAxis + 1).getResults());
    factor.indices.append({outer, inner});
    return factor;
  };
  arith::FastMathFlags flags = lowering.getProductFlags(op);
  Value scaled = lowering.buildParallel(
      queries, type, [&](ElementBuilder &builder, ValueRange indices) {
        return readQuery(builder, indices);
      });
  Value products = buildContraction(
      lowering, scores, type, getFactor(scaled, row, step),
      getFactor(repeatGroups(op.getKeys()), column, step), flags);
  Value biased = lowering.buildParallel(
      scores, type, [&](ElementBuilder &builder, ValueRange indices) {
        return buildScore(builder, builder.read(products, indices), indices);
      });

  auto reduceRows = [&](Reduction kind, Value tensor) {
    return lowering.buildReduction(
        ArrayRef(scores).drop_back(), scores.back(), type, kind,
        [&](ElementBuilder &builder, ValueRange indices) {
          return builder.read(tensor, indices);
        });
  };
  Value maxima = reduceRows(Reduction::Max, biased);
  auto weigh = [&](ElementBuilder &builder, Value score, ValueRange at) {
    Value shift = builder.read(maxima, at);
    if (op.getSink())
      shift = builder.make<arith::MaximumFOp>(
          shift, readForRow(builder, op.getSink(), at));
    shift = replaceIf(builder,
                      compare(builder, CmpFPredicate::OEQ, shift, -INFINITY), 0,
                      shift);
    return builder.make<math::ExpOp>(builder.make<arith::SubFOp>(score, shift));
  };
  Value weights = lowering.buildParallel(
      scores, type, [&](ElementBuilder &builder, ValueRange indices) {
        return weigh(builder, builder.read(biased, indices),
                     indices.drop_back());
      });
  Value sums = reduceRows(Reduction::Sum, weights);

  Shape shape = queries;
  shape.back() = values.back();
  Value totals = buildContraction(
      lowering, shape, type, getFactor(weights, row, step),
      getFactor(repeatGroups(op.getValues()), step, column), flags);
  Type stored = op.getType().getElementType();
  return lowering.buildParallel(
      shape, stored, [&](ElementBuilder &builder, ValueRange indices) {
        ValueRange at = indices.drop_back();
        Value sum = builder.read(sums, at);
        if (op.getSink())
          sum = builder.make<arith::AddFOp>(
              sum, weigh(builder, readForRow(builder, op.getSink(), at), at));
        Value isZero = op.getZeroRows() == ZeroRows::None
                           ? builder.emit(eq(scores.back(), 0))
                           : compare(builder,
                                     op.getZeroRows() == ZeroRows::Blind
                                         ? CmpFPredicate::OEQ
                                         : CmpFPredicate::UEQ,
                                     sum, 0);
        Value mean =
            builder.make<arith::DivFOp>(builder.read(totals, indices), sum);
        return builder.convert(replaceIf(builder, isZero, 0, mean), type,
                               stored);
      });
}

Value dyn::spellOutAttention(Lowering &lowering, AttentionOp op) {
  return AttentionLowering(lowering, op).spellOut();
}
