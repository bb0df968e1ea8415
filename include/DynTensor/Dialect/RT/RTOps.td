//===- RTOps.td -----------------------------------------------------------===//
//
// The dynrt dialect: what lowered programs ask of the runtime.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_RT_RTOPS_TD
#define DYNTENSOR_DIALECT_RT_RTOPS_TD

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def RT_Dialect : Dialect {
  let name = "dynrt";
  let cppNamespace = "::mlir::dynrt";
  let summary = "Calls from generated code into the DynTensor runtime";
  let description = [{
    An internal dialect that exists only between the stages of `dyn-to-llvm`.
    Its syntax may change in any release.

    A tensor is a view of an immutable, reference-counted buffer. Every op gives
    its results one reference each, and borrows its operands unless it says that
    it consumes them.
  }];
}

class RT_Op<string mnemonic, list<Trait> traits = []>
    : Op<RT_Dialect, mnemonic, traits>;

def RT_CheckOp : RT_Op<"check"> {
  let summary = "Ends the call with an error unless a condition holds";
  let description = [{
    The error names the op's location, and has a value in the place of each
    `{}` of the message.

    ```mlir
    dynrt.check %fits, "k is {}"(%k)
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<Index>:$values);
  let assemblyFormat = "$condition `,` $message `(` $values `)` attr-dict";
  let hasCanonicalizeMethod = 1;
}

def RT_CallOp : RT_Op<"call"> {
  let summary = "Calls a function of the runtime";
  let description = [{
    Calls `dynrt_<callee>` with a description of the op's location, the operands
    and a pointer to each result. Tensors are passed by pointer, other values as
    they are. The first `consumed` operands hand over their reference. All of
    this must agree with the callee's row in `Runtime/Functions.def`.

    ```mlir
    %0 = dynrt.call "nonzero"(%mask) : (tensor<?xi1>) -> tensor<1x?xi64>
    ```
  }];
  let arguments = (ins StrAttr:$callee, Variadic<AnyType>:$arguments,
                       DefaultValuedAttr<I32Attr, "0">:$consumed);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    $callee `(` $arguments `)` attr-dict
    `:` functional-type($arguments, $results)
  }];
  let hasVerifier = 1;
}

def RT_ViewOp : RT_Op<"view", [NoMemoryEffect,
    AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Gives consecutive elements of a tensor a shape, without a copy";
  let description = [{
    The view starts `offset` elements into `source`, which it consumes. `sizes`
    holds every size of the result.

    ```mlir
    %0 = dynrt.view %x[%c0] [%n, %c4] : tensor<?xf32> -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, Index:$offset,
                       Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `[` $offset `]` ` ` `[` $sizes `]` attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def RT_PlaceholderOp : RT_Op<"placeholder", [Pure]> {
  let summary = "A tensor that has sizes but no elements";
  let description = [{
    Tells a function of the runtime what to make room for.

    ```mlir
    %0 = dynrt.placeholder [%n, %c4] : tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "` ` `[` $sizes `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def RT_LaunchOp : RT_Op<"launch", [NoMemoryEffect, AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel, on several threads if that pays";
  let description = [{
    Allocates a result of `sizes` for the kernel to fill. The kernel gets the
    result and `arguments`, each tensor as a flat memref, and then `part` and
    `parts`: it is to do that share of its work. `work` estimates the whole, in
    scalar operations.

    With `into`, the result is that tensor, which has those sizes, which the op
    consumes and whose elements nothing else reads.

    ```mlir
    %1 = dynrt.launch @relu(%x, %n) [%n] work %n : (tensor<?xf32>, index) -> tensor<?xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyType>:$arguments,
                       Variadic<Index>:$sizes, Index:$work,
                       Optional<AnyRankedTensor>:$destination);
  let results = (outs AnyRankedTensor:$result);
  let builders = [
    OpBuilder<(ins "::mlir::Type":$type, "::mlir::StringAttr":$kernel,
                   "::mlir::ValueRange":$arguments, "::mlir::ValueRange":$sizes,
                   "::mlir::Value":$work), [{
      build($_builder, $_state, type, ::mlir::FlatSymbolRefAttr::get(kernel),
            arguments, sizes, work, ::mlir::Value());
    }]>
  ];
  let assemblyFormat = [{
    $kernel `(` $arguments `)` ` ` `[` $sizes `]` `work` $work
    (`into` `(` $destination^ `:` type($destination) `)`)? attr-dict
    `:` functional-type($arguments, $result)
  }];
}

def RT_PollOp : RT_Op<"poll"> {
  let summary = "Ends the call if the host wants it to stop";
  let description = [{
    Stands in a loop of scalar code, so it only counts down, and calls the
    runtime once in thousands of times.

    ```mlir
    dynrt.poll
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def RT_RetainOp : RT_Op<"retain"> {
  let summary = "Adds a reference to a tensor or array";
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def RT_ReleaseOp : RT_Op<"release"> {
  let summary = "Drops a reference to a tensor or array";
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

#endif // DYNTENSOR_DIALECT_RT_RTOPS_TD
