//===- Creation.cpp -------------------------------------------------------===//
//
// Imports ops that make a tensor from attributes or sizes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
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

void dyn::onnx::registerCreationOps(OpRegistry &registry) {
  registry.add("Constant", importConstant);
  registry.add("Shape", importShape);
  registry.add("Size", importSize);
}
