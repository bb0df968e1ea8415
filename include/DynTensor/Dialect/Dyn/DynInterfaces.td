//===- DynInterfaces.td ---------------------------------------------------===//
//
// What the passes ask of an op: its shapes, its elements and its purity.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_DYNINTERFACES_TD
#define DYNTENSOR_DIALECT_DYN_DYNINTERFACES_TD

include "mlir/IR/OpBase.td"

def Dyn_ShapeOpInterface : OpInterface<"ShapeOpInterface"> {
  let cppNamespace = "::mlir::dyn";
  let description = [{
    Gives an op one shape function, which serves verification, type inference,
    reification, analysis and the run-time checks.
  }];
  let methods = [
    InterfaceMethod<[{
        Records the shape of each result and what the op requires of its
        operands. Fails, through `ShapeInference::reject`, if ranks or
        attributes make the op meaningless.
      }],
      "::llvm::LogicalResult", "inferShapes",
      (ins "::mlir::dyn::ShapeInference &":$shapes)>,
    InterfaceMethod<"Returns what the result shapes need of `operand`.",
      "::mlir::dyn::ShapeUse", "getShapeUse",
      (ins "::mlir::OpOperand &":$operand), "", [{
        return ::llvm::isa<::mlir::TensorType>(operand.get().getType())
                   ? ::mlir::dyn::ShapeUse::Shape
                   : ::mlir::dyn::ShapeUse::Values;
      }]>,
    InterfaceMethod<[{
        Returns true if some result size is known only once the op has run.
      }],
      "bool", "hasDataDependentShape", (ins), "", "return false;">
  ];
  let verify = "return ::mlir::dyn::detail::verifyShapeOp($_op);";
}

def Dyn_ElementOpInterface
    : OpInterface<"ElementOpInterface", [Dyn_ShapeOpInterface]> {
  let cppNamespace = "::mlir::dyn";
  let description = [{
    Defines an op with one result by a formula for each of its elements. The
    formula is both the op's lowering to linalg and its fold on small tensors.
  }];
  let methods = [
    InterfaceMethod<[{
        Builds the result's element at `indices`, as a signless scalar. The
        requirements of the shape function hold.
      }],
      "::mlir::Value", "buildElement",
      (ins "::mlir::dyn::ElementBuilder &":$builder,
           "::mlir::ValueRange":$indices)>
  ];
}

def Dyn_PurityOpInterface : OpInterface<"PurityOpInterface"> {
  let cppNamespace = "::mlir::dyn";
  let description = [{
    Says whether running an op can be observed other than through its results.
    Pure does not mean speculatable: a pure op may fail a run-time check. The
    answer takes the place of those memory effects that name no value.
  }];
  let methods = [
    InterfaceMethod<"Returns the op's purity.", "::mlir::dyn::Purity",
      "getPurity", (ins), "", "return ::mlir::dyn::Purity::Pure;">
  ];
}

#endif // DYNTENSOR_DIALECT_DYN_DYNINTERFACES_TD
