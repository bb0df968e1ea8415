//===- AttentionOps.cpp ---------------------------------------------------===//
//
// The shape function of attention.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"

using namespace mlir;
using namespace mlir::dyn;

/// Requires that `operand`, if there is one, broadcasts to `target`.
static LogicalResult requireFit(ShapeInference &shapes, Value operand,
                                StringRef name, ArrayRef<Size> target) {
  if (!operand)
    return success();
  Shape own = shapes.getShape(operand);
  if (own.size() > target.size())
    return shapes.reject("needs a " + name + " of rank " +
                         Twine(target.size()) + " or less, but has rank " +
                         Twine(own.size()));
  Condition fits = shapes.getContext().getTruth(true);
  for (auto [size, wanted] :
       llvm::zip(llvm::reverse(own), llvm::reverse(target)))
    fits = fits && (eq(size, wanted) || eq(size, 1));
  shapes.require(fits, SizeMessage("cannot broadcast a " + name + " of ")
                           << own << " to " << target);
  return success();
}

LogicalResult AttentionOp::inferShapes(ShapeInference &shapes) {
  Shape queries = shapes.getShape(getQueries());
  Shape keys = shapes.getShape(getKeys());
  Shape values = shapes.getShape(getValues());
  size_t rank = queries.size();
  if (rank < 3 || keys.size() != rank || values.size() != rank)
    return shapes.reject("needs queries, keys and values of one rank, 3 or "
                         "more, but has ranks " +
                         Twine(rank) + ", " + Twine(keys.size()) + " and " +
                         Twine(values.size()));
  for (Value real : {getBias(), getSink()})
    if (real &&
        getElementTypeOrSelf(real) != getElementTypeOrSelf(getQueries()))
      return shapes.reject("needs a bias and a sink of the queries' type");
  if (FloatAttr cap = getSoftcapAttr(); cap && !(cap.getValueAsDouble() > 0))
    return shapes.reject("needs a positive softcap");

  SizeMessage mismatch("cannot attend with queries ");
  mismatch << queries << " to keys " << keys << " and values " << values;
  for (size_t axis : llvm::seq(rank - 3))
    shapes.require(eq(queries[axis], keys[axis]), mismatch);
  for (size_t axis : llvm::seq(rank - 1))
    shapes.require(eq(keys[axis], values[axis]), mismatch);
  shapes.require(eq(queries.back(), keys.back()), mismatch);
  Size heads = queries[rank - 3];
  Size groups = keys[rank - 3];
  if (!eq(heads, groups).isTrue())
    shapes.require(eq(floorDiv(heads, max(groups, 1)) * groups, heads),
                   mismatch);

  Shape scores = queries;
  scores.back() = keys[rank - 2];
  Shape column = queries;
  column.back() = shapes.getConstant(1);
  if (failed(requireFit(shapes, getMask(), "mask", scores)) ||
      failed(requireFit(shapes, getBias(), "bias", scores)) ||
      failed(requireFit(shapes, getFirst(), "window start", column)) ||
      failed(requireFit(shapes, getEnd(), "window end", column)) ||
      failed(requireFit(shapes, getSink(), "sink", column)))
    return failure();
  queries.back() = values.back();
  return shapes.addResult(queries);
}
