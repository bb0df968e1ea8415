//===- SelectionOps.td ----------------------------------------------------===//
//
// Ops that pick elements by value.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_SELECTIONOPS_TD
#define DYNTENSOR_DIALECT_DYN_SELECTIONOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

class Dyn_TopKBase<string mnemonic>
    : Dyn_ShapedOp<mnemonic, [Dyn_SameElementType<["input", "values"]>]> {
  let results = (outs Dyn_NumberTensor:$values, Dyn_IndexTensor:$indices);
  string topKFormat = [{
    `axis` $axis (`smallest` $smallest^)? attr-dict
    `:` type($input) `->` type($values) `,` type($indices)
  }];
  let extraClassDeclaration = "::mlir::OpFoldResult getMixedK();";
}

def Dyn_TopKOp : Dyn_TopKBase<"topk"> {
  let summary = "Selects the `k` largest or smallest elements along an axis";
  let description = [{
    Both results have the shape of `input`, except for size `k` along `axis`,
    and are sorted. Ties keep the lower index first, and NaN is larger than any
    number. Requires (C1) `axis < rank(input)` and (C2)
    `0 <= k <= dim(input, axis)`.

    ```mlir
    %v, %i = dyn.topk %x k 3 axis 1 : tensor<2x?xf32> -> tensor<2x3xf32>, tensor<2x3xi64>
    ```
  }];
  let arguments = (ins Dyn_NumberTensor:$input, I64Attr:$k, Dyn_Axis:$axis,
                       UnitAttr:$smallest);
  let assemblyFormat = "$input `k` $k" # topKFormat;
}

def Dyn_DynamicTopKOp : Dyn_TopKBase<"dynamic_topk"> {
  let summary = "`dyn.topk` with `k` known at run time";
  let description = [{
    ```mlir
    %v, %i = dyn.dynamic_topk %x, %k axis 1 : tensor<2x9xf32> -> tensor<2x?xf32>, tensor<2x?xi64>
    ```
  }];
  let arguments = (ins Dyn_NumberTensor:$input, Index:$k, Dyn_Axis:$axis,
                       UnitAttr:$smallest);
  let assemblyFormat = "$input `,` $k" # topKFormat;
}

def Dyn_NonZeroOp : Dyn_DataDependentOp<"nonzero"> {
  let summary = "Lists the coordinates of the true elements";
  let description = [{
    The result is `rank(input) x count`, in row-major order of the elements.

    ```mlir
    %0 = dyn.nonzero %mask : tensor<?x?xi1> -> tensor<2x?xi64>
    ```
  }];
  let arguments = (ins Dyn_BoolTensor:$input);
  let results = (outs RankedTensorOf<[I64]>:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Dyn_UniqueOp : Dyn_DataDependentOp<"unique"> {
  let summary = "Finds the distinct slices along the first axis";
  let description = [{
    `firsts` holds the position at which each distinct slice first occurs, and
    `counts` how often it does. `inverse` gives, for each slice of the input,
    its place in those lists. They are in order of occurrence, or with `sorted`
    in lexicographic order. All NaNs are one value, above any number. Requires
    (C1) a rank of 1 or more.

    ```mlir
    %firsts, %inverse, %counts = dyn.unique %x sorted
        : tensor<9xf32> -> tensor<?xi64>, tensor<9xi64>, tensor<?xi64>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, UnitAttr:$sorted);
  let results = (outs RankedTensorOf<[I64]>:$firsts,
                      RankedTensorOf<[I64]>:$inverse,
                      RankedTensorOf<[I64]>:$counts);
  let assemblyFormat = [{
    $input (`sorted` $sorted^)? attr-dict `:` type($input) `->` type(results)
  }];
}

def Dyn_NMSOp : Dyn_DataDependentOp<"nms", [AttrSizedOperandSegments]> {
  let summary = "Greedy non-maximum suppression";
  let description = [{
    `boxes` is `batch x count x 4`: two opposite corners, or with `centered` a
    centre and two sides. `scores` is `batch x classes x count`. For each batch
    and class, boxes that score above `score_threshold` are visited from best
    to worst, ties by lower index. Each is selected unless its intersection over
    union with a selected one exceeds `iou_threshold`, until there are `limit`.
    A NaN score is never selected. The result's rows are `[batch, class, box]`.

    With `labels`, of `batch x count`, a box is suppressed only by one that has
    the same label.

    Requires (C1) ranks of 3, (C2) sizes that agree, and (C3)
    `0 <= iou_threshold <= 1`.

    ```mlir
    %0 = dyn.nms %boxes, %scores limit %n iou_threshold %iou
        : tensor<1x?x4xf32>, tensor<1x1x?xf32> -> tensor<?x3xi64>
    ```
  }];
  let arguments = (ins RankedTensorOf<[F32]>:$boxes,
                       RankedTensorOf<[F32]>:$scores, Index:$limit,
                       F32:$iou_threshold, Optional<F32>:$score_threshold,
                       Optional<RankedTensorOf<[I64]>>:$labels,
                       UnitAttr:$centered);
  let results = (outs RankedTensorOf<[I64]>:$result);
  let assemblyFormat = [{
    $boxes `,` $scores `limit` $limit `iou_threshold` $iou_threshold
    (`score_threshold` $score_threshold^)? (`centered` $centered^)?
    (`labels` `(` $labels^ `:` type($labels) `)`)? attr-dict
    `:` type($boxes) `,` type($scores) `->` type($result)
  }];
}

#endif // DYNTENSOR_DIALECT_DYN_SELECTIONOPS_TD
