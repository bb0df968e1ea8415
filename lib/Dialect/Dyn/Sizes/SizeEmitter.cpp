//===- SizeEmitter.cpp ----------------------------------------------------===//
//
// Turns symbolic sizes into arithmetic on `index` values.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/SizeEmitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpIPredicate;

Value SizeEmitter::emit(Location loc, Size size) {
  return emitAs(loc, size, builder.getIndexType());
}

SmallVector<Value> SizeEmitter::emit(Location loc, ArrayRef<Size> sizes) {
  return llvm::map_to_vector(sizes, [&](Size size) { return emit(loc, size); });
}

Value SizeEmitter::emit(Location loc, Condition condition) {
  return emitAs(loc, condition.asSize(), builder.getI1Type());
}

void SizeEmitter::bind(Size size, Value value) {
  emitted.insert({size.getNode(), value.getType()}, value);
}

Value SizeEmitter::emitAs(Location loc, Size size, Type type) {
  if (Value value = emitted.lookup({size.getNode(), type}))
    return value;
  // A symbol may be bound to an index, in place of its own value.
  Value value;
  if (size->kind == SizeKind::Symbol)
    value = emitted.lookup({size.getNode(), builder.getIndexType()});
  if (!value)
    value = build(loc, size, type);
  if (value.getType() != type) {
    bool isTruth = type.isInteger(1) || value.getType().isInteger(1);
    value = isTruth
                ? builder.createOrFold<arith::IndexCastUIOp>(loc, type, value)
                : builder.createOrFold<arith::IndexCastOp>(loc, type, value);
  }
  bind(size, value);
  return value;
}

Value SizeEmitter::buildSum(Location loc, Size sum) {
  auto constant = [&](int64_t value) {
    return arith::ConstantIndexOp::create(builder, loc, value);
  };
  Value total;
  for (auto [monomial, coefficient] :
       llvm::zip_equal(sum->operands, sum->coefficients)) {
    Value term = emit(loc, monomial);
    if (total && coefficient == -1) {
      total = arith::SubIOp::create(builder, loc, total, term);
      continue;
    }
    if (coefficient != 1)
      term = arith::MulIOp::create(builder, loc, term, constant(coefficient));
    total = total ? arith::AddIOp::create(builder, loc, total, term) : term;
  }
  if (sum->constant == 0)
    return total;
  return arith::AddIOp::create(builder, loc, total, constant(sum->constant));
}

/// Only constants are sure to be built as `type`.
Value SizeEmitter::build(Location loc, Size size, Type type) {
  ArrayRef<Size> operands = size->operands;
  auto constant = [&](Type type, int64_t value) -> Value {
    return arith::ConstantOp::create(builder, loc,
                                     builder.getIntegerAttr(type, value));
  };
  auto compare = [&](CmpIPredicate predicate, Value lhs, Value rhs) -> Value {
    return arith::CmpIOp::create(builder, loc, predicate, lhs, rhs);
  };
  auto choose = [&](Value condition, Value onTrue, Value onFalse) -> Value {
    return arith::SelectOp::create(builder, loc, condition, onTrue, onFalse);
  };
  // Emits the operands in order, and combines them from the left.
  auto fold = [&](Type type, function_ref<Value(Value, Value)> combine) {
    Value value = emitAs(loc, operands[0], type);
    for (Size operand : operands.drop_front())
      value = combine(value, emitAs(loc, operand, type));
    return value;
  };
  auto foldWith = [&](Type type, StringRef name) {
    return fold(type, [&](Value lhs, Value rhs) {
      return builder.create(loc, builder.getStringAttr(name), {lhs, rhs}, type)
          ->getResult(0);
    });
  };

  Type index = builder.getIndexType();
  Type truth = builder.getI1Type();
  switch (size->kind) {
  case SizeKind::Constant:
    return constant(type, size->constant);
  case SizeKind::Symbol:
    if (isa<TensorType>(size->value.getType()))
      return tensor::DimOp::create(builder, loc, size->value, size->constant);
    return size->value;
  case SizeKind::Sum:
    return buildSum(loc, size);
  case SizeKind::Product:
    return foldWith(index, arith::MulIOp::getOperationName());
  case SizeKind::SaturatingProduct:
    return fold(builder.getI64Type(), [&](Value lhs, Value rhs) {
      auto product = arith::MulSIExtendedOp::create(builder, loc, lhs, rhs);
      Value sign = arith::ShRSIOp::create(builder, loc, product.getLow(),
                                          constant(lhs.getType(), 63));
      Value fits = compare(CmpIPredicate::eq, product.getHigh(), sign);
      return choose(fits, product.getLow(),
                    constant(lhs.getType(), Interval().max));
    });
  case SizeKind::FloorDiv:
    return fold(index, [&](Value dividend, Value divisor) -> Value {
      // A size of one branch is also computed where the other was taken.
      if (operands[1]->bounds.min < 1)
        divisor =
            arith::MaxSIOp::create(builder, loc, divisor, constant(index, 1));
      if (operands[0]->bounds.min >= 0)
        return arith::DivSIOp::create(builder, loc, dividend, divisor);
      return arith::FloorDivSIOp::create(builder, loc, dividend, divisor);
    });
  case SizeKind::Min:
    return foldWith(index, arith::MinSIOp::getOperationName());
  case SizeKind::Max:
    return foldWith(index, arith::MaxSIOp::getOperationName());
  case SizeKind::Broadcast:
    return fold(index, [&](Value lhs, Value rhs) {
      return choose(compare(CmpIPredicate::eq, lhs, constant(index, 1)), rhs,
                    lhs);
    });
  case SizeKind::Select: {
    Value condition = emitAs(loc, operands[0], truth);
    SmallVector<Value> choices = emit(loc, operands.drop_front());
    return choose(condition, choices[0], choices[1]);
  }
  case SizeKind::Equal:
  case SizeKind::LessEqual:
    return fold(index, [&](Value lhs, Value rhs) {
      return compare(size->kind == SizeKind::Equal ? CmpIPredicate::eq
                                                   : CmpIPredicate::sle,
                     lhs, rhs);
    });
  case SizeKind::Not: {
    Value condition = emitAs(loc, operands[0], truth);
    return builder.createOrFold<arith::XOrIOp>(loc, condition,
                                               constant(truth, 1));
  }
  case SizeKind::And:
    return foldWith(truth, arith::AndIOp::getOperationName());
  }
  llvm_unreachable("unknown kind of size");
}
