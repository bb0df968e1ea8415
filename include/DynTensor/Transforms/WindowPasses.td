//===- WindowPasses.td ----------------------------------------------------===//
//
// Passes on convolutions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_WINDOWPASSES_TD
#define DYNTENSOR_TRANSFORMS_WINDOWPASSES_TD

include "mlir/Pass/PassBase.td"

def UnwrapConvolutionsPass : Pass<"dyn-unwrap-convolutions"> {
  let summary = "Turns unsqueeze, convolution, squeeze into one convolution";
  let description = [{
    Frameworks without a 1-D convolution add a spatial axis of size 1 and remove
    it again. If the filter has one tap on that axis and nothing pads it, the
    convolution, and any chain of elementwise ops after it, loses the axis. This
    is exact.

    Example: `test/Transforms/Windows/unwrap-convolutions.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

#endif // DYNTENSOR_TRANSFORMS_WINDOWPASSES_TD
