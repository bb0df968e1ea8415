//===- AttentionKernel.cpp ------------------------------------------------===//
//
// Lowers attention to a kernel of its own.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Attention.h"
#include "Products.h"

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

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
  for (Value part : {Value(op.getMask()), Value(op.getBias())}) {
    Shape partShape = part ? getShape(part) : Shape();
    for (auto [size, own] :
         llvm::zip(llvm::reverse(shape), llvm::reverse(partShape)))
      size = broadcast(size, own);
  }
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
      /*relaxed=*/
      bitEnumContainsAll(lowering.getProductFlags(op),
                         arith::FastMathFlags::arcp),
      /*rounds_factors=*/false, /*schedule=*/nullptr);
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
