//===- Layout.cpp -------------------------------------------------------===//
//
// Imports views, and other ops that only move elements.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Loops.h"
#include "Indexing.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

static Value importIdentity(Node &node) { return node[0].getOperand(); }

static Value importConversion(Node &node) {
  // A conversion that the program asks for rounds at once.
  if (!node.isComplex())
    return node.roundTo(node[0].getTerm(), node.getElementType());
  if (node.getElementType().isInteger(1))
    node.refuse("cannot make booleans of complex numbers");
  return node[0].getOperand();
}

static Value importCopy(Node &node) {
  SmallVector<Value> sizes = node[0].getShape();
  return node.broadcast(dropLeadingAxes(node[1].getOperand(), sizes.size()),
                        sizes);
}

static Value importBitcast(Node &node) {
  Term x = asNumbers(node[0].getTerm());
  Type type = node.getElementType();
  return node.makeOf<BitcastOp>(type.isInteger(1) ? node.getI8Type() : type,
                                node.roundTo(x, x.getElementType()));
}

static Value importView(Node &node) {
  Term x = node[0].getOperand();
  return x.reshape(node[1].getSizes());
}

static Value importPermute(Node &node) {
  Term x = node[0].getOperand();
  return x.transpose(node.normalizeAxes(node[1].getInts(), getRank(x)));
}

static Value importExpand(Node &node) {
  Term x = node[0].getOperand();
  // -1 keeps a size, as 1 does in a broadcast.
  return node.broadcast(
      x, llvm::map_to_vector(node[1].getItems(), [&](Argument size) {
        return size.is(-1) ? node.index(1) : size.getSize();
      }));
}

static Value importBroadcastInDim(Node &node) {
  SmallVector<Value> sizes = node[1].getSizes();
  auto added = dropAxes<int64_t>(
      getAxisRange(0, static_cast<int64_t>(sizes.size())), node[2].getInts());
  return node.broadcast(node[0].getOperand().unsqueeze(added), sizes);
}

/// Drops those of the axes that tracing has found to be 1.
static Value importSqueeze(Node &node) {
  TorchType type = node[0].getTyped().type;
  SmallVector<int64_t> given =
      llvm::map_to_vector(node[1].getItems(), [&](Argument axis) {
        return axis.getAxis(type.getRank());
      });
  return node[0].getOperand().squeeze(llvm::filter_to_vector(
      getAxisRange(0, type.getRank()), [&](int64_t axis) {
        return type.shape[axis] == 1 &&
               (!node[1] || llvm::is_contained(given, axis));
      }));
}

static Value importUnsqueeze(Node &node) {
  Term x = node[0].getOperand();
  return x.unsqueeze(node[1].getAxis(getRank(x) + 1));
}

static Value importSlice(Node &node) {
  Term x = node[0].getOperand();
  return applySlice(node, x, node["dim"].getAxis(getRank(x)));
}

static Value importSelect(Node &node) {
  Term x = node[0].getOperand();
  return readStep(node, x, node[1].getAxis(getRank(x)), node[2].getSize());
}

static SmallVector<Value> importSplit(Node &node) {
  Term x = node[0].getOperand();
  return node.split(x, node[2].getAxis(getRank(x)), node[1].getSizes());
}

static Value importCat(Node &node) {
  int64_t rank = node.getResultType().getRank();
  SmallVector<Value> parts;
  // An empty vector goes with tensors of any rank.
  for (Argument part : node[0].getItems())
    if (part.getTyped().type.getRank() == rank)
      parts.push_back(part.getOperand());
  if (parts.empty())
    node.fail("needs a tensor");
  if (parts.size() == 1)
    return parts.front();
  return node.concat(parts, node[1].getAxis(rank));
}

static Value importStack(Node &node) {
  int64_t axis = node[1].getAxis(node.getResultType().getRank());
  SmallVector<Value> parts;
  for (Argument part : node[0].getItems())
    parts.push_back(part.getOperand().unsqueeze(axis));
  if (parts.empty())
    node.fail("needs a tensor");
  return node.concat(parts, axis);
}

static Value importFlip(Node &node) {
  Value x = node[0].getOperand();
  for (Argument axis : node[1].getItems())
    if (getRank(x) > 0)
      x = reverseAxis(node, x, axis.getAxis(getRank(x)));
  return x;
}

static Value importRepeat(Node &node) {
  Term x = node[0].getOperand();
  int64_t added = node.getResultType().getRank() - getRank(x);
  x = x.unsqueeze(getAxisRange(0, added));
  return node.tile(x, node[1].getSizes());
}

/// The pads come in pairs, from the last axis on.
static Value pad(Node &node, PadMode mode) {
  Term x = node[0].getOperand();
  SmallVector<Value> pads = node[1].getSizes();
  SmallVector<Value> low(getRank(x), node.index(0));
  SmallVector<Value> high = low;
  if (pads.size() > 2 * low.size())
    node.fail("has more pads than axes");
  for (size_t pair : llvm::seq(pads.size() / 2)) {
    low.rbegin()[pair] = pads[2 * pair];
    high.rbegin()[pair] = pads[2 * pair + 1];
  }
  if (mode == PadMode::Constant || mode == PadMode::Wrap) {
    Argument value = node["value"];
    bool hasValue = mode == PadMode::Constant && value && !value.is(0);
    return node.pad(x, low, high, mode,
                    hasValue ? value.getOperand() : Value());
  }
  // These may repeat elements that a negative pad removes.
  SizeBuilder sizes(node);
  auto limit = [&](ValueRange amounts, Size (*bound)(Size, SizeOperand)) {
    return llvm::map_to_vector(amounts, [&](Value amount) {
      return sizes.emit(bound(sizes.getValue(amount), 0));
    });
  };
  auto padBy = [&](Value tensor, Size (*bound)(Size, SizeOperand),
                   PadMode how) {
    SmallVector<Value> before = limit(low, bound);
    return node.pad(tensor, before, limit(high, bound), how);
  };
  return padBy(padBy(x, max, mode), min, PadMode::Constant);
}

template <PadMode Mode>
static Value importPad(Node &node) {
  return pad(node, Mode);
}

static Value importAnyPad(Node &node) {
  return pad(node, llvm::StringSwitch<PadMode>(node["mode"].getString())
                       .Case("reflect", PadMode::Reflect)
                       .Case("replicate", PadMode::Edge)
                       .Case("circular", PadMode::Wrap)
                       .Default(PadMode::Constant));
}

static Value importUnfold(Node &node) {
  Term x = node[0].getOperand();
  Value size = node["size"].getSize();
  if (getRank(x) == 0)
    return x.fill(size);
  int64_t axis = node[1].getAxis(getRank(x));
  Value step = node["step"].getSize();
  SizeBuilder sizes(node);
  Size room = sizes.getDim(x, axis) - sizes.getValue(size);
  x = guard(sizes, x, ge(room, 0),
            {"a window of {} does not fit a size of {}",
             {sizes.getValue(size), sizes.getDim(x, axis)}});
  Size count = floorDiv(max(room, 0), max(sizes.getValue(step), 1)) + 1;
  Term starts = countUpTo(node, sizes.emit(count)).unsqueeze(1);
  starts = starts * toTerm(node, step);
  return moveAxes(x.gather(starts + countUpTo(node, size), axis), axis + 1,
                  getRank(x));
}

/// The operand must be its whole storage, in row-major order.
static Value importAsStrided(Node &node) {
  Term storage = flatten(node[0].getOperand());
  SmallVector<Value> sizes = node[1].getSizes();
  auto rank = static_cast<int64_t>(sizes.size());
  Term positions = node[3] ? node[3].getTerm() : toTerm(node, int64_t{0});
  for (auto [axis, stride] : llvm::zip(llvm::seq(rank), node[2].getItems())) {
    Term steps = countAlong(node, node.getI64Type(), sizes[axis], axis, rank);
    positions = positions + steps * stride.getTerm();
  }
  return storage.gather(positions, 0);
}

void torch::registerLayoutOps(OpRegistry &registry) {
  registry.addLinear("_to_copy prims::convert_element_type", importConversion);
  registry.addLinear("alias clone detach lift_fresh lift_fresh_copy "
                     "prims::device_put prims::view_of scalar_tensor",
                     importIdentity);
  registry.addLinear("as_strided", importAsStrided);
  registry.addLinear("cat", importCat);
  registry.addLinear("constant_pad_nd", importPad<PadMode::Constant>);
  registry.addLinear("copy", importCopy);
  registry.addLinear("expand", importExpand);
  registry.addLinear("flip", importFlip);
  registry.addLinear("pad", importAnyPad);
  registry.addLinear("permute permute_copy prims::transpose", importPermute);
  registry.addLinear("prims::broadcast_in_dim", importBroadcastInDim);
  registry.addLinear("reflection_pad1d reflection_pad2d reflection_pad3d",
                     importPad<PadMode::Reflect>);
  registry.addLinear("repeat", importRepeat);
  registry.addLinear("replication_pad1d replication_pad2d replication_pad3d",
                     importPad<PadMode::Edge>);
  registry.addLinear("select.int select_copy.int", importSelect);
  registry.addLinear("slice.Tensor slice_copy.Tensor", importSlice);
  registry.addLinear("split_with_sizes", importSplit);
  registry.addLinear("squeeze prims::squeeze", importSqueeze);
  registry.addLinear("stack", importStack);
  registry.addLinear("unfold", importUnfold);
  registry.addLinear("unsqueeze", importUnsqueeze);
  registry.addLinear("view view_copy _unsafe_view prims::reshape", importView);
  registry.add("view.dtype view_copy.dtype", importBitcast);
}
