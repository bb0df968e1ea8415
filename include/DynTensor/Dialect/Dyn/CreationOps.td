//===- CreationOps.td -----------------------------------------------------===//
//
// Ops that make a tensor from no other.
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

#endif // DYNTENSOR_DIALECT_DYN_CREATIONOPS_TD
