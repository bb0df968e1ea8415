//===- IndexingOps.td -----------------------------------------------------===//
//
// Ops that read or write elements by position. A negative index counts from the
// end of its axis.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_INDEXINGOPS_TD
#define DYNTENSOR_DIALECT_DYN_INDEXINGOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"
include "DynTensor/Dialect/Dyn/RoiOps.td"

class Dyn_AxisGatherOp<string mnemonic>
    : Dyn_ElementOp<mnemonic, [Dyn_KeepsElementType]> {
  let arguments = (ins Dyn_Tensor:$input, Dyn_IndexTensor:$indices,
                       Dyn_Axis:$axis);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat = [{
    $input `[` $indices `]` `axis` $axis attr-dict
    `:` type($input) `,` type($indices) `->` type($result)
  }];
}

def Dyn_GatherOp : Dyn_AxisGatherOp<"gather"> {
  let summary = "Picks slices along an axis";
  let description = [{
    The axes of `indices` take the place of `axis`. Requires (C1)
    `axis < rank(input)` and (C2) `-size <= index < size`.

    ```mlir
    %0 = dyn.gather %x[%i] axis 0 : tensor<?x4xf32>, tensor<5xi64> -> tensor<5x4xf32>
    ```
  }];
}

def Dyn_GatherElementsOp : Dyn_AxisGatherOp<"gather_elements"> {
  let summary = "Picks one element along an axis for each index";
  let description = [{
    The result has the shape of `indices`. For axis 1,
    `result[i, j] = input[i, indices[i, j]]`. Requires (C1) one rank, above
    `axis`, (C2) that `indices` is no larger than `input` on other axes, and
    (C3) `-size <= index < size`.

    ```mlir
    %0 = dyn.gather_elements %x[%i] axis 1 : tensor<?x9xf32>, tensor<?x2xi64> -> tensor<?x2xf32>
    ```
  }];
}

def Dyn_GatherNDOp : Dyn_ElementOp<"gather_nd", [Dyn_KeepsElementType]> {
  let summary = "Picks slices by their coordinates on several axes";
  let description = [{
    Each tensor of `indices` holds the coordinates on one axis of `input`:
    `result[p..., r...] = input[first[p...], second[p...], r...]`. The first
    `batch_axes` axes are shared by all operands, and take no coordinates.

    Requires (C1) at least one tensor of indices, and an axis for each, (C2)
    that they have one shape, which starts with the input's batch axes, and (C3)
    `-size <= index < size`.

    ```mlir
    %0 = dyn.gather_nd %x[%i, %j]
        : tensor<?x?x4xf32>, tensor<5xi64>, tensor<5xi64> -> tensor<5x4xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, Variadic<Dyn_IndexTensor>:$indices,
                       DefaultValuedAttr<Dyn_Axis, "0">:$batch_axes);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat = [{
    $input `[` $indices `]` (`batch_axes` $batch_axes^)? attr-dict
    `:` type($input) `,` type($indices) `->` type($result)
  }];
}

class Dyn_ScatterOp<string mnemonic> : Dyn_ShapedOp<mnemonic,
    [Dyn_SameElementType<["input", "updates", "result"]>]> {
  let results = (outs Dyn_Tensor:$result);
  string scatterFormat = [{
    (`combine` $combiner^)? attr-dict `:` type(operands) `->` type($result)
  }];
}

def Dyn_ScatterElementsOp : Dyn_ScatterOp<"scatter_elements"> {
  let summary = "Replaces one element along an axis for each index";
  let description = [{
    For axis 1, `result[i, indices[i, j]] = updates[i, j]`. `indices` may lack
    the last axes of `updates`; one index then moves all elements along them.
    Updates apply in row-major order, and each replaces what is there or, with a
    `combiner`, is combined with it. If nothing else needs `input`, its memory
    is reused.

    Requires (C1) `axis < rank(indices) <= rank(updates) = rank(input)`, (C2)
    that `updates` starts with the shape of `indices`, and is no larger than
    `input` except along `axis`, (C3) `-size <= index < size`, and (C4) a
    combiner other than `mean`.

    ```mlir
    %0 = dyn.scatter_elements %x[%i], %u axis 0 combine sum
        : tensor<?x4xf32>, tensor<2x4xi64>, tensor<2x4xf32> -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, Dyn_IndexTensor:$indices,
                       Dyn_Tensor:$updates, Dyn_Axis:$axis,
                       OptionalAttr<Dyn_ReductionAttr>:$combiner);
  let assemblyFormat =
      "$input `[` $indices `]` `,` $updates `axis` $axis" # scatterFormat;
}

def Dyn_ScatterNDOp : Dyn_ScatterOp<"scatter_nd"> {
  let summary = "Replaces slices by their coordinates on the first axes";
  let description = [{
    Writes `updates` where `dyn.gather_nd` would read, under its constraints,
    and in the manner of `dyn.scatter_elements`. Also requires (C4) a combiner
    other than `mean`, and (C5) that `updates` has the shape of what is read.

    ```mlir
    %0 = dyn.scatter_nd %x[%i], %u
        : tensor<?x4xf32>, tensor<2xi64>, tensor<2x4xf32> -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, Variadic<Dyn_IndexTensor>:$indices,
                       Dyn_Tensor:$updates,
                       OptionalAttr<Dyn_ReductionAttr>:$combiner);
  let assemblyFormat = "$input `[` $indices `]` `,` $updates" # scatterFormat;
}

#endif // DYNTENSOR_DIALECT_DYN_INDEXINGOPS_TD
