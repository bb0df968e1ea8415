//===- LabelNMS.cpp -------------------------------------------------------===//
//
// Makes NMS over boxes that are offset by class class-aware.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Transforms/Passes.h"
#include "SizedBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_LABELNMSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

namespace {
/// Boxes that are `corners + offsets`, where `offsets` is `labels * stride`.
struct OffsetBoxes {
  Value boxes;
  Value corners;
  Value offsets;
  Value labels;
  Value stride;
};
} // namespace

static RankedTensorType getType(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

static int64_t getLastSize(Value tensor) {
  return getType(tensor).getRank() ? getType(tensor).getShape().back()
                                   : ShapedType::kDynamic;
}

/// Returns the first tensor that has the same elements in the same order.
static Value skipReshapes(Value tensor) {
  while (isa_and_present<ReshapeOp, DynamicReshapeOp, SqueezeOp, UnsqueezeOp,
                         tensor::CastOp>(tensor.getDefiningOp())) {
    Value source = tensor.getDefiningOp()->getOperand(0);
    if (!isa<RankedTensorType>(source.getType()))
      break;
    tensor = source;
  }
  return tensor;
}

static std::optional<OffsetBoxes> matchOffsetBoxes(Value boxes) {
  auto sum = skipReshapes(boxes).getDefiningOp<AddOp>();
  if (!sum || getLastSize(sum) != 4)
    return std::nullopt;
  for (unsigned side : {0, 1}) {
    Value offsets = sum->getOperand(side);
    while (isa_and_present<BroadcastOp, DynamicBroadcastOp>(
        offsets.getDefiningOp()))
      offsets = offsets.getDefiningOp()->getOperand(0);
    auto product = skipReshapes(offsets).getDefiningOp<MulOp>();
    if (!product || getLastSize(offsets) != 1)
      continue;
    for (unsigned factor : {1, 0}) {
      Value stride = product->getOperand(factor);
      if (getType(stride).hasStaticShape() &&
          getType(stride).getNumElements() == 1)
        return OffsetBoxes{sum, sum->getOperand(1 - side), offsets,
                           product->getOperand(1 - factor), stride};
    }
  }
  return std::nullopt;
}

/// Returns the one element of `tensor` as an f64.
static Value readWide(SizedBuilder &builder, Value tensor) {
  SmallVector<Value> origin(getType(tensor).getRank(),
                            builder.emit(builder.getShapes().getConstant(0)));
  Value element = tensor::ExtractOp::create(builder, tensor, origin);
  return arith::ExtFOp::create(builder, builder.getF64Type(), element);
}

static Value buildExtreme(SizedBuilder &builder, Reduction kind, Value tensor) {
  auto axes = llvm::to_vector(llvm::seq(getType(tensor).getRank()));
  return readWide(builder, builder.makeOf<ReduceOp>(0, builder.getF32Type(),
                                                    kind, tensor, axes));
}

/// Builds a test that boxes with different labels cannot overlap, which any NaN
/// or infinity fails. Each offset is rounded by at most `2^-24` of its size,
/// and the rounding of the sums keeps their order.
static Value buildSeparationTest(SizedBuilder &builder,
                                 const OffsetBoxes &match) {
  size_t rank = getType(match.labels).getRank();
  auto getLargest = [&](Value tensor) {
    return buildExtreme(builder, Reduction::Max,
                        builder.make<AbsOp>(rank, tensor));
  };
  auto constant = [&](double value) -> Value {
    return arith::ConstantOp::create(builder, builder.getF64FloatAttr(value));
  };
  Value highest = buildExtreme(builder, Reduction::Max, match.corners);
  Value extent = arith::SubFOp::create(
      builder, highest, buildExtreme(builder, Reduction::Min, match.corners));
  Value stride = math::AbsFOp::create(builder, readWide(builder, match.stride));
  Value farthest =
      arith::MulFOp::create(builder, getLargest(match.labels), stride);
  Value rounding = arith::MulFOp::create(builder, farthest, constant(0x1p-22));
  Value isApart = arith::CmpFOp::create(
      builder, arith::CmpFPredicate::OLT,
      arith::AddFOp::create(builder, extent, rounding), stride);

  auto conversion = skipReshapes(match.labels).getDefiningOp<CastOp>();
  if (conversion &&
      isa<IntegerType>(getElementTypeOrSelf(conversion.getInput())))
    return isApart;
  Value fraction = getLargest(builder.make<SubOp>(
      rank, match.labels, builder.make<FloorOp>(rank, match.labels)));
  Value isWhole = arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ,
                                        fraction, constant(0));
  return arith::AndIOp::create(builder, isApart, isWhole);
}

static void addLabels(NMSOp op, const OffsetBoxes &match) {
  ShapeContext shapes;
  SizedBuilder builder(op, shapes);
  auto reshape = [&](Value tensor, ArrayRef<Size> shape) {
    return builder.make<DynamicReshapeOp>(shape.size(), tensor,
                                          builder.emit(shape));
  };
  Type wide = builder.getI64Type();
  size_t rank = getType(match.labels).getRank();
  Value isSeparate = tensor::FromElementsOp::create(
      builder, RankedTensorType::get({}, builder.getI1Type()),
      buildSeparationTest(builder, match));
  // Where the test fails, every label is 0.
  Value labels = builder.makeOf<CastOp>(rank, wide, match.labels);
  labels = builder.make<MulOp>(rank, labels,
                               builder.makeOf<CastOp>(0, wide, isSeparate));

  Shape column = shapes.getShape(match.boxes);
  column.back() = shapes.getConstant(1);
  labels = reshape(labels, shapes.getShape(match.offsets));
  labels = builder.make<DynamicBroadcastOp>(column.size(), labels,
                                            builder.emit(column));
  Shape boxes = shapes.getShape(op.getBoxes());
  op.getLabelsMutable().assign(reshape(labels, ArrayRef(boxes).drop_back()));
}

namespace {
struct LabelNMSPass final : dyn::impl::LabelNMSPassBase<LabelNMSPass> {
  void runOnOperation() override {
    getOperation()->walk([](NMSOp op) {
      // An offset would also widen a box that is given by its centre and sides.
      if (op.getLabels() || op.getCentered())
        return;
      if (std::optional<OffsetBoxes> match = matchOffsetBoxes(op.getBoxes()))
        addLabels(op, *match);
    });
  }
};
} // namespace
