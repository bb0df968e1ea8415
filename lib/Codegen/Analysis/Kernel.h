//===- Kernel.h -----------------------------------------------------------===//
//
// Finds kernels, their reads and their sizes, and clones their formulas.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_ANALYSIS_KERNEL_H
#define DYNTENSOR_LIB_CODEGEN_ANALYSIS_KERNEL_H

#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::dyn {

using kernel::ContractOp;
using kernel::FormulaOp;
using kernel::getInnermostAxis;
using kernel::ScheduleAttr;

/// Returns the kernels under `root`, in program order.
std::vector<FormulaOp> collectKernels(Operation *root);
/// Likewise for the attentions that have not been outlined.
SmallVector<kernel::AttentionOp> collectAttentions(Operation *root);

SmallVector<tensor::ExtractOp> getReads(FormulaOp kernel);

/// Returns the axis of `kernel` that `index` is the index of.
std::optional<int64_t> getAxisOfIndex(FormulaOp kernel, Value index);

/// Clones the formula for the element at `indices`.
Value inlineElement(OpBuilder &builder, FormulaOp kernel, ValueRange indices);

/// Clones the formula for several elements, doing once what they share.
SmallVector<Value> inlineElements(OpBuilder &builder, FormulaOp kernel,
                                  ArrayRef<SmallVector<Value>> positions);

/// Returns the ops of `kernel` that `value` is computed by, producers first.
SetVector<Operation *> getProducers(FormulaOp kernel, Value value);

void eraseUnusedOps(Block &block);

/// Returns true for a cache that grows in a loop. It is read for few rows, and
/// anew in each step.
bool growsInPlace(Value tensor);

/// Returns a size of `tensor`, as the value that it was created with if
/// possible.
OpFoldResult getSize(OpBuilder &builder, Value tensor, int64_t axis);
SmallVector<OpFoldResult> getSizes(OpBuilder &builder, Value tensor);

/// Moves behind `tensor`, and behind the ops that `getSizes` has put there.
void setInsertionPointAfterSizes(OpBuilder &builder, Value tensor);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_ANALYSIS_KERNEL_H
