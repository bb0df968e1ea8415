//===- DynToLinalg.cpp ----------------------------------------------------===//
//
// Walks a function in order, and replaces each dyn op by its checks and its
// code.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"
#include "DynTensor/Analysis/UpstreamShapes.h"
#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "Lowering.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_CONVERTDYNTOLINALGPASS
#include "DynTensor/Conversion/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Returns true for ops such as `arith.addf` on tensors.
static bool isMappedOverTensors(Operation *op) {
  return mlir::OpTrait::hasElementwiseMappableTraits(op) &&
         op->getNumResults() == 1 && op->getNumOperands() > 0 &&
         llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>);
}

namespace {
class FunctionLowering {
public:
  FunctionLowering(Operation *function, bool targetsKernels)
      : lowering(function) {
    lowering.targetsKernels = targetsKernels;
  }

  /// Replaced ops are erased last, because the shape context knows their
  /// values.
  ~FunctionLowering() {
    for (Operation *op : llvm::reverse(replaced))
      op->erase();
  }

  LogicalResult lowerRegions(Operation *op) {
    return analysis.visitRegions(op, [&](Block &block) {
      Lowering::Scope scope(lowering);
      for (Operation &nested : llvm::make_early_inc_range(block))
        if (failed(lower(&nested)))
          return failure();
      return success();
    });
  }

private:
  LogicalResult lower(Operation *op) {
    lowering.setInsertionPoint(op);
    lowering.setLoc(op->getLoc());
    if (isa<ShapeOpInterface>(op))
      return lowerShapedOp(op);
    if (Operation *call = lowerToRuntimeCall(lowering, op))
      replace(op, call->getResults());
    else if (auto dim = dyn_cast<tensor::DimOp>(op))
      lowerDim(dim);
    else if (auto cast = dyn_cast<tensor::CastOp>(op))
      lowerCast(cast);
    else if (isMappedOverTensors(op))
      lowerMappedOp(op);
    else if (isa<cf::AssertOp, dynrt::CheckOp>(op))
      visitCheck(op);
    else if (auto view = dyn_cast<dynrt::ViewOp>(op))
      bindView(view);
    else if (isa<linalg::LinalgOp, tensor::EmptyOp>(op))
      bindUpstreamShapes(op);
    else if (op->getNumRegions() == 0)
      shapes.visitScalars(op);
    else
      return lowerRegions(op);
    return success();
  }

  void visitCheck(Operation *op) {
    Condition holds(shapes.getValue(op->getOperand(0)));
    if (holds.isTrue())
      replaced.push_back(op);
    shapes.assume(holds);
  }

  void bindView(dynrt::ViewOp view) {
    shapes.bind(view, llvm::map_to_vector(view.getSizes(), [&](Value size) {
                  return shapes.getValue(size);
                }));
  }

  void bindUpstreamShapes(Operation *op) {
    ShapeInference inference(shapes);
    if (succeeded(inferUpstreamShapes(op, inference)))
      for (auto [result, shape] :
           llvm::zip_equal(op->getResults(), inference.getResults()))
        shapes.bind(result, shape);
  }

  LogicalResult lowerShapedOp(Operation *op) {
    ShapeInference inference(shapes);
    if (failed(inference.run(op)))
      return op->emitOpError(inference.getError().value_or("is malformed"));

    // What is required of a size that depends on data is checked afterwards.
    bool checksAfter = !inference.getDataDependentSizes().empty();
    auto dependsOnData = [&](const Requirement &requirement) {
      return checksAfter &&
             llvm::any_of(inference.getDataDependentSizes(),
                          [&](DataDependentSize size) {
                            return llvm::is_contained(requirement.message.sizes,
                                                      size.symbol);
                          });
    };
    for (const Requirement &requirement : inference.getRequirements())
      if (!dependsOnData(requirement))
        lowering.check(requirement);
    for (const ElementRequirement &requirement :
         inference.getElementRequirements())
      lowering.check(requirement);

    SmallVector<Shape> results(inference.getResults());
    for (Shape &shape : results)
      for (Size &size : shape)
        size = shapes.getLeader(size);
    SmallVector<Value> values = buildResults(op, results);
    if (values.empty())
      return op->emitOpError("has no lowering");

    for (DataDependentSize size : inference.getDataDependentSizes())
      lowering.resolve(
          size.symbol,
          values[cast<OpResult>(size.symbol->value).getResultNumber()]);
    for (const Requirement &requirement : inference.getRequirements())
      if (dependsOnData(requirement))
        lowering.check(requirement);
    for (auto [value, shape] : llvm::zip_equal(values, results))
      shapes.bind(value, shape);
    replace(op, values);
    return success();
  }

  SmallVector<Value> buildResults(Operation *op, ArrayRef<Shape> results) {
    using Values = SmallVector<Value>;
    if (Values moved = lowerLayoutOp(lowering, op, results); !moved.empty())
      return moved;
    ArrayRef<Size> shape = results.front();
    return TypeSwitch<Operation *, Values>(op)
        .Case<ReduceOp, MatMulOp, ConvOp, PoolOp, ConvTransposeOp, ArgReduceOp,
              PoolArgMaxOp, RoiAlignOp, RoiPoolOp, ScatterElementsOp,
              ScatterNDOp, ScanOp, DetOp, DFTOp>(
            [&](auto typed) { return Values{lowerOp(lowering, typed, shape)}; })
        .Case([&](AttentionOp attention) {
          return Values{lowering.targetsKernels
                            ? lowerToAttentionKernel(lowering, attention)
                            : spellOutAttention(lowering, attention)};
        })
        .Case([&](ElementOpInterface formula) {
          return Values{lowering.buildParallel(
              shape, getElementTypeOrSelf(op->getResult(0)),
              [&](ElementBuilder &builder, ValueRange indices) {
                return formula.buildElement(builder, indices);
              })};
        })
        .Default([&](Operation *) {
          Operation *call = lowerToRuntimeCall(lowering, op);
          return call ? Values(call->getResults()) : Values();
        });
  }

  /// A size must not keep its tensor alive, which fusion may do away with.
  void lowerDim(tensor::DimOp op) {
    Size size = shapes.getValue(op.getResult());
    if (size->value == op.getResult())
      return;
    Value value = lowering.emit(size);
    shapes.bind(value, size);
    replace(op, value);
  }

  void lowerCast(tensor::CastOp op) {
    Value source = op.getSource();
    auto type = dyn_cast<RankedTensorType>(op.getType());
    auto arrayType = ArrayType::get(op.getSource().getType());
    if (!type && op.getSource().getType().hasRank()) {
      Value array = dynrt::CallOp::create(lowering, arrayType, "array_create",
                                          ValueRange())
                        .getResult(0);
      auto box =
          dynrt::CallOp::create(lowering, op.getType(), "array_append",
                                ValueRange{array, source}, /*consumed=*/1);
      return replace(op, box.getResults());
    }
    if (!type)
      return;
    if (!op.getSource().getType().hasRank()) {
      Type ranked = type.clone(
          SmallVector<int64_t>(type.getRank(), ShapedType::kDynamic));
      source = dynrt::CallOp::create(lowering, ranked, "array_read",
                                     ValueRange{source, lowering.emit(0)})
                   .getResult(0);
    }
    Shape shape = shapes.getShape(source);
    for (auto [size, declared] : llvm::zip_equal(shape, type.getShape()))
      if (ShapedType::isStatic(declared))
        lowering.check({eq(size, declared), SizeMessage("a tensor of shape ")
                                                << shape << " lacks a size of "
                                                << std::to_string(declared)});
    replace(op, source);
  }

  void lowerMappedOp(Operation *op) {
    Shape shape = shapes.getShape(op->getOperand(0));
    for (Value operand : op->getOperands().drop_front()) {
      Shape other = shapes.getShape(operand);
      for (auto [size, otherSize] : llvm::zip_equal(shape, other))
        lowering.check({eq(size, otherSize), SizeMessage("the shapes ")
                                                 << shape << " and " << other
                                                 << " differ"});
    }
    Type type = getElementTypeOrSelf(op->getResult(0));
    replace(op,
            lowering.buildParallel(
                shape, type, [&](ElementBuilder &builder, ValueRange indices) {
                  auto scalars = llvm::map_to_vector(
                      op->getOperands(), [&](Value operand) {
                        return builder.read(operand, indices);
                      });
                  return builder
                      .OpBuilder::create(op->getLoc(),
                                         op->getName().getIdentifier(), scalars,
                                         type, op->getAttrs())
                      ->getResult(0);
                }));
  }

  void replace(Operation *op, ValueRange values) {
    for (auto [result, value] : llvm::zip_equal(op->getResults(), values)) {
      Value replacement =
          castTo(lowering, op->getLoc(), value, result.getType());
      if (replacement != value)
        shapes.bind(replacement, shapes.getShape(value));
      result.replaceAllUsesWith(replacement);
    }
    replaced.push_back(op);
  }

  Lowering lowering;

  ShapeContext &shapes = lowering.getShapes();
  DimensionAnalysis analysis{shapes, DimensionAnalysis::Checks::Dominating};
  SmallVector<Operation *> replaced;
};

struct ConvertDynToLinalgPass final
    : dyn::impl::ConvertDynToLinalgPassBase<ConvertDynToLinalgPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation()->walk<WalkOrder::PreOrder>(
        [&](FunctionOpInterface function) {
          if (failed(FunctionLowering(function, targetsKernels)
                         .lowerRegions(function)))
            signalPassFailure();
          return WalkResult::skip();
        });
  }
};
} // namespace
