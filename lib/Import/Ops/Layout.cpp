//===- Layout.cpp ---------------------------------------------------------===//
//
// Imports ops that rearrange or repeat all elements.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Value importReshape(Node &node) {
  Value input = node.getInput(0);
  SmallVector<Value> sizes = node.unpackSizes(node.getInput(1));
  if (node.getInt("allowzero", 0))
    return node.reshape(input, sizes);
  for (auto [size, original] : llvm::zip(sizes, node.getSizes(input))) {
    Value copies = node.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                                    size, node.index(0));
    size = node.createOrFold<arith::SelectOp>(copies, original, size);
  }
  return node.reshape(input, sizes);
}

static Value importFlatten(Node &node) {
  Value input = node.getInput(0);
  int64_t rank = getRank(input);
  int64_t axis = node.getInt("axis", 1) == rank ? rank : node.getAxis(rank, 1);
  SmallVector<Value> sizes = node.getSizes(input);
  return node.reshape(input,
                      {node.getProduct(ArrayRef(sizes).take_front(axis)),
                       node.getProduct(ArrayRef(sizes).drop_front(axis))});
}

/// Returns the axes that are an input or attribute, wrapped if negative.
static SmallVector<Value> getUnitAxes(Node &node, int64_t rank, bool areNew) {
  SmallVector<Value> axes =
      node.getSizeList("axes", 1, /*since=*/13).value_or(SmallVector<Value>());
  if (areNew)
    rank += static_cast<int64_t>(axes.size());
  SizeBuilder sizes(node);
  return llvm::map_to_vector(sizes.getValues(axes), [&](Size axis) {
    return sizes.emit(
        select(lt(axis, 0) && ge(axis, -rank), axis + rank, axis));
  });
}

static Value importSqueeze(Node &node) {
  Value input = node.getInput(0);
  SmallVector<Value> axes = getUnitAxes(node, getRank(input), /*areNew=*/false);
  if (axes.empty())
    return node.squeezeAll(input);
  auto constants = getConstantIntValues(getAsOpFoldResult(axes));
  return constants ? node.squeeze(input, *constants)
                   : node.make<DynamicSqueezeOp>(input, axes);
}

static Value importUnsqueeze(Node &node) {
  Value input = node.getInput(0);
  if (node.getOpset() >= 13 ? !node.hasInput(1) : !node.hasAttribute("axes"))
    node.fail("needs axes");
  SmallVector<Value> axes = getUnitAxes(node, getRank(input), /*areNew=*/true);
  auto constants = getConstantIntValues(getAsOpFoldResult(axes));
  return constants ? node.unsqueeze(input, *constants)
                   : node.make<DynamicUnsqueezeOp>(input, axes);
}

static Value importTranspose(Node &node) {
  Value input = node.getInput(0);
  auto reversed = llvm::to_vector(llvm::reverse(llvm::seq(getRank(input))));
  return node.transpose(input, node.getInts("perm", reversed));
}

static Value importConcat(Node &node) {
  SmallVector<Value> inputs = node.getInputs();
  return node.concat(inputs, node.getAxis(getRank(inputs.front())));
}

static Value importExpand(Node &node) {
  Value input = node.getInput(0);
  return node.broadcast(input, node.unpackSizes(node.getInput(1)));
}

static Value importTile(Node &node) {
  Value input = node.getInput(0);
  return node.tile(input, node.unpackSizes(node.getInput(1), getRank(input)));
}

/// Returns the attribute `blocksize` of an op on a batch of images.
static int64_t getBlockSize(Node &node, Value images) {
  if (getRank(images) != 4)
    node.fail("needs an input of rank 4, but has " +
              toString(images.getType()));
  int64_t block = node.getInt("blocksize");
  if (block < 1 || block > kMaxSize)
    node.refuse("the blocksize " + Twine(block) + " is out of range");
  return block;
}

/// Returns true if the place in a block varies more slowly than the depth.
static bool isBlockMajor(Node &node) {
  StringRef mode = node.getString("mode", "DCR");
  if (mode != "DCR" && mode != "CRD")
    node.refuse("the mode '" + mode + "' is not known");
  return mode == "DCR";
}

static Value importDepthToSpace(Node &node) {
  Value input = node.getInput(0);
  SizeBuilder sizes(node);
  Size block = sizes.getConstant(getBlockSize(node, input));
  Shape shape = sizes.getShape(input);
  auto [batch, channels, height, width] =
      std::tie(shape[0], shape[1], shape[2], shape[3]);
  Size depth = floorDiv(channels, block * block);
  input = sizes.guard(
      input, eq(depth * block * block, channels),
      {"{} channels do not form blocks of {} by {}", {channels, block, block}});

  auto rearrange = [&](ArrayRef<Size> parts, ArrayRef<int64_t> permutation) {
    return node.transpose(node.reshape(input, sizes.emit(parts)), permutation);
  };
  Value blocks = isBlockMajor(node)
                     ? rearrange({batch, block, block, depth, height, width},
                                 {0, 3, 4, 1, 5, 2})
                     : rearrange({batch, depth, block, block, height, width},
                                 {0, 1, 4, 2, 5, 3});
  return node.reshape(
      blocks, sizes.emit({batch, depth, height * block, width * block}));
}

static Value importSpaceToDepth(Node &node) {
  Value input = node.getInput(0);
  SizeBuilder sizes(node);
  Size block = sizes.getConstant(getBlockSize(node, input));
  Shape shape = sizes.getShape(input);
  auto [batch, channels, height, width] =
      std::tie(shape[0], shape[1], shape[2], shape[3]);
  Size rows = floorDiv(height, block);
  Size columns = floorDiv(width, block);
  input =
      sizes.guard(input, eq(rows * block, height) && eq(columns * block, width),
                  {"an image of {} by {} does not divide into blocks of {}",
                   {height, width, block}});
  Value blocks = node.reshape(
      input, sizes.emit({batch, channels, rows, block, columns, block}));
  blocks = isBlockMajor(node) ? node.transpose(blocks, {0, 3, 5, 1, 2, 4})
                              : node.transpose(blocks, {0, 1, 3, 5, 2, 4});
  return node.reshape(
      blocks, sizes.emit({batch, channels * block * block, rows, columns}));
}

void onnx::registerLayoutOps(OpRegistry &registry) {
  registry.add("Concat", importConcat);
  registry.add("DepthToSpace", importDepthToSpace);
  registry.add("Expand", importExpand);
  registry.add("Flatten", importFlatten);
  registry.add("Reshape", importReshape);
  registry.add("SpaceToDepth", importSpaceToDepth);
  registry.add("Squeeze", importSqueeze);
  registry.add("Tile", importTile);
  registry.add("Transpose", importTranspose);
  registry.add("Unsqueeze", importUnsqueeze);
}
