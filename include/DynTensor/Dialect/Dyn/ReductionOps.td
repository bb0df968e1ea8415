//===- ReductionOps.td ----------------------------------------------------===//
//
// Ops that combine many elements into each of their result's. The order of a
// floating-point sum is unspecified, but the same on every run.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_REDUCTIONOPS_TD
#define DYNTENSOR_DIALECT_DYN_REDUCTIONOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

def Dyn_ReduceOp : Dyn_ShapedOp<"reduce", [Dyn_KeepsElementType]> {
  let summary = "Combines the elements along some axes, and drops those axes";
  let description = [{
    No elements give the operation's identity; their mean is NaN, or 0 for
    integers. `min` and `max` keep NaN. Requires (C1) distinct axes of the input.

    ```mlir
    %0 = dyn.reduce max %x axes [1] : tensor<?x?xf32> -> tensor<?xf32>
    ```
  }];
  let arguments = (ins Dyn_ReductionAttr:$kind, Dyn_NumberTensor:$input,
                       DenseI64ArrayAttr:$axes);
  let results = (outs Dyn_NumberTensor:$result);
  let assemblyFormat =
      "$kind $input `axes` $axes attr-dict `:` type($input) `->` type($result)";
}

def Dyn_MatMulOp : Dyn_ShapedOp<"matmul",
    [Dyn_SameElementType<["lhs", "rhs", "result"]>]> {
  let summary = "Matrix product over the last two axes";
  let description = [{
    Requires (C1) ranks of 2 or more, (C2) equal inner sizes and (C3) leading
    axes that broadcast.

    ```mlir
    %0 = dyn.matmul %x, %w : tensor<?x?x8xf32>, tensor<8x4xf32> -> tensor<?x?x4xf32>
    ```
  }];
  let arguments = (ins Dyn_NumberTensor:$lhs, Dyn_NumberTensor:$rhs);
  let results = (outs Dyn_NumberTensor:$result);
  let assemblyFormat =
      "operands attr-dict `:` type(operands) `->` type($result)";
}

class Dyn_WindowOp<string mnemonic, list<Trait> traits>
    : Dyn_ShapedOp<mnemonic, [Dyn_KeepsElementType] # traits> {
  dag windowArguments = (ins
    DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
    DenseI64ArrayAttr:$pads,
    DefaultValuedAttr<Dyn_PaddingAttr, "Padding::Explicit">:$padding);
  string windowFormat = [{
    `strides` $strides `dilations` $dilations `pads` $pads ($padding^)?
  }];
  let results = (outs Dyn_NumberTensor:$result);
  let extraClassDeclaration = [{
    /// Returns how the window moves along each spatial axis.
    ::llvm::SmallVector<::mlir::dyn::WindowAxis>
    getWindowAxes(::mlir::dyn::ShapeContext &context);
  }];
}

def Dyn_ConvOp : Dyn_WindowOp<"conv",
    [Dyn_SameElementType<["input", "filter"]>]> {
  let summary = "Convolution over any number of spatial axes";
  let description = [{
    `input` is `batch x channels x spatial...` and `filter` is
    `features x (channels / groups) x window...`. `pads` lists the zeros before
    each spatial axis, then those after. `same_upper` and `same_lower` pad
    instead so that a result size is `ceil(size / stride)`, with an odd zero
    after or before.

    Requires (C1) equal ranks of 3 or more, (C2) a positive stride and dilation
    and two pads of 0 or more per spatial axis, (C3) channels and features that
    fit `groups`, and (C4) a window that fits the padded input.

    ```mlir
    %0 = dyn.conv %x, %w strides [2, 2] dilations [1, 1] pads [1, 1, 1, 1]
        : tensor<?x3x?x?xf32>, tensor<8x3x3x3xf32> -> tensor<?x8x?x?xf32>
    ```
  }];
  let arguments = !con(
    (ins Dyn_NumberTensor:$input, Dyn_NumberTensor:$filter), windowArguments,
    (ins DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$groups));
  let assemblyFormat = "$input `,` $filter" # windowFormat # [{
    (`groups` $groups^)? attr-dict `:` type(operands) `->` type($result)
  }];
}

def Dyn_PoolOp : Dyn_WindowOp<"pool", []> {
  let summary = "Combines the elements under a sliding window";
  let description = [{
    The window moves as in `dyn.conv`, under the same constraints. Padding takes
    no part, except that `count_padding` adds it to a mean's divisor.
    `ceil_mode` keeps a last, partial window, unless it starts after the input.

    ```mlir
    %0 = dyn.pool max %x window [2] strides [2] dilations [1] pads [0, 0]
        : tensor<?x8x?xf32> -> tensor<?x8x?xf32>
    ```
  }];
  let arguments = !con(
    (ins Dyn_ReductionAttr:$kind, Dyn_NumberTensor:$input,
         DenseI64ArrayAttr:$window), windowArguments,
    (ins UnitAttr:$ceil_mode, UnitAttr:$count_padding));
  let assemblyFormat = "$kind $input `window` $window" # windowFormat # [{
    attr-dict `:` type($input) `->` type($result)
  }];
}

#endif // DYNTENSOR_DIALECT_DYN_REDUCTIONOPS_TD
