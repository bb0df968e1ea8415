//===- DynBase.td ---------------------------------------------------------===//
//
// The dyn dialect and its types.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_DYNBASE_TD
#define DYNTENSOR_DIALECT_DYN_DYNBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Dyn_Dialect : Dialect {
  let name = "dyn";
  let cppNamespace = "::mlir::dyn";
  let summary = "Tensor programs whose sizes are known only at run time";
  let description = [{
    Values are builtin ranked tensors, with `?` for a size that is not known,
    and `index` scalars for sizes. Signless integers count as signed, and `i1`
    is a boolean.

    Each op states numbered constraints. One that the operand types already
    break is a verifier error. The rest are checked when the op runs, and a
    failure ends the call with an error. A result type may be more or less
    static than the op's shape function implies; a size that it adds is checked
    at run time too.

    An attribute named `dyn.*` that has no meaning where it stands gets a
    warning.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::func::FuncDialect",
    "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

class Dyn_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::mlir::dyn";
  let genSpecializedAttr = 0;
}

def Dyn_ArrayType : TypeDef<Dyn_Dialect, "Array"> {
  let mnemonic = "array";
  let summary = "list of tensors";
  let description = [{
    An immutable list. Its items may differ wherever the item type has a `?`.

    ```mlir
    !dyn.array<tensor<?x4xf32>>
    ```
  }];
  let parameters = (ins "::mlir::TensorType":$itemType);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::mlir::TensorType":$itemType), [{
      return $_get(itemType.getContext(), itemType);
    }]>
  ];
  let assemblyFormat = "`<` $itemType `>`";
}

def Dyn_Float : AnyTypeOf<[F16, BF16, F32, F64], "float">;
def Dyn_Integer : AnyTypeOf<[I8, I16, I32, I64, UI8, UI16, UI32, UI64],
                            "signless or unsigned integer">;

def Dyn_Tensor : RankedTensorOf<[Dyn_Float, Dyn_Integer, I1]>;
def Dyn_FloatTensor : RankedTensorOf<[Dyn_Float]>;
def Dyn_IntegerTensor : RankedTensorOf<[Dyn_Integer]>;
def Dyn_NumberTensor : RankedTensorOf<[Dyn_Float, Dyn_Integer]>;
def Dyn_BitsTensor : RankedTensorOf<[Dyn_Integer, I1]>;
def Dyn_BoolTensor : RankedTensorOf<[I1]>;
def Dyn_IndexTensor : RankedTensorOf<[I32, I64]>;

def Dyn_Axis : ConfinedAttr<I64Attr, [IntNonNegative]>;

#endif // DYNTENSOR_DIALECT_DYN_DYNBASE_TD
