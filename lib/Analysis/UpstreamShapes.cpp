//===- UpstreamShapes.cpp -------------------------------------------------===//
//
// Shape functions for the ops of the tensor and linalg dialects.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/UpstreamShapes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

namespace {
/// Each overload of `infer` returns the shape of an op's one result.
class TensorRules {
public:
  explicit TensorRules(ShapeInference &shapes) : shapes(shapes) {}

  Shape infer(tensor::EmptyOp op) { return fill(op, op.getDynamicSizes()); }
  Shape infer(tensor::SplatOp op) { return fill(op, op.getDynamicSizes()); }
  Shape infer(tensor::GenerateOp op) {
    return fill(op, op.getDynamicExtents());
  }
  Shape infer(tensor::BitcastOp op) { return shapes.getShape(op.getSource()); }
  Shape infer(tensor::ScatterOp op) { return shapes.getShape(op.getDest()); }

  Shape infer(tensor::PadOp op) {
    Shape shape = shapes.getShape(op.getSource());
    for (auto [size, low, high] :
         llvm::zip_equal(shape, getSizes(op.getMixedLowPad()),
                         getSizes(op.getMixedHighPad())))
      size = low + size + high;
    return shape;
  }

  Shape infer(tensor::ConcatOp op) {
    Shape shape = shapes.getShape(op.getInputs().front());
    for (Value input : op.getInputs().drop_front()) {
      for (auto [axis, size] : llvm::enumerate(shapes.getShape(input))) {
        if (axis == op.getDim())
          shape[axis] = shape[axis] + size;
        else
          requireEqual(size, shape[axis]);
      }
    }
    return shape;
  }

  Shape infer(tensor::CollapseShapeOp op) {
    return collapse(shapes.getShape(op.getSrc()), op.getReassociationIndices());
  }

  Shape infer(tensor::ExpandShapeOp op) {
    Shape shape = getSizes(op.getMixedOutputShape());
    Shape source = shapes.getShape(op.getSrc());
    for (auto [product, size] :
         llvm::zip_equal(collapse(shape, op.getReassociationIndices()), source))
      shapes.require(eq(product, size), SizeMessage("cannot reshape ")
                                            << source << " to " << shape);
    return shape;
  }

  Shape infer(tensor::ExtractSliceOp op) {
    llvm::SmallBitVector dropped = op.getDroppedDims();
    Shape shape;
    for (auto [axis, size] : llvm::enumerate(getSizes(op.getMixedSizes())))
      if (!dropped[axis])
        shape.push_back(size);
    return shape;
  }

  Shape infer(tensor::GatherOp op) {
    Shape shape = shapes.getShape(op.getIndices());
    shape.pop_back();
    Shape source = shapes.getShape(op.getSource());
    bool keepsAxes = op.getType().getRank() ==
                     static_cast<int64_t>(shape.size() + source.size());
    for (auto [axis, size] : llvm::enumerate(source)) {
      if (!llvm::is_contained(op.getGatherDims(), static_cast<int64_t>(axis)))
        shape.push_back(size);
      else if (keepsAxes)
        shape.push_back(shapes.getConstant(1));
    }
    return shape;
  }

  /// The sizes are known only if they are listed one by one.
  std::optional<Shape> infer(tensor::ReshapeOp op) {
    if (auto list = op.getShape().getDefiningOp<tensor::FromElementsOp>();
        list && isSizeType(list.getType().getElementType()))
      return getSizes(getAsOpFoldResult(list.getElements()));
    DenseIntElementsAttr constants;
    if (!matchPattern(op.getShape(), m_Constant(&constants)))
      return std::nullopt;
    return llvm::map_to_vector<4>(constants, [&](const APInt &size) {
      return shapes.getConstant(size.getSExtValue());
    });
  }

  /// Requires that all axes which one loop runs over have one size.
  void requireAgreement(linalg::LinalgOp op) {
    Shape loops(op.getNumLoops());
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isa<RankedTensorType>(operand.get().getType()))
        continue;
      AffineMap map = op.getMatchingIndexingMap(&operand);
      for (auto [expr, size] :
           llvm::zip_equal(map.getResults(), shapes.getShape(operand.get()))) {
        auto loop = dyn_cast<AffineDimExpr>(expr);
        if (loop && loops[loop.getPosition()])
          requireEqual(size, loops[loop.getPosition()]);
        else if (loop)
          loops[loop.getPosition()] = size;
      }
    }
  }

private:
  void requireEqual(Size size, Size expected) {
    shapes.require(
        eq(size, expected),
        {"an operand has size {} where {} is expected", {size, expected}});
  }

  Shape getSizes(ArrayRef<OpFoldResult> mixed) {
    return llvm::map_to_vector<4>(mixed, [&](OpFoldResult scalar) {
      Size size = shapes.getValue(scalar);
      shapes.require(ge(size, 0) && le(size, kMaxSize),
                     {"{} is not a valid size", size});
      return size;
    });
  }

  Shape fill(Operation *op, ValueRange dynamicSizes) {
    return getSizes(
        getMixedValues(cast<ShapedType>(op->getResult(0).getType()).getShape(),
                       dynamicSizes, op->getContext()));
  }

  Shape collapse(ArrayRef<Size> shape, ArrayRef<ReassociationIndices> groups) {
    return llvm::map_to_vector<4>(groups, [&](ArrayRef<int64_t> group) {
      return shapes.getContext().getProduct(
          shape.slice(group.front(), group.size()));
    });
  }

  ShapeInference &shapes;
};
} // namespace

LogicalResult dyn::inferUpstreamShapes(Operation *op, ShapeInference &shapes) {
  if (op->getNumResults() == 0 ||
      !llvm::all_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>) ||
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedTensorType>))
    return failure();
  TensorRules rules(shapes);
  if (auto destinations = dyn_cast<DestinationStyleOpInterface>(op)) {
    if (auto structured = dyn_cast<linalg::LinalgOp>(op))
      rules.requireAgreement(structured);
    for (OpResult result : op->getResults())
      (void)shapes.addResult(
          shapes.getShape(destinations.getTiedOpOperand(result)->get()));
    return success();
  }

  std::optional<Shape> shape =
      TypeSwitch<Operation *, std::optional<Shape>>(op)
          .Case<tensor::BitcastOp, tensor::CollapseShapeOp, tensor::ConcatOp,
                tensor::EmptyOp, tensor::ExpandShapeOp, tensor::ExtractSliceOp,
                tensor::GatherOp, tensor::GenerateOp, tensor::PadOp,
                tensor::ReshapeOp, tensor::ScatterOp, tensor::SplatOp>(
              [&](auto typed) { return rules.infer(typed); })
          .Default(
              [&](auto) { return dyn::detail::inferTosaShape(op, shapes); });
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  if (!shape || static_cast<int64_t>(shape->size()) != type.getRank())
    return failure();
  for (auto [size, declared] : llvm::zip_equal(*shape, type.getShape())) {
    if (ShapedType::isStatic(declared))
      shapes.require(
          eq(size, declared),
          {"has a result of size {}, but its type says " + Twine(declared),
           size});
    else
      shapes.require(ge(size, 0) && le(size, kMaxSize),
                     {"{} is not a valid size", size});
  }
  return shapes.addResult(*shape);
}
