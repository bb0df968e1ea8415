//===- EffectOps.td -------------------------------------------------------===//
//
// Ops that confine or call code with effects.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_EFFECTOPS_TD
#define DYNTENSOR_DIALECT_DYN_EFFECTOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"

def Dyn_DataflowOp : Dyn_Op<"dataflow", [
    AffineScope, NoRegionArguments, RecursiveMemoryEffects,
    RecursivelySpeculatable, SingleBlockImplicitTerminator<"YieldOp">,
    DeclareOpInterfaceMethods<RegionBranchOpInterface>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "A block whose ops must be pure";
  let description = [{
    Runs its body once, and returns what that yields. The body may use values
    from around it.

    Requires (C1) that nothing in the body is impure, as far as that shows
    without inference: the verifier looks into the functions that the body
    calls, but no further. An op of unknown purity is allowed until
    `dyn-flatten-dataflow`.

    ```mlir
    %y = dyn.dataflow -> tensor<?xf32> {
      %0 = func.call @normalize(%x) : (tensor<?xf32>) -> tensor<?xf32>
      dyn.yield %0 : tensor<?xf32>
    }
    ```
  }];
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "(`->` type($results)^)? $region attr-dict";
}

def Dyn_YieldOp : Dyn_Op<"yield",
    [HasParent<"DataflowOp">, Pure, ReturnLike, Terminator]> {
  let summary = "Gives a dataflow block its results";
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), "/* Yields nothing. */">];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Dyn_AssertOp : Dyn_Op<"assert",
    [Dyn_PurityOpInterface, MemoryEffects<[MemWrite]>]> {
  let summary = "Ends the call with an error unless a condition holds";
  let description = [{
    The error has a value in the place of each `{}` of the message. Like every
    run-time check this is pure, so it goes when an unused call of its function
    does. It reports a write only to keep its place within the function.

    ```mlir
    dyn.assert %fits, "k is {}"(%k)
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<Index>:$values);
  let assemblyFormat = "$condition `,` $message `(` $values `)` attr-dict";
  let hasCanonicalizeMethod = 1;
}

def Dyn_CallKernelOp : Dyn_Op<"call_kernel", [
    AttrSizedOperandSegments, DestinationStyleOpInterface,
    RangedTypesMatchWith<"the results have the types of the destinations",
                         "destinations", "results", "$_self">,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Calls a function on memrefs from tensor code";
  let description = [{
    The kernel gets the inputs and then the destinations: each tensor as a
    memref, and each scalar as it is. A destination starts with the elements of
    its tensor, and ends as a result. No tensor changes.

    The call is pure if the kernel writes only to its destinations and to its
    own allocations. It counts as having any effect until `dyn-infer-purity`
    has shown that.

    Requires (C1) a kernel without results that has one argument per operand,
    and (C2) for each tensor a memref of its element type and shape that admits
    a dense, row-major layout. Sizes that only the memref states are checked at
    run time.

    ```mlir
    %empty = tensor.empty(%n) : tensor<?xf32>
    %y = dyn.call_kernel @scale ins(%x, %factor : tensor<?xf32>, f32) outs(%empty : tensor<?xf32>)
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel,
      Variadic<AnyTypeOf<[AnyRankedTensor, AnySignlessIntegerOrIndex, AnyFloat]>>:$inputs,
      Variadic<AnyRankedTensor>:$destinations);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $kernel (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    (`outs` `(` $destinations^ `:` type($destinations) `)`)? attr-dict
  }];
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return getDestinationsMutable();
    }
  }];
}

#endif // DYNTENSOR_DIALECT_DYN_EFFECTOPS_TD
