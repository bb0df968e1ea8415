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

def DeferSoftmaxPass : Pass<"dyn-defer-softmax"> {
  let summary = "Divides by a softmax's sum after the product that it feeds";
  let description = [{
    An attention then computes each exponential once, and divides its results
    rather than its scores. This changes rounding.

    Example: `test/Transforms/Products/defer-softmax.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def NarrowProductsPass : Pass<"dyn-narrow-products", "::mlir::ModuleOp"> {
  let summary = "Multiplies 8-bit operands in the types of a micro-kernel";
  let description = [{
    Takes the micro-kernels from the module's `kernel.target`. Zero points move
    behind the product, which is exact. If the operands are dequantised, so do
    their scales, and the sums become exact integers.

    Example: `test/Transforms/Products/narrow-products.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

#endif // DYNTENSOR_TRANSFORMS_PRODUCTPASSES_TD
