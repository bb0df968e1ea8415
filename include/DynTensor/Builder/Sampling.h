//===- Sampling.h ---------------------------------------------------------===//
//
// Ops that read an image between its pixels.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_SAMPLING_H
#define DYNTENSOR_BUILDER_SAMPLING_H

#include "DynTensor/Builder/Term.h"

namespace mlir::dyn::frontend {

/// What lies beyond an image.
enum class Border : uint8_t { Zeros, Edge, Reflection };

/// `image` is `batch x channels x spatial...`, and `grid` is
/// `batch x positions... x coordinates`, which run from -1 to 1 and list the
/// innermost axis first.
Term sampleGrid(Term image, Term grid, ResizeMode mode, Border border,
                bool alignsCorners);

/// A convolution whose taps are each moved by an offset, and perhaps scaled.
struct DeformableConvolution {
  Term build() const;

  Term input, filter, offsets;
  /// These may be null.
  Value bias, mask;
  /// As for `dyn.conv`.
  SmallVector<int64_t> strides, dilations, pads;
  int64_t groups, offsetGroups;
};

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_SAMPLING_H
