//===- Lowering.cpp -------------------------------------------------------===//
//
// Builds checks, views and linalg ops from symbolic shapes and formulas.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;

void Lowering::resolve(Size symbol, Value tensor) {
  emitter.bind(symbol, tensor::DimOp::create(*this, tensor, symbol->constant));
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

void Lowering::check(const Requirement &requirement) {
  if (requirement.condition.isTrue())
    return;
  Value holds = emitter.emit(getLoc(), requirement.condition);
  dynrt::CheckOp::create(*this, holds, requirement.message.format,
                         emit(requirement.message.sizes));
  shapes.assume(requirement.condition);
}

/// Kernels cannot fail, so elements are checked in a pass of their own.
void Lowering::check(const ElementRequirement &requirement) {
  auto checkOne = [&](Condition passes, Size element) {
    SizeMessage message = requirement.message;
    message.sizes.insert(message.sizes.begin(), element);
    check({!requirement.applies || passes, message});
  };

  auto type = cast<RankedTensorType>(requirement.tensor.getType());
  if (llvm::count(type.getShape(), 1) == type.getRank() &&
      type.getElementType().isSignlessInteger()) {
    SmallVector<Value> origin(type.getRank(), emit(0));
    Value scalar = createOrFold<tensor::ExtractOp>(requirement.tensor, origin);
    Size element = shapes.getValue(
        createOrFold<arith::IndexCastOp>(getIndexType(), scalar));
    Condition isInside =
        ge(element, requirement.min) && le(element, requirement.max);
    return checkOne(requirement.inside ? isInside : !isInside, element);
  }
  SmallVector<Value> arguments = {requirement.tensor, emit(requirement.min),
                                  emit(requirement.max),
                                  emit(requirement.inside)};
  auto search =
      dynrt::CallOp::create(*this, TypeRange{getIndexType(), getIndexType()},
                            "find_offender", arguments);
  checkOne(eq(shapes.getValue(search.getResult(0)), 0),
           shapes.getValue(search.getResult(1)));
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

Value Lowering::buildView(Value source, Size offset, ArrayRef<Size> shape) {
  Value start = emit(offset);
  Value view = dynrt::ViewOp::create(
      *this, getTensorType(shape, getElementTypeOrSelf(source)), source, start,
      emit(shape));
  shapes.bind(view, shape);
  return view;
}

ElementBuilder Lowering::getElementBuilder(Block *body) {
  ElementBuilder builder(getLoc(), *this, shapes, emitter);
  builder.setInsertionPointToEnd(body);
  return builder;
}

Value Lowering::buildEmpty(ArrayRef<Size> shape, Type elementType) {
  RankedTensorType type = getTensorType(shape, elementType);
  SmallVector<Value> sizes;
  for (auto [axis, size] : llvm::enumerate(shape))
    if (type.isDynamicDim(axis))
      sizes.push_back(emit(size));
  return tensor::EmptyOp::create(*this, type, sizes);
}

/// Returns the indexing map of a read that visits whole axes in step with
/// loops.
static std::optional<AffineMap> matchIndexingMap(tensor::ExtractOp read,
                                                 ArrayRef<Size> loops,
                                                 ShapeContext &shapes) {
  RankedTensorType type = read.getTensor().getType();
  SmallVector<AffineExpr> results;
  for (auto [axis, index] : llvm::enumerate(read.getIndices())) {
    auto loop = index.getDefiningOp<linalg::IndexOp>();
    if (type.getDimSize(axis) == 1)
      results.push_back(getAffineConstantExpr(0, read.getContext()));
    else if (loop &&
             eq(shapes.getDim(read.getTensor(), static_cast<int64_t>(axis)),
                loops[loop.getDim()])
                 .isTrue())
      results.push_back(getAffineDimExpr(loop.getDim(), read.getContext()));
    else
      return std::nullopt;
  }
  return AffineMap::get(loops.size(), 0, results, read.getContext());
}

/// The first loops index `init`, and the rest reduce into it. `body` gets the
/// indices and the accumulator.
Value Lowering::buildGeneric(
    Value init, ArrayRef<Size> loops,
    function_ref<Value(ElementBuilder &, ValueRange, Value)> body) {
  auto type = cast<RankedTensorType>(init.getType());
  Type elementType = type.getElementType();
  size_t rank = type.getRank();
  AffineMap identity = getMultiDimIdentityMap(loops.size());

  auto block = std::make_unique<Block>();
  ElementBuilder builder = getElementBuilder(block.get());
  SmallVector<Value> indices;
  for (auto [loop, size] : llvm::enumerate(loops))
    indices.push_back(size.is(1) ? builder.getIndex(0)
                                 : linalg::IndexOp::create(builder, loop));
  Value accumulator = block->addArgument(elementType, getLoc());
  Value element =
      body(builder, indices,
           builder.setSignedness(accumulator, getSignlessType(elementType)));
  linalg::YieldOp::create(builder, builder.setSignedness(element, elementType));

  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  auto addInput = [&](Value input, AffineMap map) {
    Value argument = block->insertArgument(
        inputs.size(), getElementTypeOrSelf(input), getLoc());
    inputs.push_back(input);
    maps.push_back(map);
    return argument;
  };
  for (auto read :
       llvm::make_early_inc_range(block->getOps<tensor::ExtractOp>())) {
    if (std::optional<AffineMap> map = matchIndexingMap(read, loops, shapes)) {
      read.replaceAllUsesWith(addInput(read.getTensor(), *map));
      read.erase();
    }
  }
  // Linalg takes the bounds of each loop from an operand.
  auto isBounded = [&](size_t loop) {
    return llvm::any_of(
        maps, [&](AffineMap map) { return map.isFunctionOfDim(loop); });
  };
  if (!llvm::all_of(llvm::seq(rank, loops.size()), isBounded))
    addInput(buildEmpty(loops.drop_front(rank), elementType),
             identity.getMinorSubMap(loops.size() - rank));
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*block)))
    if (isOpTriviallyDead(&op))
      op.erase();

  maps.push_back(AffineMap::get(
      loops.size(), 0, identity.getResults().take_front(rank), getContext()));
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  iterators.resize(loops.size(), utils::IteratorType::reduction);
  auto generic =
      linalg::GenericOp::create(*this, type, inputs, init, maps, iterators);
  generic.getRegion().push_back(block.release());
  shapes.bind(generic.getResult(0), loops.take_front(rank));
  return generic.getResult(0);
}

Value Lowering::buildParallel(ArrayRef<Size> shape, Type elementType,
                              Formula formula) {
  return buildGeneric(buildEmpty(shape, elementType), shape,
                      [&](ElementBuilder &builder, ValueRange indices, Value) {
                        return formula(builder, indices);
                      });
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

static arith::AtomicRMWKind getCombiner(Reduction kind, Type type) {
  using Kind = arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(type);
  bool isUnsigned = type.isUnsignedInteger();
  switch (kind) {
  case Reduction::Sum:
  case Reduction::Mean:
    return isFloat ? Kind::addf : Kind::addi;
  case Reduction::Product:
    return isFloat ? Kind::mulf : Kind::muli;
  case Reduction::Min:
    if (isFloat)
      return Kind::minimumf;
    return isUnsigned ? Kind::minu : Kind::mins;
  case Reduction::Max:
    if (isFloat)
      return Kind::maximumf;
    return isUnsigned ? Kind::maxu : Kind::maxs;
  }
  llvm_unreachable("unknown reduction");
}

Value dyn::buildIdentity(ElementBuilder &builder, Reduction kind, Type type) {
  return arith::getIdentityValue(getCombiner(kind, type), getSignlessType(type),
                                 builder, builder.getLoc());
}

Value dyn::buildCombination(ElementBuilder &builder, Reduction kind, Type type,
                            Value accumulator, Value term) {
  Value combined = arith::getReductionOp(getCombiner(kind, type), builder,
                                         builder.getLoc(), accumulator, term);
  if (auto op = combined.getDefiningOp<arith::ArithFastMathInterface>())
    op->setAttr(op.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(
                    builder.getContext(), arith::FastMathFlags::reassoc |
                                              arith::FastMathFlags::contract));
  return combined;
}

arith::FastMathFlags Lowering::getProductFlags(Operation *op) const {
  using arith::FastMathFlags;
  return rounding.isMagnified(op->getResult(0))
             ? FastMathFlags::contract
             : FastMathFlags::contract | FastMathFlags::arcp;
}

Value dyn::buildProductTerm(ElementBuilder &builder, Value lhs, Value rhs,
                            arith::FastMathFlags flags) {
  if (isa<FloatType>(lhs.getType()))
    return arith::MulFOp::create(builder, lhs, rhs, flags);
  return arith::MulIOp::create(builder, lhs, rhs);
}

Value dyn::readForCompute(ElementBuilder &builder, Value tensor,
                          ValueRange indices) {

  Type type = getElementTypeOrSelf(tensor);
  return builder.convert(builder.read(tensor, indices), type,
                         getComputeType(type));
}

Value dyn::linearize(ElementBuilder &builder, ValueRange indices,
                     ArrayRef<Size> shape) {
  Value position = builder.getIndex(0);
  for (auto [index, size] : llvm::zip_equal(indices, shape))
    position = builder.make<arith::AddIOp>(
        builder.make<arith::MulIOp>(position, builder.emit(size)), index);
  return position;
}

Value Lowering::buildReduction(ArrayRef<Size> shape, ArrayRef<Size> window,
                               Type elementType, Reduction kind, Formula term) {
  Value init = buildParallel(shape, elementType,
                             [&](ElementBuilder &builder, ValueRange) {
                               return buildIdentity(builder, kind, elementType);
                             });
  Shape loops(shape);
  llvm::append_range(loops, window);
  return buildGeneric(
      init, loops,
      [&](ElementBuilder &builder, ValueRange indices, Value accumulator) {
        return buildCombination(builder, kind, elementType, accumulator,
                                term(builder, indices));
      });
}

Value dyn::finishReduction(Lowering &lowering, Value sums, Type elementType,
                           Lowering::Formula count) {
  Type type = getElementTypeOrSelf(sums);
  if (!count && type == elementType)
    return sums;
  return lowering.buildParallel(
      lowering.getShapes().getShape(sums), elementType,
      [&](ElementBuilder &builder, ValueRange indices) {
        Value sum = builder.read(sums, indices);
        if (!count)
          return builder.convert(sum, type, elementType);
        Type wide = builder.getI64Type();
        Value terms =
            builder.make<arith::IndexCastOp>(wide, count(builder, indices));
        return builder.convert(builder.make<arith::DivFOp>(
                                   sum, builder.convert(terms, wide, type)),
                               type, elementType);
      });
}
