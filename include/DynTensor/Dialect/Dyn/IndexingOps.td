//===- IndexingOps.td -----------------------------------------------------===//
//
// Ops that pick elements by position.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_INDEXINGOPS_TD
#define DYNTENSOR_DIALECT_DYN_INDEXINGOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

class Dyn_SliceBase<string mnemonic, list<Trait> traits = []>
    : Dyn_ElementOp<mnemonic, [Dyn_KeepsElementType] # traits> {
  let results = (outs Dyn_Tensor:$result);
  let extraClassDeclaration = [{
    ::llvm::SmallVector<::mlir::dyn::SliceBounds> getMixedBounds();
  }];
}

def Dyn_SliceOp : Dyn_SliceBase<"slice"> {
  let summary = "Takes a strided range along some axes";
  let description = [{
    A negative start or end counts from the end of its axis. Both are then
    clamped: to `[0, size]` for a positive step, and for a negative one the
    start to `[0, size - 1]` and the end to `[-1, size - 1]`. Requires (C1)
    distinct axes of the input, with one start, end and step each, and (C2) that
    no step is 0.

    ```mlir
    %0 = dyn.slice %x axes [0] from [0] to [-1] step [1]
        : tensor<?x4xf32> -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, DenseI64ArrayAttr:$axes,
                       DenseI64ArrayAttr:$starts, DenseI64ArrayAttr:$ends,
                       DenseI64ArrayAttr:$steps);
  let assemblyFormat = [{
    $input `axes` $axes `from` $starts `to` $ends `step` $steps attr-dict
    `:` type($input) `->` type($result)
  }];
}

def Dyn_DynamicSliceOp : Dyn_SliceBase<"dynamic_slice",
                                       [SameVariadicOperandSize]> {
  let summary = "`dyn.slice` with bounds known at run time";
  let description = [{
    ```mlir
    %0 = dyn.dynamic_slice %x axes [0] from [%c0] to [%n] step [%c1]
        : tensor<9x4xf32> -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, DenseI64ArrayAttr:$axes,
                       Variadic<Index>:$starts, Variadic<Index>:$ends,
                       Variadic<Index>:$steps);
  let assemblyFormat = [{
    $input `axes` $axes `from` ` ` `[` $starts `]` `to` ` ` `[` $ends `]`
    `step` ` ` `[` $steps `]` attr-dict `:` type($input) `->` type($result)
  }];
}

def Dyn_GatherOp : Dyn_ElementOp<"gather", [Dyn_KeepsElementType]> {
  let summary = "Picks slices along an axis";
  let description = [{
    The axes of `indices` take the place of `axis`. A negative index counts from
    the end. Requires (C1) `axis < rank(input)` and (C2) `-size <= index < size`.

    ```mlir
    %0 = dyn.gather %x[%i] axis 0 : tensor<?x4xf32>, tensor<5xi64> -> tensor<5x4xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, Dyn_IndexTensor:$indices,
                       Dyn_Axis:$axis);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat = [{
    $input `[` $indices `]` `axis` $axis attr-dict
    `:` type($input) `,` type($indices) `->` type($result)
  }];
}

#endif // DYNTENSOR_DIALECT_DYN_INDEXINGOPS_TD
