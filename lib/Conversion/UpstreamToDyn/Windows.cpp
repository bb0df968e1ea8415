//===- Windows.cpp --------------------------------------------------------===//
//
// Recognises how a linalg op slides windows over an input.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Windows.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

bool dyn::isIdentityOf(Value value, Reduction kind) {
  APFloat constant(0.0);
  if (!matchPattern(value, m_ConstantFloat(&constant)))
    return false;
  return kind == Reduction::Sum
             ? constant.isZero()
             : constant.isInfinity() &&
                   constant.isNegative() == (kind == Reduction::Max);
}

LogicalResult Windows::match(linalg::LinalgOp op, OpOperand &input) {
  tensor = input.get();
  SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray();
  auto matchTerm = [](AffineExpr expr) -> std::pair<int64_t, int64_t> {
    int64_t factor = 1;
    if (auto product = dyn_cast<AffineBinaryOpExpr>(expr);
        product && expr.getKind() == AffineExprKind::Mul) {
      auto constant = dyn_cast<AffineConstantExpr>(product.getRHS());
      factor = constant ? constant.getValue() : 0;
      expr = product.getLHS();
    }
    auto loop = dyn_cast<AffineDimExpr>(expr);
    return {loop ? loop.getPosition() : 0, loop ? factor : 0};
  };
  for (AffineExpr expr : op.getMatchingIndexingMap(&input).getResults()) {
    if (auto loop = dyn_cast<AffineDimExpr>(expr)) {
      all.push_back(plain.emplace_back(loop.getPosition()));
      continue;
    }
    if (expr.getKind() != AffineExprKind::Add)
      return failure();
    auto window = matchTerm(cast<AffineBinaryOpExpr>(expr).getLHS());
    auto tap = matchTerm(cast<AffineBinaryOpExpr>(expr).getRHS());
    if (kinds[window.first] == utils::IteratorType::reduction)
      std::swap(window, tap);
    if (window.second < 1 || tap.second < 1 ||
        kinds[window.first] == kinds[tap.first])
      return failure();
    all.push_back(spatial.emplace_back(window.first));
    taps.push_back(tap.first);
    strides.push_back(window.second);
    dilations.push_back(tap.second);
  }
  pads.resize(2 * spatial.size());
  Loops loops = all;
  loops.append(taps);
  return success(DenseSet<int64_t>(llvm::from_range, loops).size() ==
                 loops.size());
}

void Windows::absorbPadding(Reduction kind) {
  auto pad = tensor.getDefiningOp<tensor::PadOp>();
  Value filler = pad ? pad.getConstantPaddingValue() : nullptr;
  if (!filler || !isIdentityOf(filler, kind) || spatial.empty())
    return;
  SmallVector<int64_t> amounts;
  for (ArrayRef<int64_t> side : {pad.getStaticLow(), pad.getStaticHigh()}) {
    for (auto [loop, amount] : llvm::zip_equal(all, side)) {
      bool isSpatial = llvm::is_contained(spatial, loop);
      if (amount < 0 || (amount > 0 && !isSpatial))
        return;
      if (isSpatial)
        amounts.push_back(amount);
    }
  }
  pads = amounts;
  tensor = pad.getSource();
}

void Windows::absorbSpreading(Raiser &raiser, ArrayRef<Size> sizes) {
  auto insert = tensor.getDefiningOp<tensor::InsertSliceOp>();
  if (!insert || spatial.empty() || insert.getDroppedDims().any() ||
      !isIdentityOf(raiser.getCompact(insert.getDest()), Reduction::Sum) ||
      llvm::any_of(pads, [](int64_t pad) { return pad != 0; }) ||
      llvm::any_of(strides, [](int64_t stride) { return stride != 1; }))
    return;
  ShapeContext &shapes = raiser.getShapes();
  SmallVector<int64_t> steps;
  SmallVector<int64_t> before;
  SmallVector<int64_t> after;
  for (auto [loop, offset, step, length, size, whole] : llvm::zip_equal(
           all, insert.getStaticOffsets(), insert.getStaticStrides(),
           insert.getMixedSizes(), shapes.getShape(insert.getSource()),
           shapes.getShape(insert.getDest()))) {
    if (offset < 0 || step < 1 || !eq(shapes.getValue(length), size).isTrue())
      return;
    std::optional<int64_t> trailing =
        (whole - (size - 1) * step - offset - 1).getConstant();
    if (!llvm::is_contained(spatial, loop)) {
      if (offset != 0 || step != 1 || trailing != 0)
        return;
      continue;
    }
    // A transposed convolution that crops nothing has this many zeros each
    // side.
    std::optional<int64_t> reach =
        ((sizes[taps[steps.size()]] - 1) * dilations[steps.size()])
            .getConstant();
    if (!reach || trailing.value_or(-1) < 0 || offset > *reach)
      return;
    steps.push_back(step);
    before.push_back(*reach - offset);
    after.push_back(*reach - *trailing);
  }
  tensor = insert.getSource();
  spread = steps;
  pads = before;
  pads.append(after);
}

Value Windows::buildTransposed(Raiser &raiser, Value images, Value filter,
                               int64_t groups) const {
  if (!filter)
    return nullptr;
  // Features and channels change places within each group.
  ShapeContext &shapes = raiser.getShapes();
  Shape shape = shapes.getShape(filter);
  Size features = floorDiv(shape[0], groups);
  Shape grouped = {shapes.getConstant(groups), features, shape[1],
                   shapes.getProduct(ArrayRef(shape).drop_front(2))};
  shape[0] = shape[1] * groups;
  shape[1] = features;
  filter = raiser.reshape(raiser.arrange(raiser.reshape(filter, grouped),
                                         {0, 1, 2, 3}, {0, 2, 1, 3}),
                          shape);
  filter = raiser.reverse(filter,
                          llvm::to_vector(llvm::seq<int64_t>(2, shape.size())));

  SmallVector<int64_t> crops = pads;
  SmallVector<int64_t> extensions;
  for (int64_t &crop : llvm::drop_begin(crops, spread.size())) {
    extensions.push_back(std::max<int64_t>(-crop, 0));
    crop += extensions.back();
  }
  return raiser.apply<ConvTransposeOp>(images, filter, spread, dilations, crops,
                                       Padding::Explicit, extensions,
                                       DenseI64ArrayAttr(), groups);
}
