//===- TensorFormulas.h ---------------------------------------------------===//
//
// Lowers the tensor ops that move elements to formulas, which fuse.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_TENSORFORMULAS_H
#define DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_TENSORFORMULAS_H

#include "BufferBuilder.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::dyn {

/// Each of these is built after the op's checks, and cannot fail.
/// \{
Value buildFormula(BufferBuilder &builder, tensor::ExtractSliceOp op);
/// Returns null where writing the slice in place is cheaper.
Value buildFormula(BufferBuilder &builder, tensor::InsertSliceOp op);
/// \}

/// Each of these is built before the checks, and gets those of any linalg op.
/// \{
Value buildFormula(BufferBuilder &builder, tensor::GatherOp op);
/// A formula says where the rows go, and the runtime moves them.
Value buildFormula(BufferBuilder &builder, tensor::ScatterOp op);
/// \}

/// Returns where in the whole tensor an element of a slice lies.
SmallVector<Value> locateInWhole(BufferBuilder &builder,
                                 OffsetSizeAndStrideOpInterface slice,
                                 const llvm::SmallBitVector &dropped,
                                 ValueRange position);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_TENSORFORMULAS_H
