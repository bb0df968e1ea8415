//===- CheckOps.td --------------------------------------------------------===//
//
// Checks that no other op's shape function makes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_CHECKOPS_TD
#define DYNTENSOR_DIALECT_DYN_CHECKOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

def Dyn_RequireOp : Dyn_ElementOp<"require", [Dyn_KeepsElementType]> {
  let summary = "Passes a tensor on if a condition holds";
  let description = [{
    Gives a composition of ops a constraint of its own. Like any check, it goes
    away with an unused result. The error has a value in the place of each `{}`
    of the message. Requires (C1) one value for each `{}`, and (C2) `condition`.

    ```mlir
    %0 = dyn.require %x, %is_even, "the size {} is odd"(%n)
        : tensor<?xf32> -> tensor<?xf32>
    ```
  }];
  let arguments = (ins Dyn_Tensor:$input, I1:$condition, StrAttr:$message,
                       Variadic<Index>:$values);
  let results = (outs Dyn_Tensor:$result);
  let assemblyFormat = [{
    $input `,` $condition `,` $message `(` $values `)` attr-dict
    `:` type($input) `->` type($result)
  }];
  let hasFolder = 1;
}

#endif // DYNTENSOR_DIALECT_DYN_CHECKOPS_TD
