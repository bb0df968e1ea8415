//===- Folding.cpp --------------------------------------------------------===//
//
// Type inference and folding, shared by the importer and the passes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/Folding.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

/// The largest integer tensor that is taken for a shape, pads or the like.
static constexpr int64_t kMaxShapeElements = 16;
/// The largest constant that is computed at compile time.
static constexpr int64_t kMaxConstantElements = 256;

FailureOr<SmallVector<Type>> dyn::inferResultTypes(Operation *op,
                                                   std::string &error) {
  ShapeContext context;
  ShapeInference shapes(context);
  (void)shapes.run(op);
  if (std::optional<std::string> message = shapes.getError()) {
    error = *message;
    return failure();
  }
  SmallVector<Type> types;
  for (auto [result, shape] :
       llvm::zip_equal(op->getResults(), shapes.getResults()))
    types.push_back(getTensorType(shape, getElementTypeOrSelf(result)));
  return types;
}

static bool hasAtMost(Type type, uint64_t limit) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !tensor.hasStaticShape())
    return false;
  uint64_t count = 1;
  for (uint64_t size : tensor.getShape())
    count = llvm::SaturatingMultiply(count, size);
  return count <= limit;
}

static bool isWorthScalarizing(Operation *op) {
  if (op->getNumResults() != 1)
    return false;
  Type type = op->getResult(0).getType();
  auto isConstant = [](Value value) {
    return matchPattern(value, m_Constant());
  };
  if (llvm::all_of(op->getOperands(), isConstant))
    return hasAtMost(type, kMaxConstantElements);
  // Leave real computation to the vector code, however small its tensors are.
  auto isKnown = [&](Value value) {
    return !isa<TensorType>(value.getType()) || isConstant(value) ||
           value.getDefiningOp<tensor::FromElementsOp>();
  };
  if (llvm::all_of(op->getOperands(), isKnown))
    return hasAtMost(type, kMaxShapeElements);
  bool isFloat = isa<FloatType>(getElementTypeOrSelf(type));
  return hasAtMost(type, isFloat ? 1 : kMaxShapeElements) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isKnown(operand) ||
                  hasAtMost(operand.getType(), kMaxShapeElements);
         });
}

/// Returns the coordinates of the element at a row-major position.
static SmallVector<Value> getIndices(ElementBuilder &builder, Value tensor,
                                     int64_t position) {
  ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
  return llvm::map_to_vector(
      delinearize(position, computeStrides(shape)),
      [&](int64_t index) { return builder.getIndex(index); });
}

static Value buildTensor(ElementBuilder &builder, RankedTensorType type,
                         ArrayRef<Value> elements) {
  SmallVector<Attribute> constants;
  for (Value element : elements) {
    Attribute constant;
    if (!matchPattern(element, m_Constant(&constant)) ||
        !isa<IntegerAttr, FloatAttr>(constant))
      break;
    if (auto integer = dyn_cast<IntegerAttr>(constant))
      constant =
          builder.getIntegerAttr(type.getElementType(), integer.getValue());
    constants.push_back(constant);
  }
  if (constants.size() == elements.size())
    return ConstantOp::create(builder, type,
                              DenseElementsAttr::get(type, constants));
  return tensor::FromElementsOp::create(
      builder, type, llvm::map_to_vector(elements, [&](Value element) {
        return builder.setSignedness(element, type.getElementType());
      }));
}

/// Returns true for a reduction of a few signed integers to one, such as the
/// product of a shape.
static bool isReductionOfSizes(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce || reduce.getKind() == Reduction::Mean)
    return false;
  RankedTensorType input = reduce.getInput().getType();
  Type type = input.getElementType();
  return (type.isSignlessInteger(64) || type.isSignlessInteger(32)) &&
         hasAtMost(input, kMaxShapeElements) && input.getNumElements() > 0 &&
         llvm::all_of(dropAxes(input.getShape(), reduce.getAxes()),
                      [](int64_t size) { return size == 1; });
}

static Value buildReductionOfSizes(ElementBuilder &builder, ReduceOp op) {
  auto combine = [&](Value lhs, Value rhs) {
    if (op.getKind() == Reduction::Sum)
      return builder.make<arith::AddIOp>(lhs, rhs);
    if (op.getKind() == Reduction::Product)
      return builder.make<arith::MulIOp>(lhs, rhs);
    return op.getKind() == Reduction::Min
               ? builder.make<arith::MinSIOp>(lhs, rhs)
               : builder.make<arith::MaxSIOp>(lhs, rhs);
  };
  TypedValue<RankedTensorType> input = op.getInput();
  Value total;
  for (int64_t position : llvm::seq(input.getType().getNumElements())) {
    Value element = builder.read(input, getIndices(builder, input, position));
    total = total ? combine(total, element) : element;
  }
  return total;
}

Value dyn::scalarize(OpBuilder &builder, Operation *op) {
  auto formula = dyn_cast<ElementOpInterface>(op);
  if ((!formula && !isa<ReshapeOp, DynamicReshapeOp>(op) &&
       !isReductionOfSizes(op)) ||
      !isWorthScalarizing(op) || canFail(op))
    return {};

  ShapeContext context;
  SizeEmitter emitter(builder);
  ElementBuilder scalars(op->getLoc(), builder, context, emitter);
  // Sizes go ahead of the scalar code, which may hold branches.
  OpBuilder::InsertionGuard guard(builder);
  Operation *marker = scalars.getIndex(0).getDefiningOp();
  builder.setInsertionPoint(marker);

  Value result = op->getResult(0);
  auto type = cast<RankedTensorType>(result.getType());
  SmallVector<Value> elements;
  for (int64_t position : llvm::seq(type.getNumElements())) {
    if (formula) {
      elements.push_back(
          formula.buildElement(scalars, getIndices(scalars, result, position)));
      continue;
    }
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      elements.push_back(buildReductionOfSizes(scalars, reduce));
      continue;
    }
    Value input = op->getOperand(0);
    elements.push_back(
        scalars.read(input, getIndices(scalars, input, position)));
  }
  return buildTensor(scalars, type, elements);
}

static bool isScaleOfOne(const ResizedAxis &axis) {
  if (auto value = dyn_cast_if_present<Value>(axis.scale))
    return matchPattern(value, m_OneFloat());
  return !axis.scale || matchPattern(cast<Attribute>(axis.scale), m_OneFloat());
}

bool dyn::isNoOpIfShapeIsKept(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<BroadcastOp, ConcatOp, DynamicBroadcastOp, DynamicReshapeOp,
            DynamicTileOp, RequireOp, ReshapeOp, SqueezeOp, TileOp,
            UnsqueezeOp>([](auto) { return true; })
      .Case([](TransposeOp transpose) {
        return isIdentityPermutation(transpose.getPermutation());
      })
      // A reversal keeps the shape too.
      .Case<SliceOp, DynamicSliceOp>([](auto slice) {
        return llvm::all_of(slice.getMixedBounds(), [](SliceBounds bounds) {
          return getConstantIntValue(bounds.step).value_or(0) > 0;
        });
      })
      // Pads that cancel shift the elements.
      .Case<PadOp, DynamicPadOp>(
          [](auto pad) { return areAllConstantIntValue(pad.getMixedLow(), 0); })
      // A scale just above 1 keeps a small size, but moves the samples.
      .Case<ResizeOp, DynamicResizeOp>([](auto resize) {
        return !resize.getRoi() &&
               llvm::all_of(resize.getMixedAxes(), isScaleOfOne);
      })
      .Default(false);
}

Value dyn::castTo(OpBuilder &builder, Location loc, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (isa<ArrayType>(type))
    return ArrayCastOp::create(builder, loc, type, value);
  return tensor::CastOp::create(builder, loc, type, value);
}
