//===- Elementwise.cpp --------------------------------------------------===//
//
// Imports arithmetic, comparisons and logic, on tensors and on Python's
// numbers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "../OpRegistry.h"
#include "DynTensor/Builder/Activations.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

//===----------------------------------------------------------------------===//
// One operand
//===----------------------------------------------------------------------===//

template <typename OpT>
static Value importUnary(Node &node) {
  return node.make<OpT>(node[0].getOperand());
}

template <Term (*Formula)(Term)>
static Value importFormula(Node &node) {
  return Formula(asNumbers(node[0].getOperand()));
}

/// Computes in the type of the operand, whatever that of the result.
template <Term (*Formula)(Term)>
static Value importInOwnType(Node &node) {
  return Formula(asNumbers(node[0].getTerm()));
}

template <typename OpT>
static Term roundFloats(Term x) {
  return x.isFloat() ? x.apply<OpT>() : x;
}

Term torch::trunc(Term x) {
  return x.isFloat() ? where(x < 0, x.apply<CeilOp>(), floor(x)) : x;
}

static Value importRoundToDecimals(Node &node) {
  Term x = node[0].getOperand();
  int64_t decimals = node[1].getInt();
  double factor = std::pow(10.0, std::abs(decimals));
  return decimals < 0 ? roundEven(x / factor) * factor
                      : roundEven(x * factor) / factor;
}

static Term reciprocal(Term x) { return x.constant(1) / x; }
static Term reciprocalRoot(Term x) { return reciprocal(sqrt(x)); }
static Term powerOfTwo(Term x) { return pow(x.constant(2), x); }
static Term complementaryErf(Term x) { return -erf(x) + 1; }

static Term scaledComplementaryErf(Term x) {
  // From here on the difference cancels, and the asymptotic series is better.
  constexpr double kLarge = 4;
  x = x.to(x.getBuilder().getF64Type());
  Term step = reciprocal(square(x) * -2);
  Term series = x.constant(1);
  for (int factor = 21; factor > 0; factor -= 2)
    series = series * step * factor + 1;
  return where(x > kLarge, series / x * llvm::numbers::inv_sqrtpi,
               exp(square(x)) * complementaryErf(x));
}

/// The quotient is taken in f64, so that powers of the base come out whole.
template <int Base>
static Term logarithm(Term x) {
  return log(x.to(x.getBuilder().getF64Type())) / std::log(Base);
}

static Term signOrZero(Term x) {
  if (x.getElementType().isUnsignedInteger())
    return minimum(x, 1);
  return x.isFloat() ? where(isNaN(x), 0, sign(x)) : sign(x);
}

static Term hasSignBit(Term x) {
  if (!x.isFloat())
    return x < 0;
  x = x.widen();
  TensorBuilder &builder = x.getBuilder();
  Type bits =
      builder.getIntegerType(x.getElementType().getIntOrFloatBitWidth());
  return Term(builder, builder.makeOf<BitcastOp>(bits, x)) < 0;
}

static Term isInfinite(Term x) { return isEqual(abs(x.toFloat()), INFINITY); }
static Term isFinite(Term x) { return abs(x.toFloat()) < INFINITY; }

static Term angleOfReal(Term x) {
  return where(isNaN(x), x, (x < 0).toTypeOf(x) * llvm::numbers::pi);
}

//===----------------------------------------------------------------------===//
// Two operands
//===----------------------------------------------------------------------===//

template <typename OpT>
static Value importBinary(Node &node) {
  Term lhs = asNumbers(node[0].getOperand());
  return lhs.apply<OpT>(asNumbers(node[1].getOperand()));
}

template <typename OpT>
static Value importBitwise(Node &node) {
  Term lhs = node[0].getOperand();
  return lhs.apply<OpT>(node[1].getOperand());
}

template <Term (*Formula)(Term, Term)>
static Value importFormula(Node &node) {
  Term lhs = node[0].getOperand();
  return Formula(lhs, node[1].getOperand());
}

template <typename OpT, size_t First = 0>
static Value importScaledSum(Node &node) {
  Term lhs = asNumbers(node[First].getOperand());
  Term rhs = asNumbers(node[1 - First].getOperand());
  if (Argument alpha = node["alpha"]; alpha && !alpha.is(1))
    rhs = rhs * alpha.getAs(rhs.getElementType());
  return lhs.apply<OpT>(rhs);
}

Term torch::floorDivide(Term x, Term y) {
  Term rest = x.apply<RemOp>(y);
  Term isAbove = ((rest < 0) & (y > 0)) | ((rest > 0) & (y < 0));
  if (!x.isFloat())
    return x / y - isAbove.toTypeOf(x);
  // The plain quotient may round up to a whole number.
  Term whole = roundEven((x - rest) / y) - isAbove.toTypeOf(x);
  return where(isEqual(y, 0), x / y, whole);
}

static Value importDivide(Node &node) {
  Term lhs = node[0].getOperand();
  Term rhs = node[1].getOperand();
  Argument mode = node["rounding_mode"];
  if (!mode)
    return lhs / rhs;
  return mode.getString() == "floor" ? floorDivide(lhs, rhs) : trunc(lhs / rhs);
}

static Value importPow(Node &node) {
  Term base = node[0].getOperand();
  Argument exponent = node[1];
  if (exponent.is(2))
    return square(base);
  if (exponent.is(3))
    return square(base) * base;
  if (exponent.is(0.5))
    return sqrt(base);
  if (exponent.is(-0.5))
    return reciprocalRoot(base);
  return pow(base, exponent.getOperand());
}

Term torch::atan2(Term y, Term x) {
  // Neither two zeros nor two infinities have a quotient.
  Term slope =
      where(isEqual(abs(y), abs(x)), (abs(y) > 0).toTypeOf(y), abs(y) / abs(x));
  Term angle = slope.apply<AtanOp>();
  angle = where(hasSignBit(x), -angle + llvm::numbers::pi, angle);
  return where(hasSignBit(y), -angle, angle);
}

Term torch::hypot(Term x, Term y) {
  Term larger = maximum(abs(x), abs(y));
  Term ratio = where(larger > 0, minimum(abs(x), abs(y)) / larger, 0);
  return where(isInfinite(x) | isInfinite(y), INFINITY,
               larger * sqrt(square(ratio) + 1));
}

template <typename OpT>
static Value importIgnoringNaN(Node &node) {
  Term lhs = asNumbers(node[0].getOperand());
  Term rhs = asNumbers(node[1].getOperand());
  return where(isNaN(lhs), rhs, where(isNaN(rhs), lhs, lhs.apply<OpT>(rhs)));
}

template <Predicate Kind>
static Value importComparison(Node &node) {
  Type type = promoteTypes(node[0].getTyped().type, node[1].getTyped().type);
  // A 16-bit float must equal the number that it was rounded from.
  auto round = [&](Argument operand) {
    return asNumbers(node.wrap(node.roundTo(operand.getTerm(), type)));
  };
  Term lhs = round(node[0]);
  return node.compare(Kind, lhs, round(node[1]));
}

//===----------------------------------------------------------------------===//
// Three operands
//===----------------------------------------------------------------------===//

static Value importWhere(Node &node) {
  Term condition = node[0].getAs(node.getI1Type());
  Term onTrue = node[1].getOperand();
  return where(condition, onTrue, node[2].getOperand());
}

/// Where the bounds cross, the upper one wins.
static Value importClamp(Node &node) {
  Term x = asNumbers(node[0].getOperand());
  if (node[1])
    x = maximum(x, asNumbers(node[1].getOperand()));
  return node[2] ? minimum(x, asNumbers(node[2].getOperand())) : x;
}

static void registerFunctions(OpRegistry &registry) {
  registry.add("abs prims::abs python::abs", importUnary<AbsOp>);
  registry.add("acos", importUnary<AcosOp>);
  registry.add("acosh", importUnary<AcoshOp>);
  registry.add("angle", importFormula<angleOfReal>);
  registry.add("asin", importUnary<AsinOp>);
  registry.add("asinh", importUnary<AsinhOp>);
  registry.add("atan", importUnary<AtanOp>);
  registry.add("atanh", importUnary<AtanhOp>);
  registry.add("ceil python::ceil", importInOwnType<roundFloats<CeilOp>>);
  registry.add("cos", importUnary<CosOp>);
  registry.add("cosh", importUnary<CoshOp>);
  registry.add("erf prims::erf", importUnary<ErfOp>);
  registry.add("erfc", importFormula<complementaryErf>);
  registry.add("exp prims::exp", importUnary<ExpOp>);
  registry.add("exp2", importFormula<powerOfTwo>);
  registry.add("expm1", importFormula<expMinusOne>);
  registry.add("floor python::floor", importInOwnType<roundFloats<FloorOp>>);
  registry.add("isfinite", importInOwnType<isFinite>);
  registry.add("isinf", importInOwnType<isInfinite>);
  registry.add("isnan", importInOwnType<isNaN>);
  registry.add("log prims::log", importUnary<LogOp>);
  registry.add("log10", importFormula<logarithm<10>>);
  registry.add("log1p", importUnary<Log1pOp>);
  registry.add("log2 python::log2", importFormula<logarithm<2>>);
  registry.addLinear("neg _neg_view prims::neg python::neg",
                     importUnary<NegOp>);
  registry.add("reciprocal", importFormula<reciprocal>);
  registry.add("round python::round", importInOwnType<roundFloats<RoundOp>>);
  registry.add("round.decimals python::round.decimals", importRoundToDecimals);
  registry.add("rsqrt", importFormula<reciprocalRoot>);
  registry.add("sigmoid", importUnary<SigmoidOp>);
  registry.add("sign sgn", importFormula<signOrZero>);
  registry.add("signbit prims::signbit", importInOwnType<hasSignBit>);
  registry.add("sin", importUnary<SinOp>);
  registry.add("sinh", importUnary<SinhOp>);
  registry.add("special_erfcx", importFormula<scaledComplementaryErf>);
  registry.add("sqrt prims::sqrt python::sym_sqrt", importUnary<SqrtOp>);
  registry.add("tan", importUnary<TanOp>);
  registry.add("tanh", importUnary<TanhOp>);
  registry.add("trunc python::trunc", importInOwnType<torch::trunc>);
}

static void registerArithmetic(OpRegistry &registry) {
  registry.addLinear("add prims::add python::add", importScaledSum<AddOp>);
  registry.add("atan2", importFormula<torch::atan2>);
  registry.add("clamp hardtanh", importClamp);
  registry.add("div prims::div python::truediv", importDivide);
  registry.add("floor_divide", importFormula<floorDivide>);
  registry.add("fmax", importIgnoringNaN<MaxOp>);
  registry.add("fmin", importIgnoringNaN<MinOp>);
  registry.add("fmod", importBinary<RemOp>);
  registry.add("hypot", importFormula<torch::hypot>);
  registry.add("maximum clamp_min python::sym_max", importBinary<MaxOp>);
  registry.add("minimum clamp_max python::sym_min", importBinary<MinOp>);
  registry.add("mul prims::mul python::mul", importBinary<MulOp>);
  registry.add("pow prims::pow python::pow", importPow);
  registry.add("remainder prims::remainder", importBinary<ModOp>);
  registry.addLinear("rsub", importScaledSum<SubOp, 1>);
  registry.addLinear("sub prims::sub python::sub", importScaledSum<SubOp>);
}

static void registerLogic(OpRegistry &registry) {
  registry.add("bitwise_and logical_and python::and_", importBitwise<AndOp>);
  registry.add("bitwise_left_shift __lshift__ python::lshift",
               importBitwise<ShiftLeftOp>);
  registry.add("bitwise_not logical_not python::not_ python::sym_not",
               importUnary<NotOp>);
  registry.add("bitwise_or logical_or python::or_", importBitwise<OrOp>);
  registry.add("bitwise_right_shift __rshift__ python::rshift",
               importBitwise<ShiftRightOp>);
  registry.add("bitwise_xor logical_xor python::xor", importBitwise<XorOp>);
  registry.add("eq prims::eq python::eq", importComparison<Predicate::Equal>);
  registry.add("ge prims::ge python::ge",
               importComparison<Predicate::GreaterEqual>);
  registry.add("gt prims::gt python::gt", importComparison<Predicate::Greater>);
  registry.add("le prims::le python::le",
               importComparison<Predicate::LessEqual>);
  registry.add("lt prims::lt python::lt", importComparison<Predicate::Less>);
  registry.add("ne prims::ne python::ne",
               importComparison<Predicate::NotEqual>);
  registry.addLinear("where.self prims::where python::sym_ite", importWhere);
}

void torch::registerElementwiseOps(OpRegistry &registry) {
  registerFunctions(registry);
  registerArithmetic(registry);
  registerLogic(registry);
}
