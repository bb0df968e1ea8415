//===- Numbers.cpp ------------------------------------------------------===//
//
// Imports sizes, the arithmetic that is peculiar to them, and assertions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Elementwise.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

static Value importSize(Node &node) {
  auto [storage, type] = node[0].getTyped();
  return toTerm(node, node.getSize(storage, node[1].getAxis(type.getRank())));
}

static Value importElementCount(Node &node) {
  return toTerm(node, node.getProduct(node[0].getShape()));
}

static Value importItem(Node &node) {
  return node.getOnlyElement(node[0].getOperand());
}

/// Where it can, this keeps to the algebra of sizes, which later passes follow.
template <bool WantsRest>
static Value importDivision(Node &node) {
  if (isa<IntegerType>(node.getElementType())) {
    SizeBuilder sizes(node);
    Size dividend = sizes.getValue(node[0].getSize());
    Size divisor = sizes.getValue(node[1].getSize());
    if (ge(divisor, 1).isTrue()) {
      Size quotient = floorDiv(dividend, divisor);
      return toTerm(node, sizes.emit(WantsRest ? dividend - quotient * divisor
                                               : quotient));
    }
  }
  Term dividend = node[0].getOperand();
  Term divisor = node[1].getOperand();
  return WantsRest ? dividend % divisor : floorDivide(dividend, divisor);
}

static Value importSum(Node &node) {
  Term sum = node.wrap(node.scalar(node.getElementType(), 0));
  for (Argument terms : node.getArguments())
    for (Argument term : terms.getItems())
      sum = sum + term.getOperand();
  return sum;
}

static SmallVector<Value> importAssertion(Node &node) {
  Value holds = node.unpackScalar(node[0].getTerm(), node.getI1Type());
  if (!matchPattern(holds, m_One()))
    assertThat(node, node.getLoc(), holds,
               node[1] ? node[1].getString() : "the condition is false");
  return {};
}

/// What it says is static, or is asserted as well.
static SmallVector<Value> importHint(Node &) { return {}; }

void torch::registerNumberOps(OpRegistry &registry) {
  registry.add("_assert_async _assert_scalar", importAssertion);
  registry.addGeneric("_assert_tensor_metadata sym_constrain_range "
                      "sym_constrain_range_for_size",
                      importHint);
  registry.add("_local_scalar_dense python::pos python::sym_float "
               "python::sym_int",
               importItem);
  registry.add("python::floordiv", importDivision<false>);
  registry.add("python::mod", importDivision<true>);
  registry.add("python::sym_sum", importSum);
  registry.addGeneric("sym_numel", importElementCount);
  registry.addGeneric("sym_size.int", importSize);
}
