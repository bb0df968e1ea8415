//===- SliceOps.td --------------------------------------------------------===//
//
// Ops that take ranges of a tensor.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_SLICEOPS_TD
#define DYNTENSOR_DIALECT_DYN_SLICEOPS_TD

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

#endif // DYNTENSOR_DIALECT_DYN_SLICEOPS_TD
