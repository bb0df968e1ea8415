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
  let hasFolder = 1;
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
  let hasCanonicalizer = 1;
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

class Dyn_SplitBase<string mnemonic> : Dyn_ShapedOp<mnemonic> {
  let results = (outs Variadic<Dyn_Tensor>:$parts);
  let extraClassDeclaration = Dyn_MixedList<"Sizes">.accessor;
  let hasCanonicalizer = 1;
}

def Dyn_SplitOp : Dyn_SplitBase<"split"> {
  let summary = "Cuts a tensor into consecutive parts along an axis";
  let description = [{
    Requires (C1) `axis < rank(input)`, (C2) one or more sizes, with a result of
    the input's element type for each, (C3) that no size is negative, and (C4)
    that they add up to the size of the axis.

    ```mlir
    %a, %b = dyn.split %x axis 0 sizes [1, 3]
        : tensor<?xf32> -> tensor<1xf32>, tensor<3xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, Dyn_Axis:$axis,
                       DenseI64ArrayAttr:$sizes);
  let assemblyFormat = [{
    $input `axis` $axis `sizes` $sizes attr-dict
    `:` type($input) `->` type($parts)
  }];
}

def Dyn_DynamicSplitOp : Dyn_SplitBase<"dynamic_split"> {
  let summary = "`dyn.split` with sizes known at run time";
  let description = [{
    ```mlir
    %a, %b = dyn.dynamic_split %x axis 0 sizes [%m, %n]
        : tensor<?xf32> -> tensor<?xf32>, tensor<?xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, Dyn_Axis:$axis,
                       Variadic<Index>:$sizes);
  let assemblyFormat = [{
    $input `axis` $axis `sizes` ` ` `[` $sizes `]` attr-dict
    `:` type($input) `->` type($parts)
  }];
}

#endif // DYNTENSOR_DIALECT_DYN_SLICEOPS_TD
