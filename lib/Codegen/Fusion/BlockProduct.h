//===- BlockProduct.h -----------------------------------------------------===//
//
// Multiplies by codes of 4 bits in integers, one block at a time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_FUSION_BLOCKPRODUCT_H
#define DYNTENSOR_LIB_CODEGEN_FUSION_BLOCKPRODUCT_H

#include "CodedMatrix.h"
#include "DynTensor/Codegen/Target.h"
#include "DynTensor/Dialect/Kernel/MicroKernels.h"

namespace mlir::dyn {

/// A product whose other factor is rounded to bytes, in *runs* that each have a
/// scale. The dot product of a run is exact, and those are summed as floats.
class BlockProduct {
public:
  /// `weight` reads the matrix in a contraction. That must be quantizable, and
  /// its other factor must read whole rows of a tensor.
  static std::optional<BlockProduct> match(tensor::ExtractOp weight,
                                           const Target &target);

  /// Replaces the contraction. `matrix` must have bytes.
  void build(const CodedMatrix &matrix, Value column);

private:
  BlockProduct(tensor::ExtractOp input, const kernel::MicroKernel *dot,
               const Target &target)
      : input(input), dot(dot), target(&target) {}

  void quantizeInput(ImplicitLocOpBuilder &builder, int64_t sumFactor);
  Value buildDots(ImplicitLocOpBuilder &builder, Value initial, ValueRange run,
                  function_ref<Value(Value)> readWord) const;

  tensor::ExtractOp input;
  const kernel::MicroKernel *dot;
  const Target *target;
  int64_t runLength = 0;

  /// These have the axes of the input's rows, and then one for the runs.
  Value scales;
  /// A multiple of the sum of each run's bytes, for the weights' zero point.
  Value sums;
  /// With a further axis along the run.
  Value bytes;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_FUSION_BLOCKPRODUCT_H
