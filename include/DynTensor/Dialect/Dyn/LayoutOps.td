//===- LayoutOps.td -------------------------------------------------------===//
//
// Ops that rearrange all elements of their operands.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_LAYOUTOPS_TD
#define DYNTENSOR_DIALECT_DYN_LAYOUTOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

class Dyn_ReshapeBase<string mnemonic>
    : Dyn_ShapedOp<mnemonic, [Dyn_KeepsElementType]> {
  let results = (outs Dyn_Tensor:$result);
  let extraClassDeclaration = Dyn_MixedList<"Sizes">.accessor;
  let hasFolder = 1;
  let hasCanonicalizer = 1;
}

def Dyn_ReshapeOp : Dyn_ReshapeBase<"reshape"> {
  let summary = "Gives the elements, in row-major order, another shape";
  let description = [{
    A size of -1 stands for whatever keeps the number of elements; 0 is a real
    size. Requires (C1) that no size is below -1, (C2) that at most one is -1,
    and then that none is 0, and (C3) that the number of elements is kept.

    ```mlir
    %0 = dyn.reshape %x to [-1, 4] : tensor<?x2x2xf32> -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, DenseI64ArrayAttr:$sizes);
  let assemblyFormat =
      "$input `to` $sizes attr-dict `:` type($input) `->` type($result)";
}

def Dyn_DynamicReshapeOp : Dyn_ReshapeBase<"dynamic_reshape"> {
  let summary = "`dyn.reshape` with sizes known at run time";
  let description = [{
    ```mlir
    %0 = dyn.dynamic_reshape %x to [%n, %c4] : tensor<?xf32> -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, Variadic<Index>:$sizes);
  let assemblyFormat = [{
    $input `to` ` ` `[` $sizes `]` attr-dict `:` type($input) `->` type($result)
  }];
}

class Dyn_UnitAxesBase<string mnemonic>
    : Dyn_ElementOp<mnemonic, [Dyn_KeepsElementType]> {
  let results = (outs Dyn_Tensor:$result);
  let extraClassDeclaration = Dyn_MixedList<"Axes">.accessor;
}

class Dyn_UnitAxesOp<string mnemonic> : Dyn_UnitAxesBase<mnemonic> {
  let arguments = (ins Dyn_Tensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat =
      "$input `axes` $axes attr-dict `:` type($input) `->` type($result)";
  let hasFolder = 1;
}

class Dyn_DynamicUnitAxesOp<string mnemonic> : Dyn_UnitAxesBase<mnemonic> {
  let arguments = (ins Dyn_Tensor:$input, Variadic<Index>:$axes);
  let assemblyFormat = [{
    $input `axes` ` ` `[` $axes `]` attr-dict `:` type($input) `->` type($result)
  }];
}

def Dyn_SqueezeOp : Dyn_UnitAxesOp<"squeeze"> {
  let summary = "Removes axes of size 1";
  let description = [{
    Requires (C1) distinct axes of the input, (C2) each of size 1.

    ```mlir
    %0 = dyn.squeeze %x axes [1] : tensor<?x?x4xf32> -> tensor<?x4xf32>
    ```
  }];
}

def Dyn_DynamicSqueezeOp : Dyn_DynamicUnitAxesOp<"dynamic_squeeze"> {
  let summary = "`dyn.squeeze` with axes known at run time";
  let description = [{
    ```mlir
    %0 = dyn.dynamic_squeeze %x axes [%a] : tensor<?x?x4xf32> -> tensor<?x?xf32>
    ```
  }];
}

def Dyn_UnsqueezeOp : Dyn_UnitAxesOp<"unsqueeze"> {
  let summary = "Inserts axes of size 1";
  let description = [{
    Requires (C1) distinct axes of the result.

    ```mlir
    %0 = dyn.unsqueeze %x axes [0, 2] : tensor<?xf32> -> tensor<1x?x1xf32>
    ```
  }];
}

def Dyn_DynamicUnsqueezeOp : Dyn_DynamicUnitAxesOp<"dynamic_unsqueeze"> {
  let summary = "`dyn.unsqueeze` with axes known at run time";
  let description = [{
    ```mlir
    %0 = dyn.dynamic_unsqueeze %x axes [%a] : tensor<4xf32> -> tensor<?x?xf32>
    ```
  }];
}

def Dyn_TransposeOp : Dyn_ElementOp<"transpose", [Dyn_KeepsElementType]> {
  let summary = "Permutes axes";
  let description = [{
    Axis `i` of the result is axis `permutation[i]` of the input. Requires (C1)
    that each axis appears once.

    ```mlir
    %0 = dyn.transpose %x by [1, 0] : tensor<?x4xf32> -> tensor<4x?xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, DenseI64ArrayAttr:$permutation);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat =
      "$input `by` $permutation attr-dict `:` type($input) `->` type($result)";
  let hasFolder = 1;
  let hasCanonicalizer = 1;
}

def Dyn_ConcatOp : Dyn_ElementOp<"concat", [SameOperandsAndResultElementType]> {
  let summary = "Joins tensors along an axis";
  let description = [{
    Requires (C1) one rank, above `axis`, and (C2) equal sizes on other axes.

    ```mlir
    %0 = dyn.concat %x, %y axis 0 : tensor<?xf32>, tensor<2xf32> -> tensor<?xf32>
    ```
  }];
  let arguments = (ins Variadic<Dyn_Tensor>:$inputs, Dyn_Axis:$axis);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat =
      "$inputs `axis` $axis attr-dict `:` type($inputs) `->` type($result)";
  let hasFolder = 1;
  let hasCanonicalizer = 1;
}

#endif // DYNTENSOR_DIALECT_DYN_LAYOUTOPS_TD
