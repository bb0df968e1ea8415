//===- BufferBuilder.h ----------------------------------------------------===//
//
// Lets code on memrefs read and write the buffers of tensors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_BUFFERBUILDER_H
#define DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_BUFFERBUILDER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::dyn {

/// Builds the code around one op. A memref holds no reference, so the builder
/// keeps each tensor that it lends alive until the point where it is destroyed.
class BufferBuilder : public ImplicitLocOpBuilder {
public:
  /// Inserts in front of `op`, which must outlive the builder.
  explicit BufferBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}
  BufferBuilder(const BufferBuilder &) = delete;
  BufferBuilder &operator=(const BufferBuilder &) = delete;
  ~BufferBuilder();

  /// A tensor that no other value shares, with a memref to write it through.
  struct Destination {
    Value tensor;
    Value memref;
  };

  /// Returns a dense memref on the elements of `tensor`, for reading.
  Value borrow(Value tensor);
  /// Copies the elements only if something else still uses them.
  Destination beginWriting(Value tensor);
  /// Returns the tensor that holds all that was written.
  Value finishWriting(Destination destination);

  Value copyToTensor(Value memref);
  void copy(Value source, Value target);

  Value getIndex(int64_t value);
  /// Returns all sizes of a ranked tensor or memref.
  SmallVector<Value> getSizes(Value shaped);
  /// Builds nested loops that run `body` for each position within `sizes`.
  void forEachPosition(ValueRange sizes, function_ref<void(ValueRange)> body);
  /// Calls `dynrt_<callee>`, which takes over the first `consumed` arguments.
  ValueRange callRuntime(StringRef callee, ValueRange arguments,
                         TypeRange results = {}, uint32_t consumed = 0);

private:
  Value view(Value tensor);

  SmallVector<Value> borrowed;
};

/// Returns the dense memref type of the same shape, or of no rank.
BaseMemRefType getMemRefType(TensorType tensor);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_BUFFERBUILDER_H
