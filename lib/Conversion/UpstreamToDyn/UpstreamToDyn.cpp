//===- UpstreamToDyn.cpp --------------------------------------------------===//
//
// Replaces tensor and linalg ops by the dyn ops that do the same.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"
#include "DynTensor/Analysis/UpstreamShapes.h"
#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Runtime/ABI.h"
#include "Raiser.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_CONVERTUPSTREAMTODYNPASS
#include "DynTensor/Conversion/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static Value raisePad(Raiser &raiser, tensor::PadOp op) {
  Value value = op.getConstantPaddingValue();
  if (!value)
    return nullptr;
  auto emit = [&](ArrayRef<OpFoldResult> pads) {
    return raiser.emit(llvm::map_to_vector(pads, [&](OpFoldResult pad) {
      return raiser.getShapes().getValue(pad);
    }));
  };
  SmallVector<Value> low = emit(op.getMixedLowPad());
  SmallVector<Value> high = emit(op.getMixedHighPad());
  Value filler = raiser.fromScalar(value);
  return raiser.build<DynamicPadOp>(value.getType(), PadMode::Constant,
                                    raiser.read(op.getSource()), filler, low,
                                    high);
}

Value dyn::raiseTensorOp(Raiser &raiser, Operation *op, ArrayRef<Size> shape) {
  return TypeSwitch<Operation *, Value>(op)
      .Case<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp>(
          [&](auto) {
            return raiser.reshape(raiser.read(op->getOperand(0)), shape);
          })
      .Case([&](tensor::ConcatOp concat) {
        auto inputs = llvm::map_to_vector(concat.getInputs(), [&](Value input) {
          return raiser.read(input);
        });
        return raiser.build<ConcatOp>(concat.getType().getElementType(), inputs,
                                      concat.getDim());
      })
      .Case([&](tensor::PadOp pad) { return raisePad(raiser, pad); })
      .Default(Value());
}

static bool isDynTensorOrScalar(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return type.isIntOrIndexOrFloat();
  Type element = tensor.getElementType();
  return !tensor.getEncoding() &&
         tensor.getRank() <= static_cast<int64_t>(dyntensor::kMaxRank) &&
         (isPlainFloat(getComputeType(element)) ||
          llvm::any_of(ArrayRef<unsigned>{1, 8, 16, 32, 64},
                       [&](unsigned width) {
                         return element.isSignlessInteger(width);
                       }));
}

static bool hasEffects(Operation *root) {
  return root
      ->walk([](Operation *op) {
        return WalkResult(success(isMemoryEffectFree(op)));
      })
      .wasInterrupted();
}

/// Returns the only result of `op` that is used, if dyn has the op's types.
static OpResult findCandidate(Operation *op) {
  if (!isa<linalg::LinalgOp, tensor::CollapseShapeOp, tensor::ConcatOp,
           tensor::ExpandShapeOp, tensor::PadOp, tensor::ReshapeOp>(op) ||
      op->getParentOfType<linalg::LinalgOp>() || hasEffects(op))
    return nullptr;
  auto used = llvm::filter_to_vector(
      op->getOpResults(), [](OpResult result) { return !result.use_empty(); });
  bool hasTypes = llvm::all_of(
      op->getOperands().drop_back(isa<tensor::ReshapeOp>(op)).getTypes(),
      isDynTensorOrScalar);
  return used.size() == 1 && hasTypes &&
                 isDynTensorOrScalar(used.front().getType())
             ? used.front()
             : nullptr;
}

namespace {
/// Edits are put off until the analysis is done with the function.
class FunctionRaising {
public:
  void run(func::FuncOp function) {
    DimensionAnalysis(shapes, DimensionAnalysis::Checks::Inherited)
        .walk(function, /*after=*/nullptr, [&](Operation *op) { visit(op); });
    for (Operation *op : llvm::reverse(abandoned))
      op->erase();
    for (auto [result, replacement] : replacements) {
      result.replaceAllUsesWith(replacement);
      result.getOwner()->erase();
    }
  }

private:
  void visit(Operation *op) {
    OpResult result = findCandidate(op);
    if (!result)
      return;
    Operation *previous = op->getPrevNode();
    if (Value replacement = raise(op, result))
      return replacements.push_back({result, replacement});
    for (Operation *built = previous ? previous->getNextNode()
                                     : &op->getBlock()->front();
         built != op; built = built->getNextNode())
      abandoned.push_back(built);
  }

  Value raise(Operation *op, OpResult result) {
    ShapeInference inference(shapes);
    if (failed(inferUpstreamShapes(op, inference)))
      return nullptr;
    ArrayRef<Size> shape = inference.getResults()[result.getResultNumber()];
    Raiser raiser(op, shapes, compact, inference.getRequirements());
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    Value raised = !structured ? raiseTensorOp(raiser, op, shape)
                   : structured.getNumReductionLoops() == 0
                       ? raiseElementwise(raiser, structured)
                       : raiseReduction(raiser, structured, result);
    raised = raiser.finish(raised);
    Value whole = raised;
    if (structured && !raiser.hasShape(raised, shape))
      whole = raiser.apply<DynamicBroadcastOp>(raised, raiser.emit(shape));
    if (!whole ||
        !tensor::CastOp::areCastCompatible(whole.getType(), result.getType()))
      return nullptr;
    if (whole != raised)
      compact[result] = raised;
    // The replacement must not be a value that is itself replaced.
    return tensor::CastOp::create(raiser, result.getType(), whole);
  }

  ShapeContext shapes;
  CompactForms compact;
  SmallVector<std::pair<OpResult, Value>> replacements;
  SmallVector<Operation *> abandoned;
};

struct ConvertUpstreamToDynPass final
    : dyn::impl::ConvertUpstreamToDynPassBase<ConvertUpstreamToDynPass> {
  void runOnOperation() override {
    getOperation()->walk([](func::FuncOp function) {
      auto find = [](Operation *op) {
        return findCandidate(op) ? WalkResult::interrupt()
                                 : WalkResult::advance();
      };
      if (function.walk(find).wasInterrupted())
        FunctionRaising().run(function);
    });
  }
};
} // namespace
