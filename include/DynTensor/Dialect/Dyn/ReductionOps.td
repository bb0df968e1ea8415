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

def Dyn_ArgReduceOp : Dyn_ShapedOp<"arg_reduce"> {
  let summary = "Finds where the minimum or maximum lies along an axis";
  let description = [{
    The axis is dropped. Ties give the first position, or with `last` the last.
    A NaN beats any number. Requires (C1) `axis < rank(input)`, (C2) `min` or
    `max`, and (C3) that the axis is not empty.

    ```mlir
    %0 = dyn.arg_reduce max %x axis 1 : tensor<?x?xf32> -> tensor<?xi64>
    ```
  }];
  let arguments = (ins Dyn_ReductionAttr:$kind, Dyn_NumberTensor:$input,
                       Dyn_Axis:$axis, UnitAttr:$last);
  let results = (outs Dyn_IndexTensor:$result);
  let assemblyFormat = [{
    $kind $input `axis` $axis (`last` $last^)? attr-dict
    `:` type($input) `->` type($result)
  }];
}

def Dyn_ScanOp : Dyn_ShapedOp<"scan", [Dyn_KeepsElementType]> {
  let summary = "Combines each element with those before it along an axis";
  let description = [{
    `exclusive` leaves the element itself out, and `reverse` starts from the end
    of the axis. Requires (C1) `axis < rank(input)` and (C2) a kind other than
    `mean`.

    ```mlir
    %0 = dyn.scan sum %x axis 0 exclusive : tensor<?xi64> -> tensor<?xi64>
    ```
  }];
  let arguments = (ins Dyn_ReductionAttr:$kind, Dyn_NumberTensor:$input,
                       Dyn_Axis:$axis, UnitAttr:$exclusive, UnitAttr:$reverse);
  let results = (outs Dyn_NumberTensor:$result);
  let assemblyFormat = [{
    $kind $input `axis` $axis oilist(`exclusive` $exclusive | `reverse` $reverse)
    attr-dict `:` type($input) `->` type($result)
  }];
}

def Dyn_DetOp : Dyn_ShapedOp<"det", [Dyn_KeepsElementType]> {
  let summary = "Determinant over the last two axes";
  let description = [{
    Requires (C1) a rank of 2 or more and (C2) square matrices.

    ```mlir
    %0 = dyn.det %x : tensor<?x3x3xf32> -> tensor<?xf32>
    ```
  }];
  let arguments = (ins Dyn_FloatTensor:$input);
  let results = (outs Dyn_FloatTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Dyn_DFTOp : Dyn_ShapedOp<"dft", [Dyn_KeepsElementType]> {
  let summary = "Discrete Fourier transform along the last axis but one";
  let description = [{
    The input is `... x samples x parts`: a sample has a real part, and perhaps
    an imaginary one. Each signal is cut, or padded with zeros, to `length`
    samples. The result is `... x length x 2`. An `inverse` transform divides by
    `length`.

    `onesided` says that a spectrum has only its first `length / 2 + 1` bins.
    Forwards, that is the result. Backwards, it is the input, whose other bins
    are the conjugates of their mirror images; the result is then real, and has
    one part.

    Time is O(n log n) and memory O(n) at every length. Requires (C1) a rank of
    2 or more, (C2) 1 or 2 parts and (C3) `length >= 1`.

    ```mlir
    %0 = dyn.dft %x, %n onesided : tensor<?x?x1xf32> -> tensor<?x?x2xf32>
    ```
  }];
  let arguments = (ins Dyn_FloatTensor:$input, Index:$length,
                       UnitAttr:$inverse, UnitAttr:$onesided);
  let results = (outs Dyn_FloatTensor:$result);
  let assemblyFormat = [{
    $input `,` $length oilist(`inverse` $inverse | `onesided` $onesided)
    attr-dict `:` type($input) `->` type($result)
  }];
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
    : Dyn_ShapedOp<mnemonic, traits> {
  dag windowArguments = (ins
    DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
    DenseI64ArrayAttr:$pads,
    DefaultValuedAttr<Dyn_PaddingAttr, "Padding::Explicit">:$padding);
  string windowFormat = [{
    `strides` $strides `dilations` $dilations `pads` $pads
    (`padding` $padding^)?
  }];
  let results = (outs Dyn_NumberTensor:$result);
  let extraClassDeclaration = [{
    /// Returns how the window moves along each spatial axis.
    ::llvm::SmallVector<::mlir::dyn::WindowAxis>
    getWindowAxes(::mlir::dyn::ShapeContext &context);
  }];
}

def Dyn_ConvOp : Dyn_WindowOp<"conv",
    [Dyn_SameElementType<["input", "filter", "result"]>]> {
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

def Dyn_ConvTransposeOp : Dyn_WindowOp<"conv_transpose",
    [Dyn_SameElementType<["input", "filter", "result"]>]> {
  let summary = "Transposed convolution over any number of spatial axes";
  let description = [{
    `filter` is `channels x (features / groups) x window...`. Through tap `t`,
    position `i` of the input adds to position
    `i * stride + t * dilation - pad` of the result. So `pads` crop the result,
    while `output_padding` extends it at the end.

    `same_upper` and `same_lower` crop instead to `size * stride`, or to
    `output_sizes` if those are given, with an odd element taken from the end or
    from the start. They extend a result that is too small at the end.

    Requires (C1) to (C3) of `dyn.conv`, (C4) spatial axes that are not empty,
    in the filter and the result, and (C5) that `output_sizes` come with
    `same_upper` or `same_lower`.

    ```mlir
    %0 = dyn.conv_transpose %x, %w strides [2] dilations [1] pads [0, 0] output_padding [0]
        : tensor<?x8x?xf32>, tensor<8x3x2xf32> -> tensor<?x3x?xf32>
    ```
  }];
  let arguments = !con(
    (ins Dyn_NumberTensor:$input, Dyn_NumberTensor:$filter), windowArguments,
    (ins DenseI64ArrayAttr:$output_padding,
         OptionalAttr<DenseI64ArrayAttr>:$output_sizes,
         DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$groups));
  let assemblyFormat = "$input `,` $filter" # windowFormat # [{
    `output_padding` $output_padding (`output_sizes` $output_sizes^)?
    (`groups` $groups^)? attr-dict `:` type(operands) `->` type($result)
  }];
}

def Dyn_PoolOp : Dyn_WindowOp<"pool", [Dyn_KeepsElementType]> {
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

def Dyn_PoolArgMaxOp : Dyn_WindowOp<"pool_argmax", []> {
  let summary = "Finds the element that `dyn.pool max` picks from each window";
  let description = [{
    Gives the element's row-major position in the whole input; with
    `column_major`, the spatial axes count in reverse order. Ties give the
    first tap, and a window that holds only padding gives -1.

    ```mlir
    %0 = dyn.pool_argmax %x window [2] strides [2] dilations [1] pads [0, 0]
        : tensor<?x8x?xf32> -> tensor<?x8x?xi64>
    ```
  }];
  let arguments = !con(
    (ins Dyn_NumberTensor:$input, DenseI64ArrayAttr:$window), windowArguments,
    (ins UnitAttr:$ceil_mode, UnitAttr:$column_major));
  let results = (outs RankedTensorOf<[I64]>:$result);
  let assemblyFormat = "$input `window` $window" # windowFormat # [{
    attr-dict `:` type($input) `->` type($result)
  }];
}

#endif // DYNTENSOR_DIALECT_DYN_REDUCTIONOPS_TD
