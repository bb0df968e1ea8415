//===- DynAttrs.td --------------------------------------------------------===//
//
// Enumerations and attributes of the dyn dialect.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_DYNATTRS_TD
#define DYNTENSOR_DIALECT_DYN_DYNATTRS_TD

include "DynTensor/Dialect/Dyn/DynBase.td"
include "DynTensor/Dialect/Dyn/LayoutAttrs.td"
include "DynTensor/Dialect/Dyn/PurityAttrs.td"

def Dyn_Predicate : Dyn_Enum<"Predicate", "comparison", [
  I32EnumAttrCase<"Equal", 0, "eq">,
  I32EnumAttrCase<"NotEqual", 1, "ne">,
  I32EnumAttrCase<"Less", 2, "lt">,
  I32EnumAttrCase<"LessEqual", 3, "le">,
  I32EnumAttrCase<"Greater", 4, "gt">,
  I32EnumAttrCase<"GreaterEqual", 5, "ge">]>;
def Dyn_PredicateAttr : EnumAttr<Dyn_Dialect, Dyn_Predicate, "predicate">;

def Dyn_Reduction : Dyn_Enum<"Reduction", "way to combine elements", [
  I32EnumAttrCase<"Sum", 0, "sum">,
  I32EnumAttrCase<"Product", 1, "prod">,
  I32EnumAttrCase<"Min", 2, "min">,
  I32EnumAttrCase<"Max", 3, "max">,
  I32EnumAttrCase<"Mean", 4, "mean">]>;
def Dyn_ReductionAttr : EnumAttr<Dyn_Dialect, Dyn_Reduction, "reduction">;

def Dyn_Padding : Dyn_Enum<"Padding", "way to pad a sliding window", [
  I32EnumAttrCase<"Explicit", 0, "explicit">,
  I32EnumAttrCase<"SameUpper", 1, "same_upper">,
  I32EnumAttrCase<"SameLower", 2, "same_lower">]>;
def Dyn_PaddingAttr : EnumAttr<Dyn_Dialect, Dyn_Padding, "padding">;

def Dyn_ZeroRows : Dyn_Enum<"ZeroRows",
    "set of queries that give zeros in place of NaN", [
  I32EnumAttrCase<"Blind", 0, "blind">,
  I32EnumAttrCase<"None", 1, "none">,
  I32EnumAttrCase<"Undefined", 2, "undefined">]>;
def Dyn_ZeroRowsAttr : EnumAttr<Dyn_Dialect, Dyn_ZeroRows, "zero_rows">;

#endif // DYNTENSOR_DIALECT_DYN_DYNATTRS_TD
