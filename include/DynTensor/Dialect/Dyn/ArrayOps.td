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
  let hasCanonicalizeMethod = 1;
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Dyn_ArraySizeOp : Dyn_PureOp<"array_size", [AlwaysSpeculatable]> {
  let summary = "The number of items";
  let description = [{
    ```mlir
    %n = dyn.array_size %0 : !dyn.array<tensor<?x4xf32>>
    ```
  }];
  let arguments = (ins Dyn_ArrayType:$array);
  let results = (outs Index:$result);
  let assemblyFormat = "$array attr-dict `:` qualified(type($array))";
  let hasCanonicalizeMethod = 1;
}

def Dyn_Item : TensorOf<[Dyn_Float, Dyn_Integer, I1]>;
def Dyn_Positions : 1DTensorOf<[I32, I64]>;

class Dyn_IsItemOf<string item> : TypesMatchWith<
    item # " has the array's item type", "array", item,
    "::llvm::cast<::mlir::dyn::ArrayType>($_self).getItemType()">;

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
  let results = (outs Dyn_Item:$result);
  let assemblyFormat =
      "$array `[` $position `]` attr-dict `:` qualified(type($array))";
  let hasCanonicalizeMethod = 1;
}

// Gives an edited version of its first operand.
class Dyn_ArrayEditOp<string mnemonic, list<Trait> traits = []>
    : Dyn_PureOp<mnemonic, traits # [AllTypesMatch<["array", "result"]>]> {
  let results = (outs Dyn_ArrayType:$result);
}

def Dyn_ArrayAppendOp : Dyn_ArrayEditOp<"array_append", [Dyn_IsItemOf<"item">]> {
  let summary = "An array with one more item at its end";
  let description = [{
    ```mlir
    %1 = dyn.array_append %0, %x : !dyn.array<tensor<?x4xf32>>
    ```
  }];
  let arguments = (ins Dyn_ArrayType:$array, Dyn_Item:$item);
  let assemblyFormat = "$array `,` $item attr-dict `:` qualified(type($array))";
}

class Dyn_ArrayPutOp<string mnemonic>
    : Dyn_ArrayEditOp<mnemonic, [Dyn_IsItemOf<"item">]> {
  let arguments = (ins Dyn_ArrayType:$array, Index:$position, Dyn_Item:$item);
  let assemblyFormat = [{
    $array `[` $position `]` `,` $item attr-dict `:` qualified(type($array))
  }];
}

def Dyn_ArrayWriteOp : Dyn_ArrayPutOp<"array_write"> {
  let summary = "An array with another item at a position";
  let description = [{
    A negative position counts from the end. Requires (C1)
    `-size <= position < size`.

    ```mlir
    %1 = dyn.array_write %0[%i], %x : !dyn.array<tensor<?x4xf32>>
    ```
  }];
}

def Dyn_ArrayInsertOp : Dyn_ArrayPutOp<"array_insert"> {
  let summary = "An array with one more item, before a position";
  let description = [{
    A negative position counts from the end. Requires (C1)
    `-size <= position <= size`.

    ```mlir
    %1 = dyn.array_insert %0[%i], %x : !dyn.array<tensor<?x4xf32>>
    ```
  }];
}

def Dyn_ArrayEraseOp : Dyn_ArrayEditOp<"array_erase"> {
  let summary = "An array without the item at a position";
  let description = [{
    A negative position counts from the end. Requires (C1)
    `-size <= position < size`.

    ```mlir
    %1 = dyn.array_erase %0[%i] : !dyn.array<tensor<?x4xf32>>
    ```
  }];
  let arguments = (ins Dyn_ArrayType:$array, Index:$position);
  let assemblyFormat =
      "$array `[` $position `]` attr-dict `:` qualified(type($array))";
}

def Dyn_ArrayScatterOp : Dyn_ArrayEditOp<"array_scatter"> {
  let summary = "An array with the rows of a tensor written to some positions";
  let description = [{
    Row `i` of `values` goes to `positions[i]`, and of equal positions the last
    wins. A negative position counts from the old end, and one past the end
    makes the array grow. Requires (C1) an item type that admits the rows, (C2)
    one position per row, (C3) `-size <= position` and (C4) that growing leaves
    no position unwritten.

    ```mlir
    %1 = dyn.array_scatter %0[%i], %x
        : !dyn.array<tensor<4xf32>>, tensor<?xi64>, tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Dyn_ArrayType:$array, Dyn_Positions:$positions,
                       Dyn_Tensor:$values);
  let assemblyFormat = [{
    $array `[` $positions `]` `,` $values attr-dict
    `:` qualified(type($array)) `,` type($positions) `,` type($values)
  }];
  let extraClassDeclaration = [{
    /// Returns the most static type of the items that the op writes.
    ::mlir::RankedTensorType getPieceType();
  }];
  let hasVerifier = 1;
}

def Dyn_ArrayReserveOp : Dyn_ArrayEditOp<"array_reserve", [AlwaysSpeculatable]> {
  let summary = "The same array, prepared for appends and then a stack";
  let description = [{
    A hint that changes no value. Items of one shape that are appended to the
    result lie side by side, so that joining them on axis 0 copies nothing.
    `count` is how many are expected, or 0 if that is unknown.

    ```mlir
    %1 = dyn.array_reserve %0, %steps : !dyn.array<tensor<?x4xf32>>
    ```
  }];
  let arguments = (ins Dyn_ArrayType:$array, Index:$count);
  let assemblyFormat = "$array `,` $count attr-dict `:` qualified(type($array))";
}

class Dyn_ArrayCutOp<string mnemonic> : Dyn_PureOp<mnemonic> {
  let results = (outs Dyn_ArrayType:$result);
  let extraClassDeclaration = [{
    /// Returns the most static type of the items.
    ::mlir::RankedTensorType getPieceType();
  }];
  let hasVerifier = 1;
}

def Dyn_ArrayUnstackOp : Dyn_ArrayCutOp<"array_unstack"> {
  let summary = "The slices of a tensor along an axis, which they lose";
  let description = [{
    Requires (C1) `axis < rank(input)` and (C2) an item type that admits the
    slices.

    ```mlir
    %0 = dyn.array_unstack %x axis 0 : tensor<?x4xf32> -> !dyn.array<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, Dyn_Axis:$axis);
  let builders = [OpBuilder<(ins "::mlir::Value":$input, "int64_t":$axis)>];
  let assemblyFormat = [{
    $input `axis` $axis attr-dict `:` type($input) `->` qualified(type($result))
  }];
}

def Dyn_ArraySplitOp : Dyn_ArrayCutOp<"array_split"> {
  let summary = "Consecutive pieces of a tensor along an axis";
  let description = [{
    `lengths` holds the length of each piece. If it has rank 0, it is the length
    of all but the last, which takes the rest. Requires (C1)
    `axis < rank(input)`, (C2) an item type that admits the pieces, and (C3)
    lengths of 0 or more that add up to the axis, or a single one above 0.

    ```mlir
    %0 = dyn.array_split %x, %lengths axis 0
        : tensor<?x4xf32>, tensor<3xi64> -> !dyn.array<tensor<?x4xf32>>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input,
                       TensorRankOf<[I32, I64], [0, 1]>:$lengths,
                       Dyn_Axis:$axis);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$input, "::mlir::Value":$lengths,
                   "int64_t":$axis)>
  ];
  let assemblyFormat = [{
    $input `,` $lengths `axis` $axis attr-dict
    `:` type($input) `,` type($lengths) `->` qualified(type($result))
  }];
}

class Dyn_ArrayJoinOp<string mnemonic> : Dyn_DataDependentOp<mnemonic> {
  let arguments = (ins Dyn_ArrayType:$array, Dyn_Axis:$axis);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat = [{
    $array `axis` $axis attr-dict `:` qualified(type($array)) `->` type($result)
  }];
  let hasCanonicalizeMethod = 1;
}

def Dyn_ArrayStackOp : Dyn_ArrayJoinOp<"array_stack"> {
  let summary = "Joins the items along a new axis";
  let description = [{
    Requires (C1) `axis <= rank(item)`, (C2) at least one item and (C3) items of
    one shape. `allow_empty` lifts C2: without items, the new axis and each `?`
    of the item type have size 0.

    ```mlir
    %x = dyn.array_stack %0 axis 0 : !dyn.array<tensor<2x4xf32>> -> tensor<?x2x4xf32>
    ```
  }];
  let arguments = (ins Dyn_ArrayType:$array, Dyn_Axis:$axis,
                       UnitAttr:$allow_empty);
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

def Dyn_ArrayGatherOp : Dyn_DataDependentOp<"array_gather"> {
  let summary = "Stacks the items at some positions";
  let description = [{
    A negative position counts from the end. Requires (C1)
    `-size <= position < size`, (C2) at least one position and (C3) that the
    items at them have one shape.

    ```mlir
    %x = dyn.array_gather %0[%i]
        : !dyn.array<tensor<4xf32>>, tensor<3xi64> -> tensor<3x4xf32>
    ```
  }];
  let arguments = (ins Dyn_ArrayType:$array, Dyn_Positions:$positions);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat = [{
    $array `[` $positions `]` attr-dict
    `:` qualified(type($array)) `,` type($positions) `->` type($result)
  }];
}

def Dyn_ExtendOp : Dyn_ShapedOp<"extend",
    [Dyn_SameElementType<["base", "rows", "result"]>]> {
  let summary = "Concatenates on axis 0, in time proportional to the new rows";
  let description = [{
    The result has room to spare, so that extending it in turn writes only
    `rows`. `base` keeps its value. Requires (C1) one rank, above 0, and (C2)
    equal sizes on the other axes.

    ```mlir
    %1 = dyn.extend %0, %x : tensor<?x4xf32>, tensor<1x4xf32> -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$base, Dyn_Tensor:$rows);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat =
      "operands attr-dict `:` type(operands) `->` type($result)";
}

#endif // DYNTENSOR_DIALECT_DYN_ARRAYOPS_TD
