//===- ShapeInference.h ---------------------------------------------------===//
//
// What a shape function says about one op.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_SHAPEINFERENCE_H
#define DYNTENSOR_DIALECT_DYN_SHAPEINFERENCE_H

#include "DynTensor/Dialect/Dyn/ShapeContext.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

namespace mlir::dyn {

/// What the shapes of an op's results need of one operand.
enum class ShapeUse : uint8_t { Nothing, Shape, Values };

/// An error text with sizes in the place of each `{}`.
struct SizeMessage {
  SizeMessage() = default;
  SizeMessage(const Twine &format, ArrayRef<Size> sizes = {})
      : format(format.str()), sizes(sizes) {}

  /// Appends a shape as `[2, 3]`.
  SizeMessage &operator<<(ArrayRef<Size> shape);
  SizeMessage &operator<<(StringRef text);
  /// Returns the text, with `?` for each size that is not a constant.
  std::string str() const;

  std::string format;
  Shape sizes;
};

/// A condition under which an op is defined.
struct Requirement {
  Condition condition;
  SizeMessage message;
};

/// Requires, of each element of an integer tensor, that it lies inside or
/// outside `[min, max]`. The first `{}` of the message is the offending
/// element.
struct ElementRequirement {
  Value tensor;
  Size min;
  Size max;
  bool inside;
  /// The requirement is void where this is false.
  Condition applies;
  SizeMessage message;
};

/// A size that is known only once its op has run.
struct DataDependentSize {
  Size symbol;
  /// Null if there is no bound.
  Size upperBound;
};

/// Collects the answer of `ShapeOpInterface::inferShapes`.
class ShapeInference {
public:
  explicit ShapeInference(ShapeContext &context) : context(context) {}

  /// Runs the shape function of `op`, and requires the sizes that its result
  /// types state. Fails if the op is malformed; see `getError`.
  LogicalResult run(Operation *op);

  ShapeContext &getContext() const { return context; }
  ArrayRef<Shape> getResults() const { return results; }
  /// Omits requirements that are proven.
  ArrayRef<Requirement> getRequirements() const { return requirements; }
  ArrayRef<ElementRequirement> getElementRequirements() const {
    return elementRequirements;
  }
  ArrayRef<DataDependentSize> getDataDependentSizes() const {
    return dataDependentSizes;
  }
  bool needsChecks() const {
    return !requirements.empty() || !elementRequirements.empty();
  }
  /// Returns why the op is malformed or can never succeed, if it is so.
  std::optional<std::string> getError() const;

  /// \name For shape functions
  /// \{
  Shape getShape(Value tensor) { return context.getShape(tensor); }
  Size getValue(OpFoldResult scalar) { return context.getValue(scalar); }
  Size getConstant(int64_t value) { return context.getConstant(value); }
  Size getDataDependentSize(Value result, int64_t axis, Size upperBound = {});

  /// Records the shape of the next result.
  LogicalResult addResult(ArrayRef<Size> shape);
  LogicalResult reject(const Twine &reason);
  /// Rejects axes that repeat or lie outside `[0, rank)`.
  LogicalResult checkAxes(ArrayRef<int64_t> axes, size_t rank);

  void require(Condition condition, SizeMessage message);
  void require(ElementRequirement requirement);
  /// Requires elements in `[-size, size)`.
  void requireIndices(Value indices, Size size);
  /// Requires that two shapes broadcast, and returns the shape they do to.
  Shape requireBroadcast(ArrayRef<Size> lhs, ArrayRef<Size> rhs);
  /// \}

private:
  ShapeContext &context;
  SmallVector<Shape, 2> results;
  SmallVector<Requirement, 2> requirements;
  SmallVector<ElementRequirement, 1> elementRequirements;
  SmallVector<DataDependentSize, 1> dataDependentSizes;
  std::string rejection;
};

/// Returns false if `op`, which has a shape function, passes all its checks
/// whatever its operands are.
bool canFail(Operation *op);

/// Builds the sizes of the results of `op` from its operands. Fails for sizes
/// that depend on data.
LogicalResult reifyShapes(OpBuilder &builder, Operation *op,
                          ReifiedRankedShapedTypeDims &shapes);

namespace detail {
LogicalResult verifyShapeOp(Operation *op);
} // namespace detail

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_SHAPEINFERENCE_H
