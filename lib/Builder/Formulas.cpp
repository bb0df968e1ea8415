//===- Formulas.cpp -------------------------------------------------------===//
//
// Steps that several families of composed ops share.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Formulas.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

Term frontend::broadcastOnto(Term operand, Value target) {
  SizeBuilder sizes(operand.getBuilder());
  Shape from = sizes.getShape(operand);
  Shape to = sizes.getShape(target);
  Condition fits = sizes.getTruth(from.size() <= to.size());
  for (auto [own, wanted] : llvm::zip(llvm::reverse(from), llvm::reverse(to)))
    fits = fits && (eq(own, wanted) || eq(own, 1));
  return guard(sizes, operand, fits,
               SizeMessage("cannot broadcast ") << from << " to " << to);
}

Term frontend::requireShape(SizeBuilder &sizes, Term tensor,
                            ArrayRef<Size> shape, StringRef name) {
  Shape actual = sizes.getShape(tensor);
  Condition fits = sizes.getTruth(actual.size() == shape.size());
  for (auto [own, wanted] : llvm::zip(actual, shape))
    fits = fits && eq(own, wanted);
  return guard(sizes, tensor, fits,
               SizeMessage(name + " must have the shape ")
                   << shape << ", but has " << actual);
}

Term frontend::requireAll(Term tensor, Term conditions, const Twine &message) {
  TensorBuilder &builder = tensor.getBuilder();
  Term all = conditions.to(builder.getI8Type()).reduceAll(Reduction::Min);
  Value holds = builder.unpackScalar(all, builder.getI1Type());
  return {builder, builder.guard(tensor, holds, message)};
}

void frontend::assertThat(OpBuilder &builder, Location loc, Value condition,
                          StringRef text) {
  std::string literal = llvm::join(llvm::split(text, "{}"), "{ }");
  AssertOp::create(builder, loc, condition, literal, ValueRange());
}

Term frontend::floatRange(Term start, Term limit, Term step) {
  TensorBuilder &builder = start.getBuilder();
  Value moves = builder.unpackScalar(abs(step) > 0.0, builder.getI1Type());
  step = Term(builder,
              builder.guard(step, moves, "the step of a range is 0 or NaN"));
  // The length is computed in double precision, as in ONNX Runtime and PyTorch.
  Type wide = builder.getF64Type();
  Term count =
      ((limit.to(wide) - start.to(wide)) / step.to(wide)).apply<CeilOp>();
  Term first = start.widen();
  Term numbers(builder,
               builder.arange(first.getElementType(),
                              builder.unpackSize(maximum(count, 0.0))));
  return (numbers * step.widen() + first).toTypeOf(start);
}

Term frontend::splitAxis(Term tensor, int64_t axis, Value groups) {
  TensorBuilder &builder = tensor.getBuilder();
  SmallVector<Value> sizes = builder.getSizes(tensor);
  Value divisor =
      builder.createOrFold<arith::MaxSIOp>(groups, builder.index(1));
  sizes[axis] = builder.createOrFold<arith::FloorDivSIOp>(sizes[axis], divisor);
  sizes.insert(sizes.begin() + axis, groups);
  return tensor.reshape(sizes);
}

Term frontend::mergeAxes(Term tensor, int64_t axis) {
  TensorBuilder &builder = tensor.getBuilder();
  SmallVector<Value> sizes = builder.getSizes(tensor);
  sizes[axis] = builder.getProduct(ArrayRef(sizes).slice(axis, 2));
  sizes.erase(sizes.begin() + axis + 1);
  return tensor.reshape(sizes);
}

Term frontend::matmul(Term lhs, Term rhs) {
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

Term frontend::cosineWindow(Term positions, Term period, double a, double b,
                            double c) {
  Term angles = positions * (2 * llvm::numbers::pi) / period;
  Term window = cos(angles) * -b + a;
  return c == 0 ? window : window + cos(angles * 2) * c;
}

Term frontend::quantizeToRange(Term scaled, Term zeroPoint, double least,
                               double most) {
  Term rounded = roundEven(scaled.widen());
  return clamp(rounded + zeroPoint.toTypeOf(rounded), least, most);
}

SmallVector<Value> frontend::findUnique(Term input, int64_t axis,
                                        bool isSorted) {
  TensorBuilder &builder = input.getBuilder();
  // Values that differ only before rounding would come out twice.
  input = {builder, builder.roundTo(input, input.getElementType())};
  SmallVector<int64_t> order = getAxisRange(0, getRank(input));
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  Type wide = builder.getI64Type();
  SmallVector<Value> results = builder.makeResults<UniqueOp>(
      {wide, wide, wide}, input.transpose(order), isSorted);
  results.insert(results.begin(), input.gather(results.front(), axis));
  return results;
}

Term frontend::exactGelu(Term x) {
  return (erf(x * llvm::numbers::inv_sqrt2) + 1) * x * 0.5;
}

Term frontend::tanhGelu(Term x) {
  Term cubic = square(x) * x * 0.044715 + x;
  return (tanh(cubic * std::sqrt(2 / llvm::numbers::pi)) + 1) * x * 0.5;
}

Term frontend::softmax(Term scores, ArrayRef<int64_t> axes) {
  Term powers = exp(scores - scores.reduce(Reduction::Max, axes));
  return powers / powers.sum(axes);
}

Term frontend::logSoftmax(Term scores, ArrayRef<int64_t> axes) {
  Term shifted = scores - scores.reduce(Reduction::Max, axes);
  return shifted - log(exp(shifted).sum(axes));
}
