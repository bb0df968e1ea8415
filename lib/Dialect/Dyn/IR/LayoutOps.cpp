//===- LayoutOps.cpp ------------------------------------------------------===//
//
// Shape functions and formulas of the ops that rearrange elements.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "SizeLists.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::dyn;

//===----------------------------------------------------------------------===//
// ReshapeOp and DynamicReshapeOp
//===----------------------------------------------------------------------===//

static LogicalResult inferReshape(ShapeInference &shapes, Value input,
                                  ArrayRef<OpFoldResult> mixedSizes) {
  ShapeContext &context = shapes.getContext();
  Shape inputShape = shapes.getShape(input);
  Shape target = getValues(context, mixedSizes);
  auto cannotReshape = [&](StringRef reason) {
    return SizeMessage("cannot reshape ")
           << inputShape << " to " << target << ": " << reason;
  };

  Condition isValid = context.getTruth(true);
  Size wildcards = context.getConstant(0);
  Shape given;
  for (Size size : target) {
    isValid = isValid && ge(size, -1);
    wildcards = wildcards + select(eq(size, -1), 1, 0);
    given.push_back(select(eq(size, -1), 1, size));
  }
  shapes.require(isValid, cannotReshape("a size is below -1"));
  shapes.require(le(wildcards, 1), cannotReshape("more than one size is -1"));

  // Sizes from outside may be so large that their product wraps around.
  auto countSafely = [&](ArrayRef<Size> sizes) {
    return llvm::accumulate(
        sizes, context.getConstant(1),
        [](Size lhs, Size rhs) { return saturatingProduct(lhs, rhs); });
  };
  Condition hasNoZero = context.getTruth(true);
  for (Size size : given)
    hasNoZero = hasNoZero && ne(size, 0);
  shapes.require(eq(wildcards, 0) || hasNoZero,
                 cannotReshape("a size of -1 is ambiguous beside one of 0"));

  Size count = context.getProduct(inputShape);
  Size rest = floorDiv(count, context.getProduct(given));
  Shape shape = llvm::map_to_vector<4>(
      target, [&](Size size) { return select(eq(size, -1), rest, size); });
  Shape constants = llvm::filter_to_vector<4>(
      shape, [](Size size) { return size.getConstant().has_value(); });
  if (context.getProduct(shape) != count ||
      countSafely(constants).is(Interval().max))
    shapes.require(eq(countSafely(shape), count),
                   cannotReshape("the numbers of elements differ"));
  return shapes.addResult(shape);
}

LogicalResult ReshapeOp::inferShapes(ShapeInference &shapes) {
  return inferReshape(shapes, getInput(), getMixedSizes());
}

LogicalResult DynamicReshapeOp::inferShapes(ShapeInference &shapes) {
  return inferReshape(shapes, getInput(), getMixedSizes());
}

//===----------------------------------------------------------------------===//
// SqueezeOp, UnsqueezeOp and their dynamic forms
//===----------------------------------------------------------------------===//

namespace {
/// Relates the axes of a tensor to those that are left without some unit axes.
/// Which those are may be known only at run time.
class UnitAxes {
public:
  UnitAxes(ShapeContext &context, ArrayRef<OpFoldResult> mixedAxes)
      : context(context), axes(getValues(context, mixedAxes)) {
    for (Size axis : axes) {
      Size count = axis;
      for (Size other : axes)
        count = count - select(lt(other, axis), 1, 0);
      keptBefore.push_back(count);
    }
  }

  ArrayRef<Size> getAxes() const { return axes; }

  void requireValid(ShapeInference &shapes, int64_t rank) const {
    for (auto [position, axis] : llvm::enumerate(axes)) {
      shapes.require(ge(axis, 0) && lt(axis, rank),
                     {"axis {} is out of range for rank " + Twine(rank), axis});
      for (Size earlier : ArrayRef(axes).take_front(position))
        shapes.require(ne(axis, earlier), {"axis {} is given twice", axis});
    }
  }

  /// Returns `items` without those at the unit axes.
  template <typename T, typename ChooseFn>
  SmallVector<T, 4> drop(ArrayRef<T> items, ChooseFn choose) const {
    SmallVector<T, 4> kept(items.drop_back(axes.size()));
    forEachPlace(kept.size(), [&](size_t index, size_t place, Condition holds) {
      kept[index] = choose(holds, items[place], kept[index]);
    });
    return kept;
  }

  /// Returns `items` with `filler` inserted at the unit axes.
  template <typename T, typename ChooseFn>
  SmallVector<T, 4> insert(ArrayRef<T> items, T filler, ChooseFn choose) const {
    SmallVector<T, 4> all(items.size() + axes.size(), filler);
    forEachPlace(items.size(),
                 [&](size_t index, size_t place, Condition holds) {
                   all[place] = choose(holds, items[index], all[place]);
                 });
    return all;
  }

private:
  /// Visits each place among all axes that each kept axis may have, with the
  /// condition under which it has it.
  void forEachPlace(size_t numKept,
                    function_ref<void(size_t, size_t, Condition)> visit) const {
    for (int64_t index : llvm::seq<int64_t>(numKept)) {
      Size shift = context.getConstant(0);
      for (Size count : keptBefore)
        shift = shift + select(le(count, index), 1, 0);
      for (int64_t amount : llvm::seq<int64_t>(axes.size() + 1))
        visit(index, index + amount, eq(shift, amount));
    }
  }

  ShapeContext &context;
  Shape axes;
  /// For each unit axis, the number of other axes in front of it.
  Shape keptBefore;
};
} // namespace

static Size chooseSize(Condition condition, Size onTrue, Size onFalse) {
  return select(condition, onTrue, onFalse);
}

static LogicalResult inferSqueeze(ShapeInference &shapes, Value input,
                                  ArrayRef<OpFoldResult> axes) {
  Shape shape = shapes.getShape(input);
  if (axes.size() > shape.size())
    return shapes.reject("cannot squeeze " + Twine(axes.size()) +
                         " axes of a tensor of rank " + Twine(shape.size()));
  UnitAxes units(shapes.getContext(), axes);
  units.requireValid(shapes, static_cast<int64_t>(shape.size()));
  for (Size axis : units.getAxes()) {
    Size squeezed = shapes.getConstant(1);
    for (auto [place, size] : llvm::enumerate(shape))
      squeezed = select(eq(axis, static_cast<int64_t>(place)), size, squeezed);
    shapes.require(eq(squeezed, 1),
                   SizeMessage("cannot squeeze axis {} of ", axis) << shape);
  }
  return shapes.addResult(units.drop<Size>(shape, chooseSize));
}

static Value readSqueezed(ElementBuilder &builder, Value input,
                          ArrayRef<OpFoldResult> axes, ValueRange indices) {
  return builder.read(
      input, UnitAxes(builder.getShapes(), axes)
                 .insert<Value>(
                     llvm::to_vector(indices), builder.getIndex(0),
                     [&](auto... args) { return builder.choose(args...); }));
}

static LogicalResult inferUnsqueeze(ShapeInference &shapes, Value input,
                                    ArrayRef<OpFoldResult> axes) {
  Shape shape = shapes.getShape(input);
  UnitAxes units(shapes.getContext(), axes);
  units.requireValid(shapes, static_cast<int64_t>(shape.size() + axes.size()));
  return shapes.addResult(
      units.insert<Size>(shape, shapes.getConstant(1), chooseSize));
}

static Value readUnsqueezed(ElementBuilder &builder, Value input,
                            ArrayRef<OpFoldResult> axes, ValueRange indices) {
  return builder.read(
      input, UnitAxes(builder.getShapes(), axes)
                 .drop<Value>(llvm::to_vector(indices), [&](auto... args) {
                   return builder.choose(args...);
                 }));
}

LogicalResult SqueezeOp::inferShapes(ShapeInference &shapes) {
  return inferSqueeze(shapes, getInput(), getMixedAxes());
}

Value SqueezeOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return readSqueezed(builder, getInput(), getMixedAxes(), indices);
}

LogicalResult DynamicSqueezeOp::inferShapes(ShapeInference &shapes) {
  return inferSqueeze(shapes, getInput(), getMixedAxes());
}

Value DynamicSqueezeOp::buildElement(ElementBuilder &builder,
                                     ValueRange indices) {
  return readSqueezed(builder, getInput(), getMixedAxes(), indices);
}

LogicalResult UnsqueezeOp::inferShapes(ShapeInference &shapes) {
  return inferUnsqueeze(shapes, getInput(), getMixedAxes());
}

Value UnsqueezeOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return readUnsqueezed(builder, getInput(), getMixedAxes(), indices);
}

LogicalResult DynamicUnsqueezeOp::inferShapes(ShapeInference &shapes) {
  return inferUnsqueeze(shapes, getInput(), getMixedAxes());
}

Value DynamicUnsqueezeOp::buildElement(ElementBuilder &builder,
                                       ValueRange indices) {
  return readUnsqueezed(builder, getInput(), getMixedAxes(), indices);
}

//===----------------------------------------------------------------------===//
// TransposeOp
//===----------------------------------------------------------------------===//

LogicalResult TransposeOp::inferShapes(ShapeInference &shapes) {
  Shape shape = shapes.getShape(getInput());
  if (getPermutation().size() != shape.size())
    return shapes.reject("permutes " + Twine(getPermutation().size()) +
                         " axes, but the input has " + Twine(shape.size()));
  if (failed(shapes.checkAxes(getPermutation(), shape.size())))
    return failure();
  return shapes.addResult(applyPermutation(shape, getPermutation()));
}

Value TransposeOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return builder.read(
      getInput(), applyPermutation(llvm::to_vector(indices),
                                   invertPermutationVector(getPermutation())));
}

//===----------------------------------------------------------------------===//
// ConcatOp
//===----------------------------------------------------------------------===//

LogicalResult ConcatOp::inferShapes(ShapeInference &shapes) {
  if (getInputs().empty())
    return shapes.reject("needs at least one input");
  Shape first = shapes.getShape(getInputs().front());
  auto axis = static_cast<int64_t>(getAxis());
  if (failed(shapes.checkAxes(axis, first.size())))
    return failure();
  Shape shape = first;
  for (Value input : getInputs().drop_front()) {
    Shape next = shapes.getShape(input);
    if (next.size() != shape.size())
      return shapes.reject("cannot join ranks " + Twine(shape.size()) +
                           " and " + Twine(next.size()));
    Condition agrees = shapes.getContext().getTruth(true);
    for (int64_t other : llvm::seq<int64_t>(shape.size())) {
      if (other == axis)
        continue;
      agrees = agrees && eq(shape[other], next[other]);
      if (next[other].getConstant())
        shape[other] = next[other];
    }
    shapes.require(agrees, SizeMessage("cannot join ")
                               << first << " and " << next << " along axis "
                               << std::to_string(axis));
    shape[axis] = shape[axis] + next[axis];
  }
  return shapes.addResult(shape);
}

/// Finds the input by bisection. `offset` is where the first of them starts.
static Value readConcatenated(ElementBuilder &builder, ValueRange inputs,
                              int64_t axis, Size offset, ValueRange indices) {
  if (inputs.size() == 1) {
    SmallVector<Value> shifted = indices;
    shifted[axis] =
        builder.make<arith::SubIOp>(indices[axis], builder.emit(offset));
    return builder.read(inputs.front(), shifted);
  }
  ValueRange front = inputs.take_front(inputs.size() / 2);
  Size middle = offset;
  for (Value input : front)
    middle = middle + builder.getShapes().getDim(input, axis);
  return builder.branch(
      builder.make<arith::CmpIOp>(arith::CmpIPredicate::slt, indices[axis],
                                  builder.emit(middle)),
      [&] { return readConcatenated(builder, front, axis, offset, indices); },
      [&] {
        return readConcatenated(builder, inputs.drop_front(front.size()), axis,
                                middle, indices);
      });
}

Value ConcatOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return readConcatenated(builder, getInputs(), static_cast<int64_t>(getAxis()),
                          builder.getShapes().getConstant(0), indices);
}
