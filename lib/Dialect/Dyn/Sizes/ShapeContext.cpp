//===- ShapeContext.cpp ---------------------------------------------------===//
//
// Gives SSA values their symbolic sizes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/ShapeContext.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

/// Bounds the work of one query; `visitScalars` sees through any depth.
static constexpr unsigned kTraceDepth = 12;

static bool isNumber(Type type) {
  return type.isIndex() || type.isSignlessInteger(64) ||
         type.isSignlessInteger(32);
}

bool dyn::isSizeType(Type type) {
  return isNumber(type) || type.isSignlessInteger(1);
}

static Size compare(arith::CmpIPredicate predicate, Size lhs, Size rhs) {
  switch (predicate) {
  case arith::CmpIPredicate::eq:
    return eq(lhs, rhs).asSize();
  case arith::CmpIPredicate::ne:
    return ne(lhs, rhs).asSize();
  case arith::CmpIPredicate::slt:
    return lt(lhs, rhs).asSize();
  case arith::CmpIPredicate::sle:
    return le(lhs, rhs).asSize();
  case arith::CmpIPredicate::sgt:
    return gt(lhs, rhs).asSize();
  case arith::CmpIPredicate::sge:
    return ge(lhs, rhs).asSize();
  // As unsigned, a negative number is larger than any that is not.
  case arith::CmpIPredicate::ult:
    return ge(rhs, 0).isTrue() ? (ge(lhs, 0) && lt(lhs, rhs)).asSize() : Size();
  case arith::CmpIPredicate::ule:
    return ge(rhs, 0).isTrue() ? (ge(lhs, 0) && le(lhs, rhs)).asSize() : Size();
  default:
    return {};
  }
}

/// Returns null if `expr` may divide by a number that is not positive.
static Size evaluate(AffineExpr expr, ArrayRef<Size> dims,
                     ArrayRef<Size> symbols, SizeAlgebra &algebra) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return algebra.getConstant(constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Size lhs = evaluate(binary.getLHS(), dims, symbols, algebra);
  Size rhs = evaluate(binary.getRHS(), dims, symbols, algebra);
  if (!lhs || !rhs)
    return {};
  if (expr.getKind() == AffineExprKind::Add)
    return lhs + rhs;
  if (expr.getKind() == AffineExprKind::Mul)
    return lhs * rhs;
  if (expr.getKind() == AffineExprKind::Mod || !ge(rhs, 1).isTrue())
    return {};
  return expr.getKind() == AffineExprKind::FloorDiv ? floorDiv(lhs, rhs)
                                                    : ceilDiv(lhs, rhs);
}

/// Returns the least result of `map`, or else the largest.
static Size evaluate(AffineMap map, ArrayRef<Size> operands, bool wantsLeast,
                     SizeAlgebra &algebra) {
  Size extreme;
  for (AffineExpr expr : map.getResults()) {
    Size size = evaluate(expr, operands.take_front(map.getNumDims()),
                         operands.drop_front(map.getNumDims()), algebra);
    if (!size)
      return {};
    if (extreme)
      size = wantsLeast ? min(extreme, size) : max(extreme, size);
    extreme = size;
  }
  return extreme;
}

Size ShapeContext::getDim(Value tensor, int64_t axis) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (!type.isDynamicDim(axis))
    return getConstant(type.getDimSize(axis));
  auto bound = shapes.find(tensor);
  return getLeader(bound == shapes.end() ? getSymbol(tensor, axis)
                                         : bound->second[axis]);
}

Shape ShapeContext::getShape(Value tensor) {
  Shape shape;
  for (int64_t axis :
       llvm::seq(cast<RankedTensorType>(tensor.getType()).getRank()))
    shape.push_back(getDim(tensor, axis));
  return shape;
}

Size ShapeContext::getValue(OpFoldResult scalar) {
  if (auto attribute = dyn_cast<Attribute>(scalar))
    return getConstant(cast<IntegerAttr>(attribute).getInt());
  return getValue(cast<Value>(scalar), kTraceDepth);
}

Size ShapeContext::getValue(Value scalar, unsigned depth) {
  Size size = values.lookup(scalar);
  if (!size) {
    if (scalars == Scalars::Traced && depth > 0 && scalar.getDefiningOp())
      size = trace(scalar, depth - 1);
    auto fitsInt32 = [](Interval bounds) {
      return llvm::isInt<32>(bounds.min) && llvm::isInt<32>(bounds.max);
    };
    if (!size ||
        (scalar.getType().isInteger(32) && !fitsInt32(getBounds(size))))
      size = getSymbol(scalar);
    bind(scalar, size);
  }
  return getLeader(size);
}

void ShapeContext::bind(Value tensor, ArrayRef<Size> shape) {
  shapes[tensor] = Shape(shape);
}

void ShapeContext::bind(Value scalar, Size size) { values[scalar] = size; }

void ShapeContext::forget(Value value) {
  shapes.erase(value);
  values.erase(value);
}

void ShapeContext::visitScalars(Operation *op) {
  for (Value result : op->getResults())
    if (isSizeType(result.getType()))
      getValue(result);
}

/// Returns null for a scalar that the algebra cannot express.
Size ShapeContext::trace(Value scalar, unsigned depth) {
  Operation *op = scalar.getDefiningOp();
  APInt constant;
  if (matchPattern(scalar, m_ConstantInt(&constant)))
    return getConstant(constant.getBitWidth() == 1 ? constant.getBoolValue()
                                                   : constant.getSExtValue());
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
    std::optional<int64_t> axis = dim.getConstantIndex();
    if (!type || !axis || *axis < 0 || *axis >= type.getRank())
      return {};
    return getDim(dim.getSource(), *axis);
  }
  if (!llvm::all_of(op->getOperandTypes(), isSizeType) ||
      !isSizeType(scalar.getType()))
    return {};

  auto operand = [&](unsigned index) {
    return getValue(op->getOperand(index), depth);
  };
  if (isa<arith::SelectOp>(op))
    return select(Condition(operand(0)), operand(1), operand(2));

  if (op->getNumOperands() == 0)
    return {};

  if (!isNumber(op->getOperand(0).getType())) {
    auto truth = [&](unsigned index) { return Condition(operand(index)); };
    return TypeSwitch<Operation *, Size>(op)
        .Case<arith::ExtUIOp, arith::IndexCastUIOp>(
            [&](auto) { return operand(0); })
        .Case([&](arith::AndIOp) { return (truth(0) && truth(1)).asSize(); })
        .Case([&](arith::OrIOp) { return (truth(0) || truth(1)).asSize(); })
        .Case([&](arith::XOrIOp) {
          return ((truth(0) && !truth(1)) || (!truth(0) && truth(1))).asSize();
        })
        .Default(Size());
  }
  auto divide = [&](bool isFloor) {
    bool roundsDown = isFloor || ge(operand(0), 0).isTrue();
    if (!roundsDown || !ge(operand(1), 0).isTrue() || operand(1).is(0))
      return Size();
    // Front ends divide a product of sizes by some of them, which may be 0.
    Size quotient = floorDiv(operand(0), operand(1));
    bool isExact = !operand(0).is(0) && quotient * operand(1) == operand(0);
    return isExact || ge(operand(1), 1).isTrue() ? quotient : Size();
  };
  auto hasNoSigns = [&] {
    return ge(operand(0), 0).isTrue() && ge(operand(1), 0).isTrue();
  };
  return TypeSwitch<Operation *, Size>(op)
      .Case<affine::AffineApplyOp, affine::AffineMaxOp, affine::AffineMinOp>(
          [&](auto mapped) {
            return evaluate(
                mapped.getMap(),
                llvm::map_to_vector(llvm::seq(op->getNumOperands()), operand),
                isa<affine::AffineMinOp>(op), *this);
          })
      .Case([&](arith::MinUIOp) {
        return hasNoSigns() ? min(operand(0), operand(1)) : Size();
      })
      .Case([&](arith::MaxUIOp) {
        return hasNoSigns() ? max(operand(0), operand(1)) : Size();
      })
      .Case([&](arith::DivUIOp) { return divide(/*isFloor=*/false); })
      .Case<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>([&](auto) {
        return isNumber(scalar.getType()) ? operand(0) : Size();
      })
      .Case([&](arith::AddIOp) { return operand(0) + operand(1); })
      .Case([&](arith::SubIOp) { return operand(0) - operand(1); })
      .Case([&](arith::MulIOp) { return operand(0) * operand(1); })
      .Case([&](arith::MinSIOp) { return min(operand(0), operand(1)); })
      .Case([&](arith::MaxSIOp) { return max(operand(0), operand(1)); })
      .Case([&](arith::DivSIOp) { return divide(/*isFloor=*/false); })
      .Case([&](arith::RemSIOp) {
        Size quotient = divide(/*isFloor=*/false);
        Size rest = quotient ? operand(0) - quotient * operand(1) : Size();
        // As a polynomial, a remainder would lose its bounds.
        return rest && rest.getConstant() ? rest : Size();
      })
      .Case([&](arith::FloorDivSIOp) { return divide(/*isFloor=*/true); })
      .Case([&](arith::CmpIOp cmp) {
        return compare(cmp.getPredicate(), operand(0), operand(1));
      })
      .Default(Size());
}

RankedTensorType dyn::getTensorType(ArrayRef<Size> shape, Type elementType) {
  auto sizes = llvm::map_to_vector(shape, [](Size size) {
    // An impossible size is left to the run-time check that goes with it.
    int64_t constant = size.getConstant().value_or(-1);
    return constant < 0 || constant > kMaxSize ? ShapedType::kDynamic
                                               : constant;
  });
  return RankedTensorType::get(sizes, elementType);
}
