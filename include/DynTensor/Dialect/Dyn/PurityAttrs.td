//===- PurityAttrs.td -----------------------------------------------------===//
//
// Attributes that describe effects.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_PURITYATTRS_TD
#define DYNTENSOR_DIALECT_DYN_PURITYATTRS_TD

include "DynTensor/Dialect/Dyn/DynBase.td"

// Ordered so that the purity of a sequence of ops is the maximum of theirs.
def Dyn_Purity : Dyn_Enum<"Purity", "whether running an op can be observed", [
  I32EnumAttrCase<"Pure", 0, "pure">,
  I32EnumAttrCase<"Unknown", 1, "unknown">,
  I32EnumAttrCase<"Impure", 2, "impure">]>;
def Dyn_PurityAttr : EnumAttr<Dyn_Dialect, Dyn_Purity, "purity"> {
  let assemblyFormat = "`<` $value `>`";
}

def Dyn_PureCallAttr : AttrDef<Dyn_Dialect, "PureCall"> {
  let mnemonic = "pure_call";
  let summary = "What inference has shown of a pure call";
  let description = [{
    `dyn-infer-purity` puts this on each pure call, which then reports no memory
    effects other than these allocations.

    ```mlir
    #dyn.pure_call<speculatable = false, fresh = [0], memrefs = 1>
    ```
  }];
  let parameters = (ins
    AttrParameter<"bool", "the call is sure to end, and cannot fail">:$speculatable,
    OptionalParameter<"::mlir::DenseI64ArrayAttr",
                      "the results that are new allocations">:$fresh,
    DefaultValuedParameter<"bool", "false",
                           "another result may be a new allocation">:$may_allocate,
    DefaultValuedParameter<"unsigned", "0",
        "how many operands and results are memrefs; bufferization changes "
        "that, and so voids the attribute">:$memrefs);
  let assemblyFormat = "`<` struct(params) `>`";
}

#endif // DYNTENSOR_DIALECT_DYN_PURITYATTRS_TD
