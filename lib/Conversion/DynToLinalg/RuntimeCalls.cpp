//===- RuntimeCalls.cpp ---------------------------------------------------===//
//
// Lowers the ops that the runtime implements.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

/// The runtime has no arithmetic on 16-bit floats.
static Value widen(Lowering &lowering, Value tensor) {
  return finishReduction(lowering, tensor,
                         getComputeType(getElementTypeOrSelf(tensor)));
}

/// Calls a function whose result has the element type of its first argument,
/// and converts that to `elementType`.
static Value callFor(Lowering &lowering, StringRef callee,
                     ArrayRef<Value> arguments, ArrayRef<Size> shape,
                     Type elementType, uint32_t consumed = 0) {
  Type type = getTensorType(shape, getElementTypeOrSelf(arguments.front()));
  Value result =
      dynrt::CallOp::create(lowering, type, callee, arguments, consumed)
          .getResult(0);
  lowering.getShapes().bind(result, shape);
  return finishReduction(lowering, result, elementType);
}

Value dyn::lowerOp(Lowering &lowering, ScanOp op, ArrayRef<Size> shape) {
  return callFor(lowering, "scan",
                 {widen(lowering, op.getInput()),
                  lowering.emit(static_cast<int64_t>(op.getKind())),
                  lowering.emit(static_cast<int64_t>(op.getAxis())),
                  lowering.emit(op.getExclusive()),
                  lowering.emit(op.getReverse())},
                 shape, op.getType().getElementType());
}

Value dyn::lowerOp(Lowering &lowering, DetOp op, ArrayRef<Size> shape) {
  return callFor(lowering, "det", widen(lowering, op.getInput()), shape,
                 op.getType().getElementType());
}

Value dyn::lowerOp(Lowering &lowering, DFTOp op, ArrayRef<Size> shape) {
  return callFor(lowering, "dft",
                 {widen(lowering, op.getInput()),
                  lowering.emit(lowering.getShapes().getValue(op.getLength())),
                  lowering.emit(op.getInverse()),
                  lowering.emit(op.getOnesided())},
                 shape, op.getType().getElementType());
}

/// Gives the coordinates, on the first axes of the input, at which a row goes.
using RowLocator =
    function_ref<SmallVector<Value>(ElementBuilder &, ValueRange)>;

/// Lowers a scatter whose updates are `rows` of consecutive elements. A kernel
/// works out where they go, and the runtime moves them in order.
template <typename OpT>
static Value lowerScatter(Lowering &lowering, OpT op, ArrayRef<Size> shape,
                          ArrayRef<Size> rows, RowLocator locate) {
  Type wide = lowering.getI64Type();
  Value offsets = lowering.buildParallel(
      rows, wide, [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> coordinates = locate(builder, indices);
        coordinates.resize(shape.size(), builder.getIndex(0));
        return builder.make<arith::IndexCastOp>(
            wide, linearize(builder, coordinates, shape));
      });
  Type type = op.getType().getElementType();
  std::optional<Reduction> combiner = op.getCombiner();
  if (!combiner)
    return callFor(lowering, "scatter",
                   {op.getInput(), offsets, op.getUpdates()}, shape, type,
                   /*consumed=*/1);
  // A sum of booleans must stay 0 or 1.
  if (type.isInteger(1) && combiner == Reduction::Sum)
    combiner = Reduction::Max;
  return callFor(lowering, "scatter_combine",
                 {widen(lowering, op.getInput()), offsets,
                  widen(lowering, op.getUpdates()),
                  lowering.emit(static_cast<int64_t>(*combiner))},
                 shape, type, /*consumed=*/1);
}

Value dyn::lowerOp(Lowering &lowering, ScatterElementsOp op,
                   ArrayRef<Size> shape) {
  size_t rank = op.getIndices().getType().getRank();
  // A row may be shorter than the input's along its first axis only.
  Shape rows = lowering.getShapes().getShape(op.getUpdates());
  while (rows.size() > rank) {
    Size size = rows.pop_back_val();
    if (!eq(size, shape[rows.size()]).isTrue())
      break;
  }
  return lowerScatter(
      lowering, op, shape, rows,
      [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> coordinates = indices;
        coordinates[op.getAxis()] = builder.wrapIndex(
            builder.read(op.getIndices(), indices.take_front(rank)),
            shape[op.getAxis()]);
        return coordinates;
      });
}

Value dyn::lowerOp(Lowering &lowering, ScatterNDOp op, ArrayRef<Size> shape) {
  return lowerScatter(
      lowering, op, shape,
      lowering.getShapes().getShape(op.getIndices().front()),
      [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> coordinates;
        for (auto [tensor, size] : llvm::zip(op.getIndices(), shape))
          coordinates.push_back(
              builder.wrapIndex(builder.read(tensor, indices), size));
        return coordinates;
      });
}

/// Returns the result types of `op` without any size that depends on data,
/// which is only a claim until it has been checked.
static SmallVector<Type> getCertainTypes(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  auto forget = [&](unsigned result, unsigned axis) {
    auto type = cast<RankedTensorType>(types[result]);
    SmallVector<int64_t> shape(type.getShape());
    shape[axis] = ShapedType::kDynamic;
    types[result] = type.clone(shape);
  };
  if (isa<NonZeroOp>(op))
    forget(0, 1);
  if (isa<NMSOp, UniqueOp>(op))
    forget(0, 0);
  if (isa<UniqueOp>(op))
    forget(2, 0);
  return types;
}

Operation *dyn::lowerToRuntimeCall(Lowering &lowering, Operation *op) {
  auto call = [&](StringRef callee, ArrayRef<Value> arguments) {
    return dynrt::CallOp::create(lowering, getCertainTypes(op), callee,
                                 arguments);
  };
  auto constant = [&](uint64_t value) {
    return lowering.emit(static_cast<int64_t>(value));
  };

  return TypeSwitch<Operation *, Operation *>(op)
      .Case<TopKOp, DynamicTopKOp>([&](auto topK) {
        Value k =
            lowering.emit(lowering.getShapes().getValue(topK.getMixedK()));
        return call("topk", {topK.getInput(), k, constant(topK.getAxis()),
                             constant(topK.getSmallest()),
                             constant(!topK.getValues().use_empty()),
                             constant(!topK.getIndices().use_empty())});
      })
      .Case([&](NonZeroOp nonZero) {
        return call("nonzero", {nonZero.getInput()});
      })
      .Case([&](UniqueOp unique) {
        return call("unique",
                    {unique.getInput(), constant(unique.getSorted())});
      })
      .Case([&](NMSOp nms) {
        // An operand that is left out is a flag, and any value of its type.
        Value labels = nms.getLabels();
        Value threshold = nms.getScoreThreshold();
        return call("nms",
                    {nms.getBoxes(), nms.getScores(), nms.getLimit(),
                     nms.getIouThreshold(), constant(threshold != nullptr),
                     threshold ? threshold : nms.getIouThreshold(),
                     constant(labels != nullptr),
                     labels ? labels : nms.getScores(),
                     constant(nms.getCentered())});
      })
      .Default([&](Operation *) { return lowerArrayOp(lowering, op); });
}
