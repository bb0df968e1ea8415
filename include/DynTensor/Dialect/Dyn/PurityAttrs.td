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

#endif // DYNTENSOR_DIALECT_DYN_PURITYATTRS_TD
