//===- ExpansionOps.td ----------------------------------------------------===//
//
// Ops that enlarge a tensor by repeating or adding elements.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_EXPANSIONOPS_TD
#define DYNTENSOR_DIALECT_DYN_EXPANSIONOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

class Dyn_ExpansionOp<string mnemonic, list<Trait> traits = []>
    : Dyn_ElementOp<mnemonic, [Dyn_KeepsElementType] # traits> {
  let results = (outs Dyn_Tensor:$result);
  let hasFolder = 1;
}

def Dyn_BroadcastOp : Dyn_ExpansionOp<"broadcast"> {
  let summary = "Stretches axes of size 1, and adds leading axes";
  let description = [{
    The input and `sizes` broadcast both ways, so a 1 in `sizes` keeps the size
    of the input. Requires (C1) that no size is negative, and (C2) that, aligned
    at the last axis, sizes are equal or 1.

    ```mlir
    %0 = dyn.broadcast %x to [2, 1, 4] : tensor<?x1xf32> -> tensor<2x?x4xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, DenseI64ArrayAttr:$sizes);
  let assemblyFormat =
      "$input `to` $sizes attr-dict `:` type($input) `->` type($result)";
  let extraClassDeclaration = Dyn_MixedList<"Sizes">.accessor;
}

def Dyn_DynamicBroadcastOp : Dyn_ExpansionOp<"dynamic_broadcast"> {
  let summary = "`dyn.broadcast` with sizes known at run time";
  let description = [{
    ```mlir
    %0 = dyn.dynamic_broadcast %x to [%n, %c4] : tensor<4xf32> -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, Variadic<Index>:$sizes);
  let assemblyFormat = [{
    $input `to` ` ` `[` $sizes `]` attr-dict `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = Dyn_BroadcastOp.extraClassDeclaration;
}

def Dyn_TileOp : Dyn_ExpansionOp<"tile"> {
  let summary = "Repeats the whole of a tensor along each axis";
  let description = [{
    Requires (C1) one count for each axis, and (C2) that none is negative.

    ```mlir
    %0 = dyn.tile %x repeats [1, 2] : tensor<?x3xf32> -> tensor<?x6xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, DenseI64ArrayAttr:$repeats);
  let assemblyFormat =
      "$input `repeats` $repeats attr-dict `:` type($input) `->` type($result)";
  let extraClassDeclaration = Dyn_MixedList<"Repeats">.accessor;
}

def Dyn_DynamicTileOp : Dyn_ExpansionOp<"dynamic_tile"> {
  let summary = "`dyn.tile` with counts known at run time";
  let description = [{
    ```mlir
    %0 = dyn.dynamic_tile %x repeats [%n] : tensor<3xf32> -> tensor<?xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, Variadic<Index>:$repeats);
  let assemblyFormat = [{
    $input `repeats` ` ` `[` $repeats `]` attr-dict
    `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = Dyn_TileOp.extraClassDeclaration;
}

class Dyn_PadBase<string mnemonic, string pads, list<Trait> traits = []>
    : Dyn_ExpansionOp<mnemonic, traits> {
  let assemblyFormat = "$mode $input (`,` $value^)?" # pads # [{
    attr-dict `:` type($input) (`,` type($value)^)? `->` type($result)
  }];
  let extraClassDeclaration =
      Dyn_MixedList<"Low">.accessor # Dyn_MixedList<"High">.accessor;
}

def Dyn_PadOp : Dyn_PadBase<"pad", "`low` $low `high` $high"> {
  let summary = "Adds elements before and after each axis";
  let description = [{
    A negative pad removes elements, before any are added. For `[1, 2, 3]` with
    two elements before it, the modes give:

    | Mode | Result |
    |---|---|
    | `constant` | `[v, v, 1, 2, 3]`, where `v` is `value`, or else zero |
    | `reflect` | `[3, 2, 1, 2, 3]`; a longer pad reflects again |
    | `edge` | `[1, 1, 1, 2, 3]` |
    | `wrap` | `[2, 3, 1, 2, 3]` |

    Requires (C1) two pads for each axis, (C2) that only `constant` has a value,
    of the input's element type, (C3) that no size becomes negative, and (C4),
    in the other modes, an element to repeat on each axis that is added to.

    ```mlir
    %0 = dyn.pad constant %x, %v low [0, 1] high [0, -2]
        : tensor<?x4xf32>, tensor<f32> -> tensor<?x3xf32>
    ```
  }];
  let arguments = (ins Dyn_PadModeAttr:$mode, Dyn_Tensor:$input,
                       Optional<Dyn_ElementTensor>:$value,
                       DenseI64ArrayAttr:$low, DenseI64ArrayAttr:$high);
}

def Dyn_DynamicPadOp : Dyn_PadBase<"dynamic_pad",
    "`low` ` ` `[` $low `]` `high` ` ` `[` $high `]`",
    [AttrSizedOperandSegments]> {
  let summary = "`dyn.pad` with pads known at run time";
  let description = [{
    ```mlir
    %0 = dyn.dynamic_pad reflect %x low [%m] high [%n] : tensor<?xf32> -> tensor<?xf32>
    ```
  }];
  let arguments = (ins Dyn_PadModeAttr:$mode, Dyn_Tensor:$input,
                       Optional<Dyn_ElementTensor>:$value,
                       Variadic<Index>:$low, Variadic<Index>:$high);
}

#endif // DYNTENSOR_DIALECT_DYN_EXPANSIONOPS_TD
