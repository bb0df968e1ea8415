//===- ProductPasses.td ---------------------------------------------------===//
//
// Passes that rearrange matrix products and convolutions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_PRODUCTPASSES_TD
#define DYNTENSOR_TRANSFORMS_PRODUCTPASSES_TD

include "mlir/Pass/PassBase.td"

def RecognizeAttentionPass : Pass<"dyn-recognize-attention", "::mlir::ModuleOp"> {
  let summary = "Finds the attentions that a program spells out";
  let description = [{
    Replaces a product, a softmax of it and a product with that by
    `dyn.attention`. In between may stand, in any order, factors, added tensors,
    selects, a soft cap and reshapes of the leading axes. Heads that are repeated
    by a broadcast become groups. A row that is masked whole keeps its result.
    A remark says why a softmax that feeds a product is left alone.

    This changes rounding, and NaN or an infinity in a hidden key may no longer
    reach the result.

    Example: `test/Transforms/Products/recognize-attention.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def DeferSoftmaxPass : Pass<"dyn-defer-softmax"> {
  let summary = "Divides by a softmax's sum after the product that it feeds";
  let description = [{
    What `dyn-recognize-attention` leaves then computes each exponential once, and
    divides its results rather than its scores. This changes rounding.

    Example: `test/Transforms/Products/defer-softmax.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def NarrowProductsPass : Pass<"dyn-narrow-products", "::mlir::ModuleOp"> {
  let summary = "Multiplies 8-bit operands in the types of a micro-kernel";
  let description = [{
    Takes the micro-kernels from the module's `kernel.target`. Zero points move
    behind the product, which is exact. If the operands are dequantised, so do
    their scales, and the sums become exact integers. Those of a depthwise
    convolution stay floats, which hold them exactly. A quantisation that follows
    is merged into the scales.

    Example: `test/Transforms/Products/narrow-products.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

#endif // DYNTENSOR_TRANSFORMS_PRODUCTPASSES_TD
