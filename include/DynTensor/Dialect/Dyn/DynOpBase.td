//===- DynOpBase.td -------------------------------------------------------===//
//
// Base classes of the dyn ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_DYNOPBASE_TD
#define DYNTENSOR_DIALECT_DYN_DYNOPBASE_TD

include "DynTensor/Dialect/Dyn/DynAttrs.td"
include "DynTensor/Dialect/Dyn/DynInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Dyn_Op<string mnemonic, list<Trait> traits = []>
    : Op<Dyn_Dialect, mnemonic, traits>;

// Has no effects, but may fail a check, so it is not speculatable.
class Dyn_PureOp<string mnemonic, list<Trait> traits = []>
    : Dyn_Op<mnemonic, traits # [NoMemoryEffect, Dyn_PurityOpInterface]>;

// Derives reification and speculatability from the shape function.
class Dyn_ShapedOp<string mnemonic, list<Trait> traits = [],
                   list<string> shapeMethods = []>
    : Dyn_PureOp<mnemonic,
        [DeclareOpInterfaceMethods<Dyn_ShapeOpInterface, shapeMethods>,
         DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                   ["reifyResultShapes"]>,
         DeclareOpInterfaceMethods<ConditionallySpeculatable>] # traits> {
  code shapedDefinitions = [{
    ::llvm::LogicalResult $cppClass::reifyResultShapes(
        ::mlir::OpBuilder &builder,
        ::mlir::ReifiedRankedShapedTypeDims &shapes) {
      return ::mlir::dyn::reifyShapes(builder, *this, shapes);
    }
    ::mlir::Speculation::Speculatability $cppClass::getSpeculatability() {
      return ::mlir::dyn::canFail(*this) ? ::mlir::Speculation::NotSpeculatable
                                         : ::mlir::Speculation::Speculatable;
    }
  }];
  let extraClassDefinition = shapedDefinitions;
}

class Dyn_ElementOp<string mnemonic, list<Trait> traits = []>
    : Dyn_ShapedOp<mnemonic,
        [DeclareOpInterfaceMethods<Dyn_ElementOpInterface>] # traits>;

// The size of the result depends on the values of all operands.
class Dyn_DataDependentOp<string mnemonic, list<Trait> traits = []>
    : Dyn_ShapedOp<mnemonic, traits, ["getShapeUse", "hasDataDependentShape"]> {
  let extraClassDefinition = shapedDefinitions # [{
    ShapeUse $cppClass::getShapeUse(::mlir::OpOperand &) {
      return ShapeUse::Values;
    }
    bool $cppClass::hasDataDependentShape() { return true; }
  }];
}

class Dyn_SameElementType<list<string> names> : AllElementTypesMatch<names>;
def Dyn_KeepsElementType : Dyn_SameElementType<["input", "result"]>;

// Defines `getMixed<name>`, which reads a list of integers alike from the
// attribute of a static op and from the operands of its dynamic twin.
class Dyn_MixedList<string name> {
  code accessor = [{
    ::llvm::SmallVector<::mlir::OpFoldResult> getMixed}] # name # [{() {
      return ::mlir::dyn::detail::getMixed(getContext(), get}] # name # [{());
    }
  }];
}

// One element of any type. Unlike a scalar, it may be unsigned.
def Dyn_ElementTensor : 0DTensorOf<[Dyn_Float, Dyn_Integer, I1]>;

#endif // DYNTENSOR_DIALECT_DYN_DYNOPBASE_TD
