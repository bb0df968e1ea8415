//===- Creation.cpp -------------------------------------------------------===//
//
// Imports ops that make a tensor from attributes, sizes or positions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../NarrowTypes.h"
#include "../OpRegistry.h"
#include "DynTensor/Builder/Formulas.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Value importConstant(Node &node) {
  auto build = [&](auto elements, Type type, bool isScalar) {
    SmallVector<int64_t> shape(isScalar ? 0 : 1,
                               static_cast<int64_t>(elements.size()));
    return node.constant(
        DenseElementsAttr::get(RankedTensorType::get(shape, type), elements));
  };
  if (node.hasAttribute("value_int"))
    return build(ArrayRef(node.getInt("value_int")), node.getI64Type(),
                 /*isScalar=*/true);
  if (node.hasAttribute("value_ints"))
    return build(ArrayRef(node.getInts("value_ints")), node.getI64Type(),
                 /*isScalar=*/false);
  if (node.hasAttribute("value_float"))
    return build(ArrayRef(node.getFloat("value_float")), node.getF32Type(),
                 /*isScalar=*/true);
  if (node.hasAttribute("value_floats"))
    return build(ArrayRef(node.getFloats("value_floats")), node.getF32Type(),
                 /*isScalar=*/false);
  if (node.hasAttribute("value_string") || node.hasAttribute("value_strings"))
    node.refuse("strings are not supported");
  const auto *value = findAttribute(node.getProto().attribute(), "value");
  if (value && NarrowType::get(value->t().data_type()))
    return buildWeight(node, value->t());
  return node.constant(node.getTensor("value"));
}

static Value importShape(Node &node) {
  SmallVector<Value> sizes = node.getSizes(node.getInput(0));
  auto rank = static_cast<int64_t>(sizes.size());
  auto clamp = [&](int64_t bound) {
    return std::clamp<int64_t>(bound < 0 ? bound + rank : bound, 0, rank);
  };
  int64_t start = clamp(node.getInt("start", 0));
  int64_t count = std::max<int64_t>(clamp(node.getInt("end", rank)) - start, 0);
  return node.packSizes(ArrayRef(sizes).slice(start, count), count);
}

static Value importSize(Node &node) {
  return node.packSizes(node.getProduct(node.getSizes(node.getInput(0))), {});
}

static Value importConstantOfShape(Node &node) {
  Value value =
      node.hasAttribute("value")
          ? node.getOnlyElement(node.constant(node.getTensor("value")))
          : node.scalar(node.getF32Type(), 0);
  return node.fill(value, node.unpackSizes(node.getInput(0)));
}

static Value importRange(Node &node) {
  Term start(node, node.getOnlyElement(node.getInput(0)));
  Term limit(node, node.getOnlyElement(node.getInput(1)));
  Term step(node, node.getOnlyElement(node.getInput(2)));
  if (!start.isFloat()) {
    auto range =
        llvm::map_to_vector(std::array{start, limit, step}, [&](Value number) {
          return node.unpackSize(number);
        });
    return node.arange(start.getElementType(), range[0], range[1], range[2]);
  }

  return floatRange(start, limit, step);
}

static Value importOneHot(Node &node) {
  Value indices = node.convert(node.getInput(0), node.getI64Type());
  Value depth = node.unpackSize(node.getInput(1));
  // Before opset 11 a negative index is out of range, as `depth` is.
  if (node.getOpset() < 11) {
    Term given(node, indices);
    indices = where(given >= 0.0, given, node.packSizes(depth, {}));
  }
  SmallVector<Value> values = node.split(node.castToLength(node.getInput(2), 2),
                                         0, node.indices({1, 1}));
  Value on = node.getOnlyElement(values[1]);
  return node.oneHot(indices, depth, node.getAxis(getRank(indices) + 1, -1), on,
                     node.getOnlyElement(values[0]));
}

/// Returns, for each element of the matrices in `tensor`, the number of its
/// diagonal: its column minus its row.
static Value getDiagonals(Node &node, Value tensor) {
  if (getRank(tensor) < 2)
    node.fail("needs a matrix, but has " + toString(tensor.getType()));
  Value rows = node.arange(node.getI64Type(), node.getSize(tensor, -2));
  Value columns = node.arange(node.getI64Type(), node.getSize(tensor, -1));
  return node.make<SubOp>(columns, node.unsqueeze(rows, 1));
}

static Value importEyeLike(Node &node) {
  Value input = node.getInput(0);
  if (getRank(input) > 2)
    node.fail("needs a matrix, but has " + toString(input.getType()));
  Type type = node.hasAttribute("dtype")
                  ? importElementType(node.getLoc(), node.getInt("dtype"))
                  : getElementTypeOrSelf(input);
  Value k = node.packSizes(node.index(node.getInt("k", 0)), {});
  return node.convert(
      node.compare(Predicate::Equal, getDiagonals(node, input), k), type);
}

static Value importTrilu(Node &node) {
  Value input = node.getInput(0);
  Value k = node.hasInput(1) ? node.getOnlyElement(node.getInput(1))
                             : node.scalar(node.getI64Type(), 0);
  Predicate side =
      node.getInt("upper", 1) ? Predicate::GreaterEqual : Predicate::LessEqual;
  Value isKept = node.compare(side, getDiagonals(node, input), k);
  return node.select(isKept, input, node.scalarLike(input, 0));
}

void onnx::registerCreationOps(OpRegistry &registry) {
  registry.add("Constant", importConstant);
  registry.add("ConstantOfShape", importConstantOfShape);
  registry.add("EyeLike", importEyeLike);
  registry.add("OneHot", importOneHot);
  registry.add("Range", importRange);
  registry.add("Shape", importShape);
  registry.add("Size", importSize);
  registry.add("Trilu", importTrilu);
}
