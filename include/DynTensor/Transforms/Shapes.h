//===- Shapes.h -----------------------------------------------------------===//
//
// Binds, refines and explains shapes, for callers without a pass manager.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_SHAPES_H
#define DYNTENSOR_TRANSFORMS_SHAPES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir {
class OpPassManager;
class RewritePatternSet;
} // namespace mlir

namespace mlir::dyn {

/// Marks an argument of a shape function that takes a shape for a tensor.
constexpr StringLiteral kShapeOnlyAttrName = "dyn.shape_only";
/// Holds, on a shape function, the name of the function that it describes.
constexpr StringLiteral kShapesOfAttrName = "dyn.shapes_of";

/// For pipelines that run upstream's canonicalizer rather than `dyn-clean-up`:
/// the label of a pattern that they must disable, because it takes a carried
/// tensor to keep the shape that it starts with.
constexpr StringLiteral kUnsoundLoopPattern =
    "(anonymous namespace)::ForOpTensorCastFolder";

/// Return the `dyn.name`, or else `arg<index>` or `result<index>`.
/// \{
std::string getArgumentName(func::FuncOp function, unsigned index);
std::string getResultName(func::FuncOp function, unsigned index);
/// \}

void populateDynamicToStaticPatterns(RewritePatternSet &patterns);

/// Does what `dyn-inline-functions` does. Returns true if that is anything.
bool inlineFunctions(ModuleOp module);

/// \name Binding
/// Each emits an error if it fails. Nothing may refer to the function, whose
/// signature changes. The remaining arguments keep their names.
/// \{

/// Makes the static sizes of `shape` part of the type of a tensor, or of the
/// items of an array.
LogicalResult bindShape(func::FuncOp function, StringRef argument,
                        ArrayRef<int64_t> shape);
/// Replaces an argument by a constant, which it returns with the argument's
/// element type. A value of rank 0 also serves for a tensor of one element.
FailureOr<DenseElementsAttr> bindConstant(func::FuncOp function,
                                          StringRef argument,
                                          DenseElementsAttr value);
/// Replaces an argument of function type by the function named `symbol`.
LogicalResult bindSymbol(func::FuncOp function, StringRef argument,
                         StringRef symbol);
/// Simplifies a function and its module, and refines its result types.
void specializeFunction(func::FuncOp function);
/// \}

/// Adds the companion that `dyn-emit-shape-functions` describes, and returns
/// it.
func::FuncOp emitShapeFunction(func::FuncOp function);

/// Returns the report of `dyn-explain-shapes`. `addSimplification` adds the
/// passes to run on a copy of `module`; this fails only if they do.
FailureOr<std::string>
explainShapes(ModuleOp module,
              function_ref<void(OpPassManager &)> addSimplification);

} // namespace mlir::dyn

#endif // DYNTENSOR_TRANSFORMS_SHAPES_H
