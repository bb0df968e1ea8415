//===- CreationOps.td -----------------------------------------------------===//
//
// Ops that make a tensor from sizes and single values.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_CREATIONOPS_TD
#define DYNTENSOR_DIALECT_DYN_CREATIONOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

def Dyn_ConstantOp : Dyn_PureOp<"constant", [ConstantLike,
    AlwaysSpeculatable, AllTypesMatch<["value", "result"]>]> {
  let summary = "A constant tensor";
  let description = [{
    Unlike `arith.constant`, it may hold unsigned integers.

    ```mlir
    %0 = dyn.constant dense<[1, 255]> : tensor<2xui8>
    ```
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
}

class Dyn_FillBase<string mnemonic>
    : Dyn_ElementOp<mnemonic, [Dyn_SameElementType<["value", "result"]>]> {
  let results = (outs Dyn_Tensor:$result);
  let extraClassDeclaration = Dyn_MixedList<"Sizes">.accessor;
}

def Dyn_FillOp : Dyn_FillBase<"fill"> {
  let summary = "A tensor with one value everywhere";
  let description = [{
    Requires (C1) that no size is negative.

    ```mlir
    %0 = dyn.fill %zero sizes [2, 3] : tensor<f32> -> tensor<2x3xf32>
    ```
  }];
  let arguments = (ins Dyn_ElementTensor:$value, DenseI64ArrayAttr:$sizes);
  let assemblyFormat =
      "$value `sizes` $sizes attr-dict `:` type($value) `->` type($result)";
}

def Dyn_DynamicFillOp : Dyn_FillBase<"dynamic_fill"> {
  let summary = "`dyn.fill` with sizes known at run time";
  let description = [{
    ```mlir
    %0 = dyn.dynamic_fill %zero sizes [%n, %c3] : tensor<f32> -> tensor<?x3xf32>
    ```
  }];
  let arguments = (ins Dyn_ElementTensor:$value, Variadic<Index>:$sizes);
  let assemblyFormat = [{
    $value `sizes` ` ` `[` $sizes `]` attr-dict
    `:` type($value) `->` type($result)
  }];
}

class Dyn_ArangeBase<string mnemonic> : Dyn_ElementOp<mnemonic> {
  let results = (outs Dyn_NumberTensor:$result);
  let assemblyFormat =
      "`from` $start `to` $limit `step` $step attr-dict `:` type($result)";
  let extraClassDeclaration = [{
    /// Returns the start, the limit and the step.
    ::llvm::SmallVector<::mlir::OpFoldResult> getMixedRange();
  }];
}

def Dyn_ArangeOp : Dyn_ArangeBase<"arange"> {
  let summary = "Evenly spaced integers, as any type of number";
  let description = [{
    Element `i` is `start + i * step`, converted as by `dyn.cast`. The range
    stops before `limit`, and is empty if the step leads away from it. Requires
    (C1) that the step is not 0, and (C2) that start, limit and step are below
    2^62 in magnitude.

    ```mlir
    %0 = dyn.arange from 10 to 0 step -3 : tensor<4xi64>
    ```
  }];
  let arguments = (ins I64Attr:$start, I64Attr:$limit, I64Attr:$step);
}

def Dyn_DynamicArangeOp : Dyn_ArangeBase<"dynamic_arange"> {
  let summary = "`dyn.arange` with a range known at run time";
  let description = [{
    ```mlir
    %0 = dyn.dynamic_arange from %c0 to %n step %c1 : tensor<?xf32>
    ```
  }];
  let arguments = (ins Index:$start, Index:$limit, Index:$step);
}

class Dyn_OneHotBase<string mnemonic>
    : Dyn_ElementOp<mnemonic, [Dyn_SameElementType<["on", "off", "result"]>,
                               AllTypesMatch<["on", "off"]>]> {
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat = [{
    $indices `depth` $depth `axis` $axis `on` $on `off` $off attr-dict
    `:` type($indices) `,` type($on) `->` type($result)
  }];
  let extraClassDeclaration = "::mlir::OpFoldResult getMixedDepth();";
}

def Dyn_OneHotOp : Dyn_OneHotBase<"one_hot"> {
  let summary = "Marks one position of a new axis for each index";
  let description = [{
    The result has a new `axis` of size `depth`, which is `on` at the index and
    `off` elsewhere. A negative index counts from the end, and one out of range
    marks nothing. Requires (C1) `axis <= rank(indices)` and (C2) `depth >= 0`.

    ```mlir
    %0 = dyn.one_hot %i depth 10 axis 1 on %one off %zero
        : tensor<?xi64>, tensor<f32> -> tensor<?x10xf32>
    ```
  }];
  let arguments = (ins Dyn_IndexTensor:$indices, Dyn_ElementTensor:$on,
                       Dyn_ElementTensor:$off, I64Attr:$depth, Dyn_Axis:$axis);
}

def Dyn_DynamicOneHotOp : Dyn_OneHotBase<"dynamic_one_hot"> {
  let summary = "`dyn.one_hot` with a depth known at run time";
  let description = [{
    ```mlir
    %0 = dyn.dynamic_one_hot %i depth %n axis 1 on %one off %zero
        : tensor<?xi64>, tensor<f32> -> tensor<?x?xf32>
    ```
  }];
  let arguments = (ins Dyn_IndexTensor:$indices, Dyn_ElementTensor:$on,
                       Dyn_ElementTensor:$off, Index:$depth, Dyn_Axis:$axis);
}

#endif // DYNTENSOR_DIALECT_DYN_CREATIONOPS_TD
