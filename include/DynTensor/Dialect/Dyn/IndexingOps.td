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
