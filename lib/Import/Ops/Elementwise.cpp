//===- Elementwise.cpp ----------------------------------------------------===//
//
// Imports arithmetic, logic and activations.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Activations.h"
#include "mlir/IR/Matchers.h"

#include <cfloat>
#include <cmath>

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
  return node.roundTo(node.getInput(0),
                      importElementType(node.getLoc(), node.getInt("to")));
}

static Value importCastLike(Node &node) {
  auto like = dyn_cast<TensorType>(node.getValue(1).getType());
  if (!like)
    node.fail("needs a tensor to take the type from");
  return node.roundTo(node.getInput(0), like.getElementType());
}

/// A boolean counts as a byte.
static Value importBitCast(Node &node) {
  auto getStored = [&](Type type) {
    return type.isInteger(1) ? node.getI8Type() : type;
  };
  Value input = node.getInput(0);
  Type type = importElementType(node.getLoc(), node.getInt("to"));
  Value bits = node.roundTo(input, getStored(getElementTypeOrSelf(input)));
  return node.convert(node.makeOf<BitcastOp>(getStored(type), bits), type);
}

static Value importBitShift(Node &node) {
  StringRef direction = node.getString("direction");
  if (direction != "LEFT" && direction != "RIGHT")
    node.refuse("direction cannot be '" + direction + "'");
  return direction == "LEFT" ? importBinary<ShiftLeftOp>(node)
                             : importBinary<ShiftRightOp>(node);
}

static Value importMean(Node &node) {
  Type type = getElementTypeOrSelf(node.getInput(0));
  Value sum;
  for (Value input : node.getInputs()) {
    Value term =
        isa<IntegerType>(type) ? node.convert(input, node.getI64Type()) : input;
    sum = sum ? node.make<AddOp>(sum, term) : term;
  }
  Value count = node.scalarLike(sum, static_cast<double>(node.getNumInputs()));
  return node.convert(node.make<DivOp>(sum, count), type);
}

static Value importReciprocal(Node &node) {
  Value input = node.getInput(0);
  return node.make<DivOp>(node.scalarLike(input, 1), input);
}

static Value importSign(Node &node) { return sign({node, node.getInput(0)}); }

static Value getFloatInput(Node &node) {
  Value input = node.getInput(0);
  if (!isa<FloatType>(getElementTypeOrSelf(input)))
    node.fail("needs floats, but has " + toString(input.getType()));
  return input;
}

static Value importIsNaN(Node &node) {
  Value input = getFloatInput(node);
  return node.compare(Predicate::NotEqual, input, input);
}

static Value importIsInf(Node &node) {
  Value input = getFloatInput(node);
  auto detect = [&](StringRef name, double infinity) {
    // Nothing equals NaN.
    return node.compare(
        Predicate::Equal, input,
        node.scalarLike(input, node.getInt(name, 1) ? infinity : std::nan("")));
  };
  Value isLowest = detect("detect_negative", -HUGE_VAL);
  return node.make<OrOp>(isLowest, detect("detect_positive", HUGE_VAL));
}

/// Before opset 13, Erf takes integers too.
static Value importErf(Node &node) {
  Value input = node.getInput(0);
  Type type = getElementTypeOrSelf(input);
  if (isa<IntegerType>(type))
    input = node.convert(input, node.getF64Type());
  return node.convert(node.make<ErfOp>(input), type);
}

static Value importWhere(Node &node) {
  return node.select(node.getInput(0), node.getInput(1), node.getInput(2));
}

static Value importMod(Node &node) {
  return node.getInt("fmod", 0) ? importBinary<RemOp>(node)
                                : importBinary<ModOp>(node);
}

/// Returns true for a constant that `type` holds exactly.
static bool isConstantOf(Node &node, Value tensor, Type type) {
  Attribute given;
  Attribute restored;
  return matchPattern(tensor, m_Constant(&given)) &&
         matchPattern(node.convert(node.convert(tensor, type),
                                   getElementTypeOrSelf(tensor)),
                      m_Constant(&restored)) &&
         given == restored;
}

/// Operands of two types meet in one that holds both.
static Value importPow(Node &node) {
  Value base = node.getInput(0);
  Value exponent = node.getInput(1);
  Type type = getElementTypeOrSelf(base);
  Type exponentType = getElementTypeOrSelf(exponent);
  Type common = type;
  if (exponentType != type) {
    if (isa<IntegerType>(type) && isa<IntegerType>(exponentType))
      common = node.getI64Type();
    else if (!isConstantOf(node, exponent, type))
      common = node.getF64Type();
  }
  base = node.convert(base, common);
  return node.convert(node.make<PowOp>(base, node.convert(exponent, common)),
                      type);
}

/// Either bound may be null. Where they cross, the upper one wins.
static Value clip(Node &node, Value input, Value low, Value high) {
  if (low)
    input = node.make<MaxOp>(input, low);
  return high ? node.make<MinOp>(input, high) : input;
}

/// A bound that is left out is the largest finite number.
static Value importClip(Node &node) {
  Value input = node.getInput(0);
  Type type = getElementTypeOrSelf(input);
  double largest = type.isF64() && node.getOpset() >= 11 ? DBL_MAX : FLT_MAX;
  auto getBound = [&](StringRef name, size_t position, double fallback) {
    if (node.hasAttribute(name))
      return node.scalar(type, node.getFloat(name));
    if (!node.hasInput(position))
      return isa<FloatType>(type) ? node.scalar(type, fallback) : Value();
    // A bound of shape [1] must not add an axis to a scalar.
    Value bound = node.getInput(position);
    return getRank(bound) > getRank(input) ? node.getOnlyElement(bound) : bound;
  };
  Value low = getBound("min", 1, -largest);
  return clip(node, input, low, getBound("max", 2, largest));
}

static Value importRelu(Node &node) {
  Value input = node.getInput(0);
  return node.make<MaxOp>(input, node.scalarLike(input, 0));
}

static Value importHardSigmoid(Node &node) {
  return hardSigmoid({node, node.getInput(0)}, node.getFloat("alpha", 0.2F),
                     node.getFloat("beta", 0.5F));
}

void onnx::registerElementwiseOps(OpRegistry &registry) {
  registry.add("Abs", importUnary<AbsOp>);
  registry.add("Acos", importUnary<AcosOp>);
  registry.add("Acosh", importUnary<AcoshOp>);
  registry.add("Add", importBinary<AddOp>);
  registry.add("And", importBinary<AndOp>);
  registry.add("Asin", importUnary<AsinOp>);
  registry.add("Asinh", importUnary<AsinhOp>);
  registry.add("Atan", importUnary<AtanOp>);
  registry.add("Atanh", importUnary<AtanhOp>);
  registry.add("BitCast", importBitCast);
  registry.add("BitShift", importBitShift);
  registry.add("BitwiseAnd", importBinary<AndOp>);
  registry.add("BitwiseNot", importUnary<NotOp>);
  registry.add("BitwiseOr", importBinary<OrOp>);
  registry.add("BitwiseXor", importBinary<XorOp>);
  registry.add("Cast", importCast);
  registry.add("CastLike", importCastLike);
  registry.add("Ceil", importUnary<CeilOp>);
  registry.add("Clip", importClip);
  registry.add("Cos", importUnary<CosOp>);
  registry.add("Cosh", importUnary<CoshOp>);
  registry.add("Det", importUnary<DetOp>);
  registry.add("Div", importBinary<DivOp>);
  registry.add("Equal", importComparison<Predicate::Equal>);
  registry.add("Erf", importErf);
  registry.add("Exp", importUnary<ExpOp>);
  registry.add("Floor", importUnary<FloorOp>);
  registry.add("Greater", importComparison<Predicate::Greater>);
  registry.add("GreaterOrEqual", importComparison<Predicate::GreaterEqual>);
  registry.add("HardSigmoid", importHardSigmoid);
  registry.add("Identity", importIdentity);
  registry.add("IsInf", importIsInf);
  registry.add("IsNaN", importIsNaN);
  registry.add("Less", importComparison<Predicate::Less>);
  registry.add("LessOrEqual", importComparison<Predicate::LessEqual>);
  registry.add("Log", importUnary<LogOp>);
  registry.add("Log1p", importUnary<Log1pOp>);
  registry.add("Max", importVariadic<MaxOp>);
  registry.add("Mean", importMean);
  registry.add("Min", importVariadic<MinOp>);
  registry.add("Mod", importMod);
  registry.add("Mul", importBinary<MulOp>);
  registry.add("Neg", importUnary<NegOp>);
  registry.add("Not", importUnary<NotOp>);
  registry.add("Or", importBinary<OrOp>);
  registry.add("Pow", importPow);
  registry.add("Reciprocal", importReciprocal);
  registry.add("Relu", importRelu);
  registry.add("Round", importUnary<RoundOp>);
  registry.add("Sigmoid", importUnary<SigmoidOp>);
  registry.add("Sign", importSign);
  registry.add("Sin", importUnary<SinOp>);
  registry.add("Sinh", importUnary<SinhOp>);
  registry.add("Sqrt", importUnary<SqrtOp>);
  registry.add("Sub", importBinary<SubOp>);
  registry.add("Sum", importVariadic<AddOp>);
  registry.add("Tan", importUnary<TanOp>);
  registry.add("Tanh", importUnary<TanhOp>);
  registry.add("Where", importWhere);
  registry.add("Xor", importBinary<XorOp>);
}
