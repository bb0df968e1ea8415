//===- DimensionsOfArrays.cpp ---------------------------------------------===//
//
// The dimension analysis of arrays: their lengths, and the sizes that their
// items share.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

/// Returns the sizes of `array` once it also holds an item of shape `item`.
static Shape addItem(Shape array, ArrayRef<Size> item) {
  Size length = array.front();
  bool isEmpty = length && length.is(0);
  for (auto [shared, size] : llvm::zip_equal(llvm::drop_begin(array), item)) {
    if (isEmpty)
      shared = size;
    else if (shared && !eq(shared, size).isTrue())
      shared = Size();
  }
  array.front() = length ? length + 1 : Size();
  return array;
}

/// Replaces the sizes in `sizes` for which `known` has one.
static void overlay(MutableArrayRef<Size> sizes, ArrayRef<Size> known) {
  for (auto [size, replacement] : llvm::zip_equal(sizes, known))
    if (replacement && !size.getConstant())
      size = replacement;
}

void DimensionAnalysis::inferArrayOp(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](ArrayCreateOp create) {
        // Any size is shared by no items.
        arrays[create] =
            Shape(getNumSizes(create.getType()), context.getConstant(0));
      })
      .Case<ArrayCastOp, ArrayReserveOp>([&](auto same) {
        Shape sizes = getSizes(same.getArray());
        sizes.resize(getNumSizes(same.getType()));
        arrays[same] = sizes;
      })
      .Case<ArrayAppendOp, ArrayInsertOp>([&](auto add) {
        Shape sizes =
            addItem(getSizes(add.getArray()), getSizes(add.getItem()));
        arrays[add] = sizes;
      })
      .Case([&](ArrayUnstackOp unstack) {
        Shape sizes = context.getShape(unstack.getInput());
        auto *axis = sizes.begin() + unstack.getAxis();
        std::rotate(sizes.begin(), axis, axis + 1);
        sizes.resize(getNumSizes(unstack.getType()));
        arrays[unstack] = sizes;
      })
      .Case([&](ArraySizeOp size) {
        if (Size length = getSizes(size.getArray()).front())
          context.bind(size.getResult(), length);
      })
      .Case([&](ArrayReadOp read) {
        Shape array = getSizes(read.getArray());
        Shape shape = getSymbols(read.getResult());
        overlay(shape, ArrayRef(array).drop_front());
        bindSizes(read.getResult(), shape);
      });
}

/// The shape functions of ops that join items see the array's type only.
void DimensionAnalysis::inferArrayJoin(Operation *op,
                                       MutableArrayRef<Size> shape) {
  if (!isa<ArrayStackOp, ArrayConcatOp>(op))
    return;
  Shape known = getSizes(op->getOperand(0));
  Size length = known.front();
  known.erase(known.begin());
  auto stack = dyn_cast<ArrayStackOp>(op);
  // Items of unknown rank have no sizes.
  known.resize(stack ? shape.size() - 1 : shape.size());
  bool mayBeEmpty = stack && stack.getAllowEmpty();
  if (mayBeEmpty)
    for (Size &size : known)
      size = size && length ? select(gt(length, 0), size, 0) : Size();
  if (stack) {
    known.insert(known.begin() + stack.getAxis(), length);
  } else {
    Size &joined = known[cast<ArrayConcatOp>(op).getAxis()];
    joined = joined && length ? joined * length : Size();
  }
  overlay(shape, known);
  if (length && !mayBeEmpty)
    establish(ge(length, 1));
}
