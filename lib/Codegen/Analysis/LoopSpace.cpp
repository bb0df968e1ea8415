//===- LoopSpace.cpp ------------------------------------------------------===//
//
// Merges the axes of a kernel.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LoopSpace.h"
#include "Variation.h"

using namespace mlir;
using namespace mlir::dyn;

static bool areAdjacent(Value tensor, int64_t outer, int64_t inner) {
  ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
  return getInnermostAxis(shape.take_front(inner)) == outer;
}

bool dyn::canMergeAxes(FormulaOp kernel, int64_t outerAxis, int64_t innerAxis) {
  OpBuilder host(kernel);
  Value outer = kernel.getIndex(outerAxis);
  Value inner = kernel.getIndex(innerAxis);
  auto readsInStep = [&](Operation *read) {
    if (!isRead(read))
      return false;
    Value tensor = read->getOperand(0);
    OperandRange indices = read->getOperands().drop_front();
    auto getAxis = [&](Value index) {
      return llvm::find(indices, index) - indices.begin();
    };
    return llvm::count(indices, outer) == 1 &&
           llvm::count(indices, inner) == 1 &&
           isa<TensorType>(tensor.getType()) &&
           areAdjacent(tensor, getAxis(outer), getAxis(inner)) &&
           isEqualConstantIntOrValue(getSize(host, tensor, getAxis(inner)),
                                     kernel.getSizes()[innerAxis]);
  };
  return areAdjacent(kernel, outerAxis, innerAxis) &&

         llvm::all_of(outer.getUsers(), readsInStep) &&
         llvm::all_of(inner.getUsers(), readsInStep);
}

LoopSpace LoopSpace::get(FormulaOp kernel) {
  LoopSpace space{kernel.getBody(), {}};
  for (unsigned axis : llvm::seq<unsigned>(kernel.getType().getRank())) {
    int64_t size = kernel.getType().getDimSize(axis);
    if (size == 1 || kernel.isUnrolled(axis))
      continue;
    if (!space.loops.empty() &&
        canMergeAxes(kernel, space.loops.back().axis, axis)) {
      int64_t outer = space.loops.pop_back_val().size;
      if (outer < 0 || size < 0 || llvm::MulOverflow(outer, size, size))
        size = ShapedType::kDynamic;
    }
    space.loops.push_back(
        {axis, kernel.getIndex(axis), size > 0 ? size : ShapedType::kDynamic});
  }
  return space;
}

LoopSpace LoopSpace::get(scf::ParallelOp loop) {
  LoopSpace space{loop.getBody(), {}};
  for (unsigned axis : llvm::seq(loop.getNumLoops())) {
    int64_t size = getConstantIntValue(loop.getUpperBound()[axis]).value_or(0);
    space.loops.push_back({axis, space.body->getArgument(axis),
                           size > 0 ? size : ShapedType::kDynamic});
  }
  return space;
}

const LoopSpace::Loop *LoopSpace::find(unsigned axis) const {
  const Loop *found =
      llvm::find_if(loops, [&](const Loop &loop) { return loop.axis >= axis; });
  return found == loops.end() ? nullptr : found;
}
