//===- RoiOps.td ----------------------------------------------------------===//
//
// Ops that pool regions of images to a fixed size.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_ROIOPS_TD
#define DYNTENSOR_DIALECT_DYN_ROIOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

class Dyn_RoiOp<string mnemonic> : Dyn_ShapedOp<mnemonic,
    [Dyn_SameElementType<["input", "boxes", "result"]>]> {
  dag roiArguments = (ins Dyn_FloatTensor:$input, Dyn_FloatTensor:$boxes,
                          Dyn_IndexTensor:$images, DenseI64ArrayAttr:$bins,
                          F32Attr:$scale);
  string roiFormat = "$input `,` $boxes `,` $images `bins` $bins `scale` $scale";
  let results = (outs Dyn_FloatTensor:$result);
}

def Dyn_RoiAlignOp : Dyn_RoiOp<"roi_align"> {
  let summary = "Pools bilinear samples of each box into a grid of bins";
  let description = [{
    `input` is `batch x channels x height x width`. Each row of `boxes` is
    `[x1, y1, x2, y2]`, to be multiplied by `scale`, in the image that `images`
    names. The result is `count x channels x bins...`.

    A bin has `samples` points along each axis or, if that is 0, one per pixel,
    rounded up. A point more than a pixel outside the image is 0. `mean`
    averages the points, and `max` takes the largest weighted pixel of any.
    `half_pixel` moves the boxes back by half a pixel; without it, they are at
    least one pixel wide and high.

    Requires (C1) those shapes, (C2) two positive numbers of bins, (C3)
    `0 <= image < batch`, (C4) images that are not empty, and (C5) `mean` or
    `max`.

    ```mlir
    %0 = dyn.roi_align mean %x, %boxes, %images bins [7, 7] scale 0.25 samples 2
        : tensor<1x8x?x?xf32>, tensor<?x4xf32>, tensor<?xi64> -> tensor<?x8x7x7xf32>
    ```
  }];
  let arguments = !con(roiArguments,
    (ins Dyn_ReductionAttr:$kind,
         ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1024>]>:$samples,
         UnitAttr:$half_pixel));
  let assemblyFormat = "$kind " # roiFormat # [{
    `samples` $samples (`half_pixel` $half_pixel^)? attr-dict
    `:` type(operands) `->` type($result)
  }];
}

def Dyn_RoiPoolOp : Dyn_RoiOp<"roi_pool"> {
  let summary = "Takes the largest pixel in each bin of each box";
  let description = [{
    The operands are those of `dyn.roi_align`, under its constraints (C1) to
    (C4). Corners are rounded to pixels, which belong to the box. A bin covers
    every pixel that it touches, and is 0 if there is none.

    ```mlir
    %0 = dyn.roi_pool %x, %boxes, %images bins [7, 7] scale 0.25
        : tensor<1x8x?x?xf32>, tensor<?x4xf32>, tensor<?xi64> -> tensor<?x8x7x7xf32>
    ```
  }];
  let arguments = roiArguments;
  let assemblyFormat =
      roiFormat # " attr-dict `:` type(operands) `->` type($result)";
}

#endif // DYNTENSOR_DIALECT_DYN_ROIOPS_TD
