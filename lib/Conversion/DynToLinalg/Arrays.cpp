//===- Arrays.cpp ---------------------------------------------------------===//
//
// Lowers the ops on tensor arrays.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

Operation *dyn::lowerArrayOp(Lowering &lowering, Operation *op) {
  auto call = [&](StringRef callee, ArrayRef<Value> arguments,
                  uint32_t consumed = 0) {
    return dynrt::CallOp::create(lowering, op->getResultTypes(), callee,
                                 arguments, consumed);
  };
  auto constant = [&](uint64_t value) {
    return lowering.emit(static_cast<int64_t>(value));
  };

  return TypeSwitch<Operation *, Operation *>(op)
      .Case([&](ArrayCreateOp) { return call("array_create", {}); })
      .Case([&](ArraySizeOp size) {
        return call("array_size", {size.getArray()});
      })
      .Case([&](ArrayAppendOp append) {
        return call("array_append", {append.getArray(), append.getItem()},
                    /*consumed=*/1);
      })
      .Case([&](ArrayReadOp read) {
        return call("array_read", {read.getArray(), read.getPosition()});
      })
      .Case([&](ArrayStackOp stack) {
        return call("array_stack",
                    {stack.getArray(), constant(stack.getAxis())});
      })
      .Case([&](ArrayConcatOp concat) {
        return call("array_concat",
                    {concat.getArray(), constant(concat.getAxis())});
      })
      .Default(nullptr);
}
