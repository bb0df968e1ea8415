//===- Attention.h --------------------------------------------------------===//
//
// Lowers attention, to a kernel of its own or to structured ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_ATTENTION_H
#define DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_ATTENTION_H

#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "Lowering.h"

namespace mlir::dyn {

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

  static Value compare(ElementBuilder &builder, arith::CmpFPredicate predicate,
                       Value real, double bound);
  /// Returns `condition ? onTrue : real`.
  static Value replaceIf(ElementBuilder &builder, Value condition,
                         double onTrue, Value real);

  static constexpr double kHidingBias = kernel::AttentionOp::kHidingBias;

  Lowering &lowering;
  AttentionOp op;
  Shape queries;
  Shape values;
  Shape scores;
  size_t headAxis;
  Type type;
  double maskedScore = -INFINITY;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_ATTENTION_H
