//===- ResizeOps.td -------------------------------------------------------===//
//
// Ops that resample a tensor to other sizes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_RESIZEOPS_TD
#define DYNTENSOR_DIALECT_DYN_RESIZEOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

class Dyn_ResizeBase<string mnemonic, list<Trait> traits = []>
    : Dyn_ShapedOp<mnemonic, [Dyn_KeepsElementType] # traits> {
  dag options = (ins
    Optional<1DTensorOf<[F32]>>:$roi,
    Dyn_ResizeModeAttr:$mode,
    Dyn_ResizeCoordinatesAttr:$coordinates,
    DefaultValuedAttr<Dyn_ResizeRoundingAttr,
        "::mlir::dyn::ResizeRounding::RoundPreferFloor">:$rounding,
    DefaultValuedAttr<F32Attr, "::llvm::APFloat(-0.75F)">:$cubic_coefficient,
    DefaultValuedAttr<F32Attr, "::llvm::APFloat(0.0F)">:$extrapolation,
    UnitAttr:$exclude_outside,
    UnitAttr:$antialias);
  let results = (outs Dyn_Tensor:$result);
  string formatHead = "$mode $coordinates $input (`,` $roi^)? `axes` $axes";
  string formatTail = [{
    (`rounding` $rounding^)? attr-dict
    `:` type($input) (`,` type($roi)^)? `->` type($result)
  }];
  let extraClassDeclaration = [{
    ::llvm::SmallVector<::mlir::dyn::ResizedAxis> getMixedAxes();
  }];
  let hasFolder = 1;
}

def Dyn_ResizeOp : Dyn_ResizeBase<"resize"> {
  let summary = "Resamples some axes, as ONNX's Resize does";
  let description = [{
    Each of `axes` gets a size, a scale or both. A missing size is
    `floor(dim * scale)`, and a missing scale is `size / dim`. `coordinates`
    maps each position of the result to one in the input, by the formula of
    that name in ONNX. The position is rounded for `nearest`, and otherwise
    interpolated; taps beyond the input repeat its edge, or with
    `exclude_outside` are left out. `antialias` widens the filter by `1 / scale`
    on an axis that shrinks. Interpolated integers are rounded to nearest and
    saturate.

    `tf_crop_and_resize` samples the region `roi`, which lists the starts and
    then the ends as fractions of each axis, and gives `extrapolation` outside
    the input. In the other modes a scale of 1 keeps every position.

    Requires (C1) distinct axes of the input, with a size or a scale each, (C2)
    positive scales and no negative size, (C3) that an empty axis stays empty,
    (C4) a `roi`, of two numbers per axis, just for `tf_crop_and_resize`, and
    (C5) `nearest` for booleans.

    ```mlir
    %0 = dyn.resize nearest asymmetric %x axes [1] scales [2.0] rounding floor
        : tensor<3x?xf32> -> tensor<3x?xf32>
    ```
  }];
  let arguments = !con((ins Dyn_Tensor:$input, DenseI64ArrayAttr:$axes,
                            OptionalAttr<DenseI64ArrayAttr>:$sizes,
                            OptionalAttr<DenseF32ArrayAttr>:$scales), options);
  let assemblyFormat =
      formatHead # " (`sizes` $sizes^)? (`scales` $scales^)?" # formatTail;
}

def Dyn_DynamicResizeOp
    : Dyn_ResizeBase<"dynamic_resize", [AttrSizedOperandSegments]> {
  let summary = "`dyn.resize` with sizes and scales known at run time";
  let description = [{
    The sizes are always given, so that the shape of the result is a matter of
    integers. Scales only place the samples, and are not checked.

    ```mlir
    %0 = dyn.dynamic_resize linear half_pixel %x axes [1] sizes [%n] scales [%s]
        : tensor<3x?xf32> -> tensor<3x?xf32>
    ```
  }];
  let arguments = !con((ins Dyn_Tensor:$input, DenseI64ArrayAttr:$axes,
                            Variadic<Index>:$sizes, Variadic<F32>:$scales),
                       options);
  let assemblyFormat = formatHead # [{
    `sizes` ` ` `[` $sizes `]` (`scales` ` ` `[` $scales^ `]`)?
  }] # formatTail;
}

#endif // DYNTENSOR_DIALECT_DYN_RESIZEOPS_TD
