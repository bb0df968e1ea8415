//===- ArrayOps.td --------------------------------------------------------===//
//
// Ops on tensor arrays. None changes its operand; the compiler updates an array
// in place where the old value is dead.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_ARRAYOPS_TD
#define DYNTENSOR_DIALECT_DYN_ARRAYOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

def Dyn_ArrayCreateOp : Dyn_PureOp<"array_create", [AlwaysSpeculatable]> {
  let summary = "An empty array";
  let description = [{
    ```mlir
    %0 = dyn.array_create : !dyn.array<tensor<?x4xf32>>
    ```
  }];
  let results = (outs Dyn_ArrayType:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def Dyn_ArrayCastOp : Dyn_PureOp<"array_cast", [AlwaysSpeculatable]> {
  let summary = "Forgets sizes of an array's item type";
  let description = [{
    Requires (C1) that the new item type admits all tensors of the old.

    ```mlir
    %0 = dyn.array_cast %a : !dyn.array<tensor<4xf32>> -> !dyn.array<tensor<?xf32>>
    ```
  }];
  let arguments = (ins Dyn_ArrayType:$array);
  let results = (outs Dyn_ArrayType:$result);
  let assemblyFormat = [{
    $array attr-dict `:` qualified(type($array)) `->` qualified(type($result))
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Dyn_ArraySizeOp : Dyn_PureOp<"array_size", [AlwaysSpeculatable]> {
  let summary = "The number of items";
  let arguments = (ins Dyn_ArrayType:$array);
  let results = (outs Index:$result);
  let assemblyFormat = "$array attr-dict `:` qualified(type($array))";
}

class Dyn_IsItemOf<string item> : TypesMatchWith<
    item # " has the array's item type", "array", item,
    "::llvm::cast<::mlir::dyn::ArrayType>($_self).getItemType()">;

def Dyn_ArrayAppendOp : Dyn_PureOp<"array_append",
    [Dyn_IsItemOf<"item">, AllTypesMatch<["array", "result"]>]> {
  let summary = "An array with one more item at its end";
  let description = [{
    ```mlir
    %1 = dyn.array_append %0, %x : !dyn.array<tensor<?x4xf32>>
    ```
  }];
  let arguments = (ins Dyn_ArrayType:$array, Dyn_Tensor:$item);
  let results = (outs Dyn_ArrayType:$result);
  let assemblyFormat = "$array `,` $item attr-dict `:` qualified(type($array))";
}

def Dyn_ArrayReadOp : Dyn_PureOp<"array_read", [Dyn_IsItemOf<"result">]> {
  let summary = "The item at a position";
  let description = [{
    A negative position counts from the end. Requires (C1)
    `-size <= position < size`.

    ```mlir
    %x = dyn.array_read %0[%i] : !dyn.array<tensor<?x4xf32>>
    ```
  }];
  let arguments = (ins Dyn_ArrayType:$array, Index:$position);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat =
      "$array `[` $position `]` attr-dict `:` qualified(type($array))";
}

class Dyn_ArrayJoinOp<string mnemonic> : Dyn_DataDependentOp<mnemonic> {
  let arguments = (ins Dyn_ArrayType:$array, Dyn_Axis:$axis);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat = [{
    $array `axis` $axis attr-dict `:` qualified(type($array)) `->` type($result)
  }];
}

def Dyn_ArrayStackOp : Dyn_ArrayJoinOp<"array_stack"> {
  let summary = "Joins the items along a new axis";
  let description = [{
    Requires (C1) `axis <= rank(item)`, (C2) at least one item and (C3) items of
    one shape.

    ```mlir
    %x = dyn.array_stack %0 axis 0 : !dyn.array<tensor<2x4xf32>> -> tensor<?x2x4xf32>
    ```
  }];
}

def Dyn_ArrayConcatOp : Dyn_ArrayJoinOp<"array_concat"> {
  let summary = "Joins the items along one of their axes";
  let description = [{
    Requires (C1) `axis < rank(item)`, (C2) at least one item and (C3) equal
    sizes on other axes.

    ```mlir
    %x = dyn.array_concat %0 axis 0 : !dyn.array<tensor<?x4xf32>> -> tensor<?x4xf32>
    ```
  }];
}

#endif // DYNTENSOR_DIALECT_DYN_ARRAYOPS_TD
