//===- Attention.cpp ------------------------------------------------------===//
//
// Lowers attention, to a kernel of its own or to structured ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "Products.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

static constexpr double kHidingBias = kernel::AttentionOp::kHidingBias;

namespace {
/// The formulas that both lowerings are made of. Indices are those of a score,
/// and a *row* leaves out the last.
class AttentionLowering {
public:
  AttentionLowering(Lowering &lowering, AttentionOp op)
      : lowering(lowering), op(op), queries(getShape(op.getQueries())),
        values(getShape(op.getValues())), scores(queries),
        headAxis(queries.size() - 3),
        type(getComputeType(op.getType().getElementType())) {
    scores.back() = values[headAxis + 1];
    if (FloatAttr given = op.getMaskedScoreAttr())
      maskedScore = given.getValueAsDouble();
  }

  /// Returns why no kernel can run the op, or nothing.
  StringRef findObstacle() const;
  Value buildKernel();
  Value spellOut();

private:
  /// A score is `(countsProduct ? product : 0) + offset`.
  struct Bias {
    Value offset;
    /// Null if it always counts.
    Value countsProduct;
  };
  /// Tensors with the first key that a query sees, and the end of those.
  using Window = std::array<Value, 2>;

  Shape getShape(Value tensor) const {
    ShapeContext &shapes = lowering.getShapes();
    return llvm::map_to_vector<4>(shapes.getShape(tensor), [&](Size size) {
      return shapes.getLeader(size);
    });
  }
  bool hasBias() { return op.getMask() || op.getBias(); }

  Value read(ElementBuilder &builder, Value tensor, ArrayRef<Size> shape,
             ValueRange indices);
  Value readForRow(ElementBuilder &builder, Value column, ValueRange row);
  Value readQuery(ElementBuilder &builder, ValueRange indices);
  Bias readBias(ElementBuilder &builder, ArrayRef<Size> shape,
                ValueRange indices);
  SmallVector<Value> readWindow(ElementBuilder &builder, ValueRange row);
  Value buildScore(ElementBuilder &builder, Value product, ValueRange indices);
  std::optional<Window> findUnhiddenKeys();
  Value repeatGroups(Value tensor);

  Lowering &lowering;
  AttentionOp op;
  Shape queries;
  Shape values;
  Shape scores;
  size_t headAxis;
  Type type;
  double maskedScore = -INFINITY;
};
} // namespace

static Value compare(ElementBuilder &builder, CmpFPredicate predicate,
                     Value real, double bound) {
  return builder.make<arith::CmpFOp>(predicate, real,
                                     builder.getScalar(real.getType(), bound));
}

/// Returns `condition ? onTrue : real`.
static Value replaceIf(ElementBuilder &builder, Value condition, double onTrue,
                       Value real) {
  return builder.make<arith::SelectOp>(
      condition, builder.getScalar(real.getType(), onTrue), real);
}

//===----------------------------------------------------------------------===//
// Formulas
//===----------------------------------------------------------------------===//

/// Reads a tensor that is broadcast to `shape`.
Value AttentionLowering::read(ElementBuilder &builder, Value tensor,
                              ArrayRef<Size> shape, ValueRange indices) {
  return readForCompute(
      builder, tensor,
      builder.broadcastIndices(getShape(tensor), shape, indices));
}

Value AttentionLowering::readForRow(ElementBuilder &builder, Value column,
                                    ValueRange row) {
  SmallVector<Value> indices = row;
  indices.push_back(builder.getIndex(0));
  return read(builder, column, scores, indices);
}

Value AttentionLowering::readQuery(ElementBuilder &builder,
                                   ValueRange indices) {
  Value element = readForCompute(builder, op.getQueries(), indices);
  if (FloatAttr scale = op.getScaleAttr())
    return builder.make<arith::MulFOp>(
        element, builder.getScalar(type, scale.getValueAsDouble()));
  Type wide = builder.getI64Type();
  Value depth = builder.convert(
      builder.make<arith::IndexCastOp>(wide, builder.emit(queries.back())),
      wide, type);
  return builder.make<arith::MulFOp>(
      element, builder.make<arith::DivFOp>(builder.getScalar(type, 1),
                                           builder.make<math::SqrtOp>(depth)));
}

AttentionLowering::Bias AttentionLowering::readBias(ElementBuilder &builder,
                                                    ArrayRef<Size> shape,
                                                    ValueRange indices) {
  Value bias = op.getBias() ? read(builder, op.getBias(), shape, indices)
                            : builder.getScalar(type, 0);
  if (!op.getMask())
    return {bias, Value()};
  Value isShown = read(builder, op.getMask(), shape, indices);
  Value masked = builder.getScalar(type, maskedScore);
  if (!std::isinf(maskedScore))
    masked = builder.make<arith::AddFOp>(masked, bias);
  // In f32, no product changes a number as large as that.
  bool absorbsProduct = maskedScore <= kHidingBias && !op.getBias();
  return {builder.make<arith::SelectOp>(isShown, bias, masked),
          maskedScore == -INFINITY || (absorbsProduct && type.isF32())
              ? Value()
              : isShown};
}

/// Returns two indices from 0 to the number of keys.
SmallVector<Value> AttentionLowering::readWindow(ElementBuilder &builder,
                                                 ValueRange row) {
  Value zero = builder.getIndex(0);
  Value count = builder.emit(scores.back());
  auto readBound = [&](Value tensor, Value otherwise) {
    if (!tensor)
      return otherwise;
    Value bound = builder.make<arith::IndexCastOp>(
        builder.getIndexType(), readForRow(builder, tensor, row));
    return builder.make<arith::MinSIOp>(
        builder.make<arith::MaxSIOp>(bound, zero), count);
  };
  return {readBound(op.getFirst(), zero), readBound(op.getEnd(), count)};
}

//===----------------------------------------------------------------------===//
// As a kernel
//===----------------------------------------------------------------------===//

StringRef AttentionLowering::findObstacle() const {
  if (!type.isF32())
    return "it is computed in f64";
  for (Size features : {queries.back(), values.back()}) {
    std::optional<int64_t> count = features.getConstant();
    if (!count)
      return "the size of its heads is known only at run time";
    if (*count < 1 || *count > kernel::AttentionOp::kMaxFeatures)
      return "its heads are empty or very large";
  }
  return {};
}

/// Finds the run of keys outside which the mask and the bias hide all. It has
/// only their axes, so layers that share them also share it. The end is 0 for a
/// row that they hide whole.
std::optional<AttentionLowering::Window> AttentionLowering::findUnhiddenKeys() {
  // What is hidden only beside a better key counts if the window has none.
  bool hidesAlways = !op.getBias() && maskedScore == -INFINITY;
  if (!hasBias() || (!op.getBias() && maskedScore > kHidingBias) ||
      (!hidesAlways && (op.getFirst() || op.getEnd())))
    return std::nullopt;
  Shape shape(scores.size(), lowering.getShapes().getConstant(1));
  for (Value part : {Value(op.getMask()), Value(op.getBias())})
    if (part)
      for (auto [size, own] :
           llvm::zip(llvm::reverse(shape), llvm::reverse(getShape(part))))
        size = broadcast(size, own);
  if (shape.back().is(1))
    return std::nullopt;

  Type position = lowering.getI32Type();
  auto findExtreme = [&](Reduction kind, int64_t step, int64_t otherwise) {
    return lowering.buildReduction(
        ArrayRef(shape).drop_back(), shape.back(), position, kind,
        [&](ElementBuilder &builder, ValueRange indices) {
          Value isHidden =
              compare(builder, CmpFPredicate::OLE,
                      readBias(builder, shape, indices).offset, kHidingBias);
          Value key = builder.make<arith::AddIOp>(
              builder.make<arith::IndexCastOp>(position, indices.back()),
              builder.getScalar(position, static_cast<double>(step)));
          return builder.make<arith::SelectOp>(
              isHidden,
              builder.getScalar(position, static_cast<double>(otherwise)), key);
        });
  };
  return Window{findExtreme(Reduction::Min, 0, kMaxSize),
                findExtreme(Reduction::Max, 1, 0)};
}

/// Returns true if a reader of `result` swaps its heads and its queries.
static bool isReadInterleaved(Value result, size_t headAxis) {
  return llvm::any_of(result.getUsers(), [&](Operation *user) {
    auto transpose = dyn_cast<TransposeOp>(user);
    return transpose && transpose.getPermutation()[headAxis + 1] ==
                            static_cast<int64_t>(headAxis);
  });
}

Value AttentionLowering::buildKernel() {
  std::optional<Window> unhidden = findUnhiddenKeys();
  Shape shape = queries;
  shape.back() = values.back();
  Shape stored = shape;
  bool isInterleaved = isReadInterleaved(op.getResult(), headAxis);
  if (isInterleaved)
    std::swap(stored[headAxis], stored[headAxis + 1]);

  SmallVector<Value> sizes = lowering.emit(scores);
  Value groups = lowering.emit(values[headAxis]);
  FloatAttr softcap = op.getSoftcapAttr();
  auto kernel = kernel::AttentionOp::create(
      lowering, getTensorType(stored, type), ArrayRef(sizes).drop_back(3),
      sizes[headAxis], groups, sizes[headAxis + 1], sizes.back(),
      /*threads=*/Value(), /*buffers=*/ValueRange(), queries.back()->constant,
      values.back()->constant,
      softcap ? lowering.getFloatAttr(type, softcap.getValueAsDouble())
              : nullptr,
      isInterleaved, /*zero_if_blind=*/op.getZeroRows() != ZeroRows::None,
      /*zero_if_nan=*/op.getZeroRows() == ZeroRows::Undefined,
      /*schedule=*/nullptr);
  lowering.getShapes().bind(kernel.getResult(), stored);

  using Values = SmallVector<Value>;
  auto fill = [&](Region &region, size_t rank,
                  function_ref<Values(ElementBuilder &, ValueRange)> formula) {
    // The sizes that a formula needs go in front of the kernel.
    OpBuilder::InsertionGuard guard(lowering);
    lowering.setInsertionPoint(kernel);
    Block &body = region.emplaceBlock();
    body.addArguments(SmallVector<Type>(rank, lowering.getIndexType()),
                      SmallVector<Location>(rank, op.getLoc()));
    ElementBuilder builder = lowering.getElementBuilder(&body);
    kernel::YieldOp::create(builder, formula(builder, body.getArguments()));
  };
  size_t rank = scores.size();
  fill(kernel.getQuery(), rank, [&](ElementBuilder &builder, ValueRange at) {
    return Values{readQuery(builder, at)};
  });
  fill(kernel.getKey(), rank, [&](ElementBuilder &builder, ValueRange at) {
    return Values{readForCompute(builder, op.getKeys(), at)};
  });
  fill(kernel.getValue(), rank, [&](ElementBuilder &builder, ValueRange at) {
    return Values{readForCompute(builder, op.getValues(), at)};
  });
  if (hasBias())
    fill(kernel.getBias(), rank, [&](ElementBuilder &builder, ValueRange at) {
      Bias bias = readBias(builder, scores, at);
      if (!bias.countsProduct)
        return Values{bias.offset};
      return Values{bias.offset, builder.convert(bias.countsProduct,
                                                 builder.getI1Type(), type)};
    });
  if (op.getFirst() || op.getEnd() || unhidden)
    fill(kernel.getWindow(), rank - 1,
         [&](ElementBuilder &builder, ValueRange row) {
           Values window = readWindow(builder, row);
           if (!unhidden)
             return window;
           auto found = llvm::map_to_vector(*unhidden, [&](Value bounds) {
             return builder.make<arith::IndexCastOp>(
                 builder.getIndexType(),
                 read(builder, bounds, ArrayRef(scores).drop_back(), row));
           });
           // An end of 1 may also stand for all keys, if their axis is
           // broadcast.
           Value isNarrowed = builder.make<arith::CmpIOp>(
               CmpIPredicate::sgt, found[1], builder.getIndex(1));
           Values narrowed = {
               builder.make<arith::MaxSIOp>(window[0], found[0]),
               builder.make<arith::MinSIOp>(window[1], found[1])};
           for (auto [bound, narrow] : llvm::zip_equal(window, narrowed))
             bound = builder.make<arith::SelectOp>(isNarrowed, narrow, bound);
           return window;
         });
  if (op.getSink())
    fill(kernel.getSink(), rank - 1,
         [&](ElementBuilder &builder, ValueRange row) {
           return Values{readForRow(builder, op.getSink(), row)};
         });

  Value result = kernel.getResult();
  if (isInterleaved)
    result = lowering.buildParallel(
        shape, type, [&](ElementBuilder &builder, ValueRange indices) {
          Values source = indices;
          std::swap(source[headAxis], source[headAxis + 1]);
          return builder.read(kernel.getResult(), source);
        });
  return finishReduction(lowering, result, op.getType().getElementType());
}

Value dyn::lowerToAttentionKernel(Lowering &lowering, AttentionOp op) {
  AttentionLowering attention(lowering, op);
  StringRef obstacle = attention.findObstacle();
  if (obstacle.empty())
    return attention.buildKernel();
  emitRemark(op.getLoc(), "an attention stores all its scores, since ")
      << obstacle;
  return attention.spellOut();
}

//===----------------------------------------------------------------------===//
// As structured ops
//===----------------------------------------------------------------------===//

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
