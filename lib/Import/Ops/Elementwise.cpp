//===- Elementwise.cpp ----------------------------------------------------===//
//
// Imports arithmetic, logic and activations.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

template <typename OpT>
static Value importUnary(Node &node) {
  return node.make<OpT>(node.getInput(0));
}

template <typename OpT>
static Value importBinary(Node &node) {
  return node.make<OpT>(node.getInput(0), node.getInput(1));
}

template <typename OpT>
static Value importVariadic(Node &node) {
  SmallVector<Value> inputs = node.getInputs();
  return llvm::accumulate(
      llvm::drop_begin(inputs), inputs.front(),
      [&](Value lhs, Value rhs) { return node.make<OpT>(lhs, rhs); });
}

template <Predicate Kind>
static Value importComparison(Node &node) {
  return node.compare(Kind, node.getInput(0), node.getInput(1));
}

static Value importIdentity(Node &node) { return node.getValue(0); }

static Value importCast(Node &node) {
  return node.convert(node.getInput(0),
                      importElementType(node.getLoc(), node.getInt("to")));
}

static Value importWhere(Node &node) {
  return node.select(node.getInput(0), node.getInput(1), node.getInput(2));
}

static Value importMod(Node &node) {
  return node.getInt("fmod", 0) ? importBinary<RemOp>(node)
                                : importBinary<ModOp>(node);
}

static Value importPow(Node &node) {
  Value base = node.getInput(0);
  return node.make<PowOp>(
      base, node.convert(node.getInput(1), getElementTypeOrSelf(base)));
}

/// Either bound may be null. Where they cross, the upper one wins.
static Value clip(Node &node, Value input, Value low, Value high) {
  if (low)
    input = node.make<MaxOp>(input, low);
  return high ? node.make<MinOp>(input, high) : input;
}

static Value importClip(Node &node) {
  Value input = node.getInput(0);
  auto getBound = [&](StringRef name, size_t position) {
    if (node.getOpset() >= 11)
      return node.getOptionalInput(position);
    return node.hasAttribute(name) ? node.scalarLike(input, node.getFloat(name))
                                   : Value();
  };
  Value low = getBound("min", 1);
  return clip(node, input, low, getBound("max", 2));
}

static Value importRelu(Node &node) {
  Value input = node.getInput(0);
  return node.make<MaxOp>(input, node.scalarLike(input, 0));
}

static Value importHardSigmoid(Node &node) {
  Value input = node.getInput(0);
  Value scaled = node.make<MulOp>(
      input, node.scalarLike(input, node.getFloat("alpha", 0.2F)));
  Value ramp = node.make<AddOp>(
      scaled, node.scalarLike(input, node.getFloat("beta", 0.5F)));
  Value zero = node.scalarLike(input, 0);
  return clip(node, ramp, zero, node.scalarLike(input, 1));
}

void onnx::registerElementwiseOps(OpRegistry &registry) {
  registry.add("Abs", importUnary<AbsOp>);
  registry.add("Add", importBinary<AddOp>);
  registry.add("And", importBinary<AndOp>);
  registry.add("Cast", importCast);
  registry.add("Ceil", importUnary<CeilOp>);
  registry.add("Clip", importClip);
  registry.add("Div", importBinary<DivOp>);
  registry.add("Equal", importComparison<Predicate::Equal>);
  registry.add("Erf", importUnary<ErfOp>);
  registry.add("Exp", importUnary<ExpOp>);
  registry.add("Floor", importUnary<FloorOp>);
  registry.add("Greater", importComparison<Predicate::Greater>);
  registry.add("GreaterOrEqual", importComparison<Predicate::GreaterEqual>);
  registry.add("HardSigmoid", importHardSigmoid);
  registry.add("Identity", importIdentity);
  registry.add("Less", importComparison<Predicate::Less>);
  registry.add("LessOrEqual", importComparison<Predicate::LessEqual>);
  registry.add("Log", importUnary<LogOp>);
  registry.add("Max", importVariadic<MaxOp>);
  registry.add("Min", importVariadic<MinOp>);
  registry.add("Mod", importMod);
  registry.add("Mul", importBinary<MulOp>);
  registry.add("Neg", importUnary<NegOp>);
  registry.add("Not", importUnary<NotOp>);
  registry.add("Or", importBinary<OrOp>);
  registry.add("Pow", importPow);
  registry.add("Relu", importRelu);
  registry.add("Round", importUnary<RoundOp>);
  registry.add("Sigmoid", importUnary<SigmoidOp>);
  registry.add("Sqrt", importUnary<SqrtOp>);
  registry.add("Sub", importBinary<SubOp>);
  registry.add("Sum", importVariadic<AddOp>);
  registry.add("Tanh", importUnary<TanhOp>);
  registry.add("Where", importWhere);
  registry.add("Xor", importBinary<XorOp>);
}
