//===- KernelFunction.h ---------------------------------------------------===//
//
// Builds a function on flat buffers out of ops that refer to tensors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_OUTLINE_KERNELFUNCTION_H
#define DYNTENSOR_LIB_CODEGEN_OUTLINE_KERNELFUNCTION_H

#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::dyn {

/// The ops that are built into the function refer to the values around its
/// launch at first, and those then become its arguments.
class KernelFunction {
public:
  /// Returns the buffer of a tensor's element, and its offset there.
  using Locator = function_ref<std::pair<Value, Value>(ImplicitLocOpBuilder &,
                                                       Value, ValueRange)>;

  /// The function is to compute `result`. `host` inserts where it is launched.
  KernelFunction(ImplicitLocOpBuilder &host, Value result);

  Block *getBody() { return &function->front(); }
  /// Returns the share of the work that a call is to do: its part, and their
  /// number.
  ValueRange getShare() { return function->getArguments().take_back(2); }

  /// Returns the argument that holds the elements of `tensor`.
  Value getBuffer(Value tensor);
  /// Locates an element of a tensor that is stored whole.
  std::pair<Value, Value> locate(ImplicitLocOpBuilder &builder, Value tensor,
                                 ValueRange indices);
  static void store(ImplicitLocOpBuilder &builder, Value element,
                    std::pair<Value, Value> place);
  /// Makes the reads of tensors in `block` read buffers.
  static void flattenReads(Block &block, Locator locate);

  /// Ends the body, and passes the scalars that it uses.
  FailureOr<OwningOpRef<func::FuncOp>> finish();
  dynrt::LaunchOp buildLaunch(StringAttr name, ArrayRef<OpFoldResult> sizes,
                              Value work);

private:
  Value capture(Value value, Type type);

  ImplicitLocOpBuilder &host;
  Value result;
  OwningOpRef<func::FuncOp> function;
  DenseMap<Value, Value> captured;
  SmallVector<Value> arguments;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_OUTLINE_KERNELFUNCTION_H
