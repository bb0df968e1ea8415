//===- Kernel.h -----------------------------------------------------------===//
//
// The form of computation that the kernel passes work on.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_ANALYSIS_KERNEL_H
#define DYNTENSOR_LIB_CODEGEN_ANALYSIS_KERNEL_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::dyn {

/// Marks a read whose tensor is padded to whole tiles, so that it needs no
/// mask.
constexpr llvm::StringLiteral kPaddedAttrName = "dynrt.padded";

/// What cost models assume of a size that is known only at run time.
constexpr int64_t kAssumedSize = 64;

/// A parallel `linalg.generic` without inputs, whose body is the formula for
/// one element of its result: it reads with `tensor.extract`, and reduces with
/// `scf.for`. Since any index is allowed, a kernel can take the place of any
/// read of its result.
class Kernel {
public:
  using BodyBuilder = function_ref<Value(OpBuilder &, ValueRange)>;

  Kernel() = default;
  /// Returns a null kernel if `op` is not one.
  static Kernel match(Operation *op);
  static Kernel getEnclosing(Operation *op);
  /// Returns the kernels under `root`, in program order.
  static std::vector<Kernel> collect(Operation *root);
  static Kernel create(OpBuilder &builder, Location loc,
                       ArrayRef<OpFoldResult> sizes, Type elementType,
                       BodyBuilder body);

  explicit operator bool() const { return op; }
  Operation *operator->() const { return op; }
  Operation *getOperation() const { return op; }
  Value getResult() const { return op->getResult(0); }
  RankedTensorType getType() const {
    return cast<RankedTensorType>(getResult().getType());
  }
  Block &getBody() const { return op->getRegion(0).front(); }
  Value getElement() const { return getBody().getTerminator()->getOperand(0); }
  SmallVector<OpFoldResult> getSizes() const;
  SmallVector<tensor::ExtractOp> getReads() const;
  /// Returns the index of an axis, or null if the body does not use it.
  Value getIndex(int64_t axis) const;

  /// Returns true for a short outer axis whose index only picks one of several
  /// values that are all computed anyway. Its elements are built together.
  bool isSelectorAxis(int64_t axis) const;
  bool hasSelectorAxes() const;

  /// Clones the formula for the element at `indices`.
  Value inlineElement(OpBuilder &builder, ValueRange indices) const;
  /// Clones the formula for several elements, doing once what they share.
  SmallVector<Value>
  inlineElements(OpBuilder &builder,
                 ArrayRef<SmallVector<Value>> positions) const;
  void erase();

private:
  explicit Kernel(Operation *op) : op(op) {}

  Operation *op = nullptr;
};

/// Returns a size of `tensor`, as the value that it was created with if
/// possible.
OpFoldResult getSize(OpBuilder &builder, Value tensor, int64_t axis);
SmallVector<OpFoldResult> getSizes(OpBuilder &builder, Value tensor);

/// Returns the last axis whose size is not known to be 1, or -1.
int64_t getInnermostAxis(ArrayRef<int64_t> shape);

std::optional<int64_t> getStaticTripCount(scf::ForOp loop);

/// Returns the loops of a formula that enclose `op`, innermost first.
SmallVector<scf::ForOp> getEnclosingLoops(Operation *op, Block &body);

/// Returns true for an arm of a branch that has loops where the other has none.
/// It is the careful way around a quick formula, and is taken to be rare.
bool isRareArm(Region &region);

/// Returns true for a float op that may be fused into a multiply-add.
bool allowsContraction(Operation *op);

/// Estimates the instructions of one op, apart from its regions, its memory
/// accesses and arithmetic on indices.
int64_t getArithmeticCost(Operation *op);
/// Estimates the instructions of a formula, with its loops.
int64_t getArithmeticCost(Block &body);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_ANALYSIS_KERNEL_H
