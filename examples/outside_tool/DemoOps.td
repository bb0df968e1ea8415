//===- DemoOps.td ---------------------------------------------------------===//
//
// An op of another project that DynTensor can analyse and compile.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_EXAMPLES_OUTSIDE_TOOL_DEMOOPS_TD
#define DYNTENSOR_EXAMPLES_OUTSIDE_TOOL_DEMOOPS_TD

include "DynTensor/Dialect/Dyn/DynInterfaces.td"

def Demo_Dialect : Dialect {
  let name = "demo";
  let cppNamespace = "::demo";
}

def Demo_StutterOp : Op<Demo_Dialect, "stutter", [
    AllElementTypesMatch<["input", "result"]>,
    DeclareOpInterfaceMethods<Dyn_ShapeOpInterface>,
    DeclareOpInterfaceMethods<Dyn_ElementOpInterface>,
    DeclareOpInterfaceMethods<Dyn_PurityOpInterface, ["getPurity"]>]> {
  let summary = "Repeats each element of a vector; with `traced`, it is impure";
  let arguments = (ins 1DTensorOf<[AnyType]>:$input, UnitAttr:$traced);
  let results = (outs 1DTensorOf<[AnyType]>:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

#endif // DYNTENSOR_EXAMPLES_OUTSIDE_TOOL_DEMOOPS_TD
