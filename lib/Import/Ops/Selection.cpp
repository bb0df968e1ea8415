//===- Selection.cpp ------------------------------------------------------===//
//
// Imports ops that pick elements by value.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Formulas.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static SmallVector<Value> importTopK(Node &node) {
  Value input = node.getInput(0);
  Value k = node.getOpset() >= 10 ? node.unpackSize(node.getInput(1))
                                  : node.index(node.getInt("k"));
  return node.makeResults<DynamicTopKOp>(
      {getElementTypeOrSelf(input), node.getI64Type()}, input, k,
      node.getAxis(getRank(input), -1), !node.getInt("largest", 1));
}

static Value importNonZero(Node &node) {
  return node.makeOf<NonZeroOp>(
      node.getI64Type(), node.convert(node.getInput(0), node.getI1Type()));
}

template <Reduction Kind>
static Value importArgReduce(Node &node) {
  Value input = node.getInput(0);
  int64_t axis = node.getAxis(getRank(input), 0);
  Value positions =
      node.makeOf<ArgReduceOp>(node.getI64Type(), Kind, input, axis,
                               node.getInt("select_last_index", 0) != 0);
  return node.getInt("keepdims", 1) ? node.unsqueeze(positions, axis)
                                    : positions;
}

/// Marks the first maximum. Unlike `dyn.arg_reduce`, this allows an empty axis.
static Value markMaximum(Term x, int64_t axis) {
  Term isNaN = isEqual(x, x).apply<NotOp>();
  Term isLargest = isEqual(x, x.reduce(Reduction::Max, axis)) | isNaN;
  TensorBuilder &builder = x.getBuilder();
  Type narrow = builder.getI32Type();
  Term seen(builder, builder.makeOf<ScanOp>(narrow, Reduction::Sum,
                                            isLargest.to(narrow), axis));
  return (isLargest & isEqual(seen, 1.0)).toTypeOf(x);
}

/// Before opset 13, all axes from `axis` on count as one.
static Value importHardmax(Node &node) {
  Term input(node, node.getInput(0));
  if (node.getOpset() >= 13)
    return markMaximum(input, node.getAxis(getRank(input), -1));
  int64_t axis = node.getAxis(getRank(input), 1);
  SmallVector<Value> sizes = node.getSizes(input);
  Term rows =
      input.reshape({node.getProduct(ArrayRef(sizes).take_front(axis)),
                     node.getProduct(ArrayRef(sizes).drop_front(axis))});
  return node.reshape(markMaximum(rows, 1), sizes);
}

/// Returns the input and the attribute `axis`; without one, the input is
/// flattened.
static std::pair<Value, int64_t> getInputAlongAxis(Node &node) {
  Value input = node.getInput(0);
  if (node.hasAttribute("axis"))
    return {input, node.getAxis(getRank(input))};
  return {node.reshape(input, node.index(-1)), 0};
}

static Value importCompress(Node &node) {
  auto [input, axis] = getInputAlongAxis(node);
  Value condition = node.getInput(1);
  if (getRank(condition) != 1)
    node.fail("needs a condition of rank 1, but has " +
              toString(condition.getType()));
  Value kept = node.makeOf<NonZeroOp>(node.getI64Type(), condition);
  return node.make<GatherOp>(input, node.squeeze(kept, 0), axis);
}

static SmallVector<Value> importUnique(Node &node) {
  auto [input, axis] = getInputAlongAxis(node);
  return findUnique({node, input}, axis, node.getInt("sorted", 1) != 0);
}

static Value importNonMaxSuppression(Node &node) {
  auto getThreshold = [&](size_t position) {
    return node.hasInput(position)
               ? node.unpackScalar(node.getInput(position), node.getF32Type())
               : Value();
  };
  Value limit =
      node.hasInput(2) ? node.unpackSize(node.getInput(2)) : node.index(0);
  Value iouThreshold =
      node.hasInput(3)
          ? getThreshold(3)
          : arith::ConstantOp::create(node, node.getF32FloatAttr(0));
  return node.makeOf<NMSOp>(node.getI64Type(), node.getInput(0),
                            node.getInput(1), limit, iouThreshold,
                            getThreshold(4), /*labels=*/Value(),
                            node.getInt("center_point_box", 0) != 0);
}

void onnx::registerSelectionOps(OpRegistry &registry) {
  registry.add("ArgMax", importArgReduce<Reduction::Max>);
  registry.add("ArgMin", importArgReduce<Reduction::Min>);
  registry.add("Compress", importCompress);
  registry.add("Hardmax", importHardmax);
  registry.add("NonMaxSuppression", importNonMaxSuppression);
  registry.add("NonZero", importNonZero);
  registry.add("TopK", importTopK);
  registry.add("Unique", importUnique);
}
