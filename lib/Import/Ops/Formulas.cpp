//===- Formulas.cpp -------------------------------------------------------===//
//
// Steps that several families of composed ops share.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formulas.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

Term onnx::getTermOfRank(Node &node, size_t position, int64_t rank) {
  Term input = getTerm(node, position);
  if (getRank(input) != rank)
    node.fail("input " + Twine(position) + " must have rank " + Twine(rank) +
              ", but is " + toString(input.getType()));
  return input;
}

Term onnx::getFloatTerm(Node &node, size_t position) {
  Term input = getTerm(node, position);
  if (!input.isFloat())
    node.fail("input " + Twine(position) + " must hold floats, but is " +
              toString(input.getType()));
  return input.widen();
}

Term onnx::getChannels(Node &node) {
  Term x = getFloatTerm(node, 0);
  if (getRank(x) < 2)
    node.fail("needs an input of rank 2 or more, but has " +
              toString(node.getInput(0).getType()));
  return x;
}

int64_t onnx::getCount(Node &node, StringRef name) {
  int64_t count = node.getInt(name);
  if (count < 1 || count > kMaxSize)
    node.refuse(name + " cannot be " + Twine(count));
  return count;
}

void onnx::requireDefault(Node &node, StringRef name, int64_t value) {
  if (int64_t given = node.getInt(name, value); given != value)
    node.refuse("the attribute '" + name + "' is " + Twine(given) +
                ", but only " + Twine(value) + " is supported");
}

void onnx::requireAbsent(Node &node, size_t position, StringRef name) {
  if (node.hasInput(position))
    node.refuse("the input '" + name + "' is not supported");
}

Term onnx::addInput(Node &node, Term tensor, size_t position) {
  if (!node.hasInput(position))
    return tensor;
  return tensor +
         broadcastOnto(getTerm(node, position).toTypeOf(tensor), tensor);
}

Term onnx::transposeIf(Node &node, StringRef name, Term matrices) {
  SmallVector<int64_t> order = getAxisRange(0, getRank(matrices));
  if (node.getInt(name, 0) && order.size() >= 2)
    std::swap(order.back(), order.end()[-2]);
  return matrices.transpose(order);
}

Type onnx::getTypeAttribute(Node &node, StringRef name, Type fallback) {
  int64_t dataType = node.getInt(name, proto::TensorProto::UNDEFINED);
  return dataType == proto::TensorProto::UNDEFINED
             ? fallback
             : importElementType(node.getLoc(), dataType);
}

Term onnx::broadcastOnto(Term operand, Value target) {
  SizeBuilder sizes(operand.getBuilder());
  Shape from = sizes.getShape(operand);
  Shape to = sizes.getShape(target);
  Condition fits = sizes.getTruth(from.size() <= to.size());
  for (auto [own, wanted] : llvm::zip(llvm::reverse(from), llvm::reverse(to)))
    fits = fits && (eq(own, wanted) || eq(own, 1));
  return guard(sizes, operand, fits,
               SizeMessage("cannot broadcast ") << from << " to " << to);
}

Term onnx::requireShape(SizeBuilder &sizes, Term tensor, ArrayRef<Size> shape,
                        StringRef name) {
  Shape actual = sizes.getShape(tensor);
  Condition fits = sizes.getTruth(actual.size() == shape.size());
  for (auto [own, wanted] : llvm::zip(actual, shape))
    fits = fits && eq(own, wanted);
  return guard(sizes, tensor, fits,
               SizeMessage(name + " must have the shape ")
                   << shape << ", but has " << actual);
}

Term onnx::requireAll(Term tensor, Term conditions, const Twine &message) {
  TensorBuilder &builder = tensor.getBuilder();
  Term all = conditions.to(builder.getI8Type()).reduceAll(Reduction::Min);
  Value holds = builder.unpackScalar(all, builder.getI1Type());
  return {builder, builder.guard(tensor, holds, message)};
}

Term onnx::splitAxis(Term tensor, int64_t axis, Value groups) {
  TensorBuilder &builder = tensor.getBuilder();
  SmallVector<Value> sizes = builder.getSizes(tensor);
  Value divisor =
      builder.createOrFold<arith::MaxSIOp>(groups, builder.index(1));
  sizes[axis] = builder.createOrFold<arith::FloorDivSIOp>(sizes[axis], divisor);
  sizes.insert(sizes.begin() + axis, groups);
  return tensor.reshape(sizes);
}

Term onnx::mergeAxes(Term tensor, int64_t axis) {
  TensorBuilder &builder = tensor.getBuilder();
  SmallVector<Value> sizes = builder.getSizes(tensor);
  sizes[axis] = builder.getProduct(ArrayRef(sizes).slice(axis, 2));
  sizes.erase(sizes.begin() + axis + 1);
  return tensor.reshape(sizes);
}

Term onnx::matmul(Term lhs, Term rhs) {
  bool isRow = getRank(lhs) == 1;
  bool isColumn = getRank(rhs) == 1;
  lhs = isRow ? lhs.unsqueeze(0) : lhs;
  Term product = lhs.apply<MatMulOp>(isColumn ? rhs.unsqueeze(1) : rhs);
  SmallVector<int64_t> added;
  if (isRow)
    added.push_back(getRank(product) - 2);
  if (isColumn)
    added.push_back(getRank(product) - 1);
  return product.squeeze(added);
}

Term onnx::exactGelu(Term x) {
  return (erf(x * llvm::numbers::inv_sqrt2) + 1) * x * 0.5;
}

Term onnx::tanhGelu(Term x) {
  Term cubic = square(x) * x * 0.044715 + x;
  return (tanh(cubic * std::sqrt(2 / llvm::numbers::pi)) + 1) * x * 0.5;
}

Term onnx::softmax(Term scores, ArrayRef<int64_t> axes) {
  Term powers = exp(scores - scores.reduce(Reduction::Max, axes));
  return powers / powers.sum(axes);
}

Term onnx::logSoftmax(Term scores, ArrayRef<int64_t> axes) {
  Term shifted = scores - scores.reduce(Reduction::Max, axes);
  return shifted - log(exp(shifted).sum(axes));
}
