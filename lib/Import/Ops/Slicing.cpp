//===- Slicing.cpp --------------------------------------------------------===//
//
// Imports ops that take, pad, reverse or replace ranges of a tensor.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Term.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

namespace {
/// The axes that an op's other lists refer to. If they are known only at run
/// time, the op works on every axis, and leaves alone those that are not
/// listed.
class AxisList {
public:
  /// Makes `input` check the axes.
  AxisList(Node &node, Value &input, ValueRange given) : sizes(node) {
    int64_t rank = getRank(input);
    for (Size axis : sizes.getValues(given)) {
      input = sizes.guard(
          input, ge(axis, -rank) && lt(axis, rank),
          {"axis {} is out of range for rank " + Twine(rank), axis});
      axis = select(lt(axis, 0), axis + rank, axis);
      for (Size earlier : listed)
        input = sizes.guard(input, ne(axis, earlier),
                            {"axis {} is given twice", axis});
      listed.push_back(axis);
    }
    for (int64_t axis : llvm::seq(rank))
      if (llvm::any_of(listed,
                       [&](Size item) { return !eq(item, axis).isFalse(); }))
        candidates.push_back(axis);
  }

  /// Returns the axes that may be listed, in ascending order.
  ArrayRef<int64_t> getCandidates() const { return candidates; }

  /// Returns, for each of `axes`, its item of `list`, or else `neutral`.
  SmallVector<Value> arrange(ValueRange list, ArrayRef<int64_t> axes,
                             int64_t neutral) {
    return llvm::map_to_vector(axes, [&](int64_t axis) {
      Size chosen = sizes.getConstant(neutral);
      for (auto [itemAxis, item] : llvm::zip_equal(listed, list)) {
        if (itemAxis.is(axis))
          return item;
        chosen = select(eq(itemAxis, axis), sizes.getValue(item), chosen);
      }
      return sizes.emit(chosen);
    });
  }

private:
  SizeBuilder sizes;
  Shape listed;
  SmallVector<int64_t> candidates;
};
} // namespace

static SmallVector<Value> getLeadingAxes(Node &node, int64_t count) {
  return node.indices(llvm::to_vector(llvm::seq(count)));
}

/// Returns the length of the inputs from the second on, which all have the
/// same.
static int64_t getCommonLength(Node &node) {
  for (size_t position :
       llvm::seq<size_t>(1, std::max<size_t>(node.getNumInputs(), 1)))
    if (Value list = node.getOptionalInput(position);
        list && getTensorType(list).hasStaticShape())
      return static_cast<int64_t>(node.unpackSizes(list).size());
  return static_cast<int64_t>(node.unpackSizes(node.getInput(1)).size());
}

static Value importSlice(Node &node) {
  Value input = node.getInput(0);
  bool hasInputs = node.getOpset() >= 10;
  int64_t count = hasInputs
                      ? getCommonLength(node)
                      : static_cast<int64_t>(node.getInts("starts").size());
  auto getList = [&](StringRef name, size_t position) {
    if (hasInputs)
      return node.unpackSizes(node.getInput(position), count);
    SmallVector<Value> list = node.indices(node.getInts(name));
    if (static_cast<int64_t>(list.size()) != count)
      node.fail("needs as many " + name + " as starts");
    return list;
  };
  SmallVector<Value> starts = getList("starts", 1);
  SmallVector<Value> ends = getList("ends", 2);
  bool hasAxes = hasInputs ? node.hasInput(3) : node.hasAttribute("axes");
  AxisList list(node, input,
                hasAxes ? getList("axes", 3) : getLeadingAxes(node, count));
  SmallVector<Value> steps = hasInputs && node.hasInput(4)
                                 ? getList("steps", 4)
                                 : SmallVector<Value>(count, node.index(1));

  ArrayRef<int64_t> axes = list.getCandidates();
  starts = list.arrange(starts, axes, 0);
  ends = list.arrange(ends, axes, Interval().max);
  return node.make<DynamicSliceOp>(input, axes, starts, ends,
                                   list.arrange(steps, axes, 1));
}

static SmallVector<Value> importSplit(Node &node) {
  Value input = node.getInput(0);
  int64_t axis = node.getAxis(getRank(input), 0);
  auto count = static_cast<int64_t>(node.getNumOutputs());
  if (count == 0 || node.getInt("num_outputs", count) != count)
    node.fail("has " + Twine(count) +
              " outputs, but must have num_outputs, and at least one");
  if (node.hasInput(1))
    return node.split(input, axis, node.unpackSizes(node.getInput(1), count));
  if (node.hasAttribute("split")) {
    SmallVector<Value> given = node.indices(node.getInts("split"));
    if (static_cast<int64_t>(given.size()) != count)
      node.fail("has " + Twine(count) + " outputs for " + Twine(given.size()) +
                " sizes");
    return node.split(input, axis, given);
  }

  SizeBuilder sizes(node);
  Size total = sizes.getDim(input, axis);
  if (node.getOpset() < 18)
    return node.split(input, axis,
                      sizes.emit(Shape(count, floorDiv(total, count))));
  Shape parts(count, ceilDiv(total, count));
  parts.back() = total - parts.front() * (count - 1);
  return node.split(input, axis, sizes.emit(parts));
}

static Value importPad(Node &node) {
  Value input = node.getInput(0);
  StringRef name = node.getString("mode", "constant");
  std::optional<PadMode> mode = symbolizePadMode(name);
  if (!mode)
    node.refuse("the mode '" + name + "' is not known");
  SmallVector<Value> axes = node.hasInput(3)
                                ? node.unpackSizes(node.getInput(3))
                                : getLeadingAxes(node, getRank(input));
  auto count = static_cast<int64_t>(axes.size());

  SmallVector<Value> pads;
  Value value;
  if (node.getOpset() >= 11) {
    pads = node.unpackSizes(node.getInput(1), 2 * count);
    // Some exporters give an empty tensor for a value that is left out.
    if (mode == PadMode::Constant && node.hasInput(2) &&
        !llvm::is_contained(getTensorType(node.getInput(2)).getShape(), 0))
      value = node.getOnlyElement(node.getInput(2));
  } else {
    pads = node.indices(node.getInts("pads"));
    if (static_cast<int64_t>(pads.size()) != 2 * count)
      node.fail("has " + Twine(pads.size()) + " pads for " + Twine(count) +
                " axes");
    if (mode == PadMode::Constant && node.hasAttribute("value"))
      value =
          node.convert(node.scalar(node.getF32Type(), node.getFloat("value")),
                       getElementTypeOrSelf(input));
  }

  AxisList list(node, input, axes);
  auto allAxes = llvm::to_vector(llvm::seq(getRank(input)));
  SmallVector<Value> low =
      list.arrange(ArrayRef(pads).take_front(count), allAxes, 0);
  return node.pad(input, low,
                  list.arrange(ArrayRef(pads).drop_front(count), allAxes, 0),
                  *mode, value);
}

static Value importCenterCropPad(Node &node) {
  Value input = node.getInput(0);
  int64_t rank = getRank(input);
  SmallVector<int64_t> axes =
      node.getInts("axes", llvm::to_vector(llvm::seq(rank)));
  SmallVector<Value> wanted =
      node.unpackSizes(node.getInput(1), static_cast<int64_t>(axes.size()));
  AxisList list(node, input, node.indices(axes));

  SizeBuilder sizes(node);
  SmallVector<Value> low(rank, node.index(0));
  SmallVector<Value> high = low;
  for (auto [axis, size] :
       llvm::zip_equal(list.getCandidates(),
                       list.arrange(wanted, list.getCandidates(), 0))) {
    // Of an odd difference, the end gains or loses the larger half.
    Size growth = sizes.getValue(size) - sizes.getDim(input, axis);
    Size before =
        select(lt(growth, 0), ceilDiv(growth, 2), floorDiv(growth, 2));
    low[axis] = sizes.emit(before);
    high[axis] = sizes.emit(growth - before);
  }
  return node.pad(input, low, high);
}

/// Returns an input that has one length or position for each item of a batch,
/// as a column that checks this.
static Term getOnePerItem(Node &node, size_t position, Size batch,
                          SizeBuilder &sizes, StringRef noun) {
  Value list = node.convert(node.getInput(position), node.getI64Type());
  if (getRank(list) != 1)
    node.fail("needs a vector of " + noun + ", but has " +
              toString(list.getType()));
  Size count = sizes.getDim(list, 0);
  list = sizes.guard(list, eq(count, batch),
                     {"has {} " + noun + " for a batch of {}", {count, batch}});
  Size least = sizes.getValue(node.unpackSize(
      node.reduce(Reduction::Min, list, 0, /*keepAxes=*/false)));
  list = sizes.guard(list, ge(least, 0), {"has {} among its " + noun, least});
  return Term(node, list).unsqueeze(1);
}

static Value importReverseSequence(Node &node) {
  Term input(node, node.getInput(0));
  int64_t batchAxis = node.getInt("batch_axis", 1);
  if ((batchAxis != 0 && batchAxis != 1) ||
      node.getInt("time_axis", 0) != 1 - batchAxis)
    node.refuse(
        "the batch_axis and the time_axis must be 0 and 1, in either order");
  if (getRank(input) < 2)
    node.fail("needs an input of rank 2 or more, but has " +
              toString(input.getType()));
  auto batchFirst = llvm::to_vector(llvm::seq(getRank(input)));
  std::swap(batchFirst[0], batchFirst[batchAxis]);

  SizeBuilder sizes(node);
  Term lengths =
      getOnePerItem(node, 1, sizes.getDim(input, batchAxis), sizes, "lengths");
  Term steps(node,
             node.arange(node.getI64Type(), input.getSize(1 - batchAxis)));
  Value sources = node.select(steps < lengths, lengths - 1 - steps, steps);
  return input.transpose(batchFirst)
      .apply<GatherNDOp>(ValueRange(sources), /*batch_axes=*/1)
      .transpose(batchFirst);
}

static Value importTensorScatter(Node &node) {
  Value cache = node.getInput(0);
  Value update = node.getInput(1);
  int64_t axis = node.getAxis(getRank(cache), -2);
  StringRef mode = node.getString("mode", "linear");
  if (mode != "linear" && mode != "circular")
    node.refuse("the mode '" + mode + "' is not known");
  if (axis == 0 || getRank(update) != getRank(cache))
    node.fail("needs a cache and an update of one rank, and an axis other than "
              "the batch");

  SizeBuilder sizes(node);
  Shape whole = sizes.getShape(cache);
  Shape part = sizes.getShape(update);
  Condition fits = le(part[axis], whole[axis]);
  for (auto [have, want] :
       llvm::zip_equal(dropAxes<Size>(part, axis), dropAxes<Size>(whole, axis)))
    fits = fits && eq(have, want);
  update = sizes.guard(
      update, fits, SizeMessage("cannot write ") << part << " into " << whole);

  Term positions(node,
                 node.arange(node.getI64Type(), node.getSize(update, axis)));
  if (node.hasInput(2))
    positions =
        (positions + getOnePerItem(node, 2, whole[0], sizes, "write indices"))
            .unsqueeze(llvm::to_vector(llvm::seq<int64_t>(1, axis)));
  if (mode == "circular")
    positions = positions % node.packSizes(node.getSize(cache, axis), {});
  Value indices = node.broadcast(
      positions, sizes.emit(ArrayRef(part).take_front(axis + 1)));
  return node.make<ScatterElementsOp>(cache, indices, update, axis,
                                      ReductionAttr());
}

void onnx::registerSlicingOps(OpRegistry &registry) {
  registry.add("CenterCropPad", importCenterCropPad);
  registry.add("Pad", importPad);
  registry.add("ReverseSequence", importReverseSequence);
  registry.add("Slice", importSlice);
  registry.add("Split", importSplit);
  registry.add("TensorScatter", importTensorScatter);
}
