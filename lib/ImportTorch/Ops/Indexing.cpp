//===- Indexing.cpp -----------------------------------------------------===//
//
// Imports ops that read or write elements by their coordinates.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Indexing.h"
#include "../OpRegistry.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

Term torch::dropLeadingAxes(Term x, size_t rank) {
  return x.squeeze(getAxisRange(0, getRank(x) - static_cast<int64_t>(rank)));
}

static bool isWholeSlice(Node &node) {
  return (!node["start"] || node["start"].is(0)) && node["step"].is(1) &&
         (!node["end"] || node["end"].getLiteral() >= kMaxSize);
}

Term torch::applySlice(Node &node, Term x, int64_t axis) {
  if (isWholeSlice(node))
    return x;
  Value start = node["start"] ? node["start"].getSize() : node.index(0);
  Value end = node["end"] ? node["end"].getSize() : node.index(INT64_MAX);
  return x.slice(axis, start, end, node["step"].getSize());
}

Term torch::requireNonNegative(Term tensor, Term indices) {
  return requireAll(tensor, indices >= 0.0, "an index is negative");
}

//===----------------------------------------------------------------------===//
// Coordinates
//===----------------------------------------------------------------------===//

/// Returns, for each axis of `mask`, the coordinates at which it holds. It lies
/// over the axes of `x` from `first` on.
static SmallVector<Value> findCoordinates(Node &node, Term mask, Term x,
                                          int64_t first) {
  if (getRank(mask) == 0 || first + getRank(mask) > getRank(x))
    node.fail("cannot index " + toString(x.getType()) + " with the mask " +
              toString(mask.getType()));
  SizeBuilder sizes(node);
  mask = requireShape(sizes, mask,
                      ArrayRef(sizes.getShape(x)).slice(first, getRank(mask)),
                      "the mask");
  Term rows = node.wrap(node.makeOf<NonZeroOp>(node.getI64Type(), mask));
  return llvm::map_to_vector(
      llvm::seq(getRank(mask)), [&](int64_t axis) -> Value {
        return rows.slice(0, node.index(axis), node.index(axis + 1)).squeeze(0);
      });
}

static bool isMask(Term index) {
  Type type = index.getElementType();
  return type.isInteger(1) || type.isUnsignedInteger(8);
}

Coordinates Coordinates::ofIndices(Node &node, Argument indices, Term x) {
  Coordinates result{};
  int64_t axis = 0;
  for (Argument item : indices.getItems()) {
    if (!item) {
      ++axis;
      continue;
    }
    Term index = item.getTerm();
    SmallVector<Value> found =
        isMask(index)
            ? findCoordinates(node, index.to(node.getI1Type()), x, axis)
            : SmallVector<Value>{index.to(node.getI64Type())};
    for (Value coordinates : found) {
      result.axes.push_back(axis++);
      result.indices.push_back(coordinates);
    }
  }
  if (result.axes.empty() || result.axes.back() >= getRank(x))
    node.fail("needs between 1 and " + Twine(getRank(x)) + " indices");
  if (result.indices.size() > 1) {
    Value all = result.indices.front();
    for (Value index : llvm::drop_begin(result.indices))
      all = node.broadcast(all, node.getSizes(index));
    SmallVector<Value> sizes = node.getSizes(all);
    for (Value &index : result.indices)
      index = node.broadcast(index, sizes);
  }
  bool areNeighbours = result.axes.back() - result.axes.front() + 1 ==
                       static_cast<int64_t>(result.axes.size());
  result.place = areNeighbours ? result.axes.front() : 0;
  return result;
}

Coordinates Coordinates::ofDiagonal(Node &node, Term x) {
  SmallVector<int64_t> axes = {node["dim1"].getAxis(getRank(x)),
                               node["dim2"].getAxis(getRank(x))};
  int64_t offset = node["offset"].getInt();
  int64_t row = std::max<int64_t>(-offset, 0);
  int64_t column = std::max<int64_t>(offset, 0);
  SizeBuilder sizes(node);
  Size count =
      min(sizes.getDim(x, axes[0]) - row, sizes.getDim(x, axes[1]) - column);
  Term steps = countUpTo(node, sizes.emit(max(count, 0)));
  return {axes,
          {steps + toTerm(node, row), steps + toTerm(node, column)},
          getRank(x) - 2};
}

SmallVector<int64_t> Coordinates::getOrder(int64_t rank) const {
  SmallVector<int64_t> order = axes;
  order.append(dropAxes<int64_t>(getAxisRange(0, rank), axes));
  return order;
}

Term Coordinates::read(Term x) const {
  if (axes.size() == 1)
    return x.gather(indices.front(), axes.front());
  Term picked = x.transpose(getOrder(getRank(x)))
                    .apply<GatherNDOp>(indices, /*batch_axes=*/0);
  return moveAxes(picked, 0, place, getRank(indices.front()));
}

Term Coordinates::write(Term x, Term updates, ReductionAttr combiner) const {
  TensorBuilder &builder = x.getBuilder();
  Term first(builder, indices.front());
  SmallVector<Value> sizes = dropAxes<Value>(builder.getSizes(x), axes);
  llvm::SmallVector<Value> picked = builder.getSizes(first);
  sizes.insert(sizes.begin() + place, picked.begin(), picked.end());
  updates = dropLeadingAxes(updates, sizes.size());
  updates = {builder, builder.broadcast(updates, sizes)};

  // Along one inner axis, no transposed copy is needed.
  if (axes.size() == 1 && place > 0 && picked.size() == 1) {
    Value spread =
        builder.broadcast(first, ArrayRef(sizes).take_front(place + 1));
    return x.apply<ScatterElementsOp>(spread, updates, place, combiner);
  }
  SmallVector<int64_t> order = getOrder(getRank(x));
  updates = moveAxes(updates, place, 0, getRank(first));
  return x.transpose(order)
      .apply<ScatterNDOp>(indices, updates, combiner)
      .transpose(invertPermutationVector(order));
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

static Value importIndex(Node &node) {
  Term x = node[0].getOperand();
  return Coordinates::ofIndices(node, node[1], x).read(x);
}

static Value importDiagonal(Node &node) {
  Term x = node[0].getOperand();
  return Coordinates::ofDiagonal(node, x).read(x);
}

static Term getPositions(Node &node, StringRef name) {
  Term indices = node[name].getAs(node.getI64Type());
  return requireNonNegative(indices, indices);
}

static Value importEmbedding(Node &node) {
  Term table = node[0].getOperand();
  return table.gather(getPositions(node, "indices"), 0);
}

/// Takes back what `asVector` has added.
static Value restoreRank(Node &node, Term result) {
  return dropLeadingAxes(result, node.getResultType().getRank());
}

static Value importIndexSelect(Node &node) {
  Term x = asVector(node[0].getOperand());
  return restoreRank(node, x.gather(asVector(getPositions(node, "index")),
                                    node["dim"].getAxis(getRank(x))));
}

static Value importGather(Node &node) {
  // No indices fit any rank.
  if (llvm::is_contained(node.getResultType().shape, 0))
    return node.fill(node.getElementType(), 0, node["index"].getShape());
  Term x = asVector(node[0].getOperand());
  return restoreRank(
      node, x.apply<GatherElementsOp>(asVector(getPositions(node, "index")),
                                      node["dim"].getAxis(getRank(x))));
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

static Value importIndexPut(Node &node) {
  Term x = node[0].getOperand();
  Term values = node[2].getOperand();
  bool accumulates = node[3].getBool();
  std::vector<Argument> indices = node[1].getItems();
  // One value under a mask needs no coordinates.
  if (indices.size() == 1 && !accumulates && getRank(values) == 0 &&
      isMask(indices.front().getTerm())) {
    Term mask = indices.front().getAs(node.getI1Type());
    mask = mask.unsqueeze(getAxisRange(getRank(mask), getRank(x)));
    return where(broadcastOnto(mask, x), values, x);
  }
  Coordinates coordinates = Coordinates::ofIndices(node, node[1], x);
  if (!accumulates)
    return coordinates.write(x, values);
  Reduction kind =
      x.getElementType().isInteger(1) ? Reduction::Max : Reduction::Sum;
  x = asNumbers(x);
  return coordinates.write(x, asNumbers(values),
                           ReductionAttr::get(node.getContext(), kind));
}

static Value importDiagonalScatter(Node &node) {
  Term x = node[0].getOperand();
  Coordinates diagonal = Coordinates::ofDiagonal(node, x);
  return diagonal.write(x, node[1].getOperand());
}

static Value importSliceScatter(Node &node) {
  Term updates = node[1].getOperand();
  if (isWholeSlice(node))
    return updates;
  Term x = node[0].getOperand();
  int64_t axis = node["dim"].getAxis(getRank(x));
  Term positions = applySlice(node, countUpTo(node, x.getSize(axis)), 0);
  return Coordinates{{axis}, {positions}, axis}.write(x, updates);
}

static Value importSelectScatter(Node &node) {
  Term x = node[0].getOperand();
  int64_t axis = node["dim"].getAxis(getRank(x));
  Term position = node["index"].getTerm().unsqueeze(0);
  return Coordinates{{axis}, {position}, axis}.write(
      x, node[1].getOperand().unsqueeze(axis));
}

static Value importMaskedScatter(Node &node) {
  Term x = node[0].getOperand();
  Term mask = node[1].getAs(node.getI1Type());
  mask = node.wrap(node.broadcast(mask, node.getSizes(x)));
  SmallVector<Value> sizes = node.getSizes(mask);
  Term all = flatten(node.wrap(node.broadcast(x, sizes)));
  SmallVector<Value> positions = findCoordinates(node, flatten(mask), all, 0);
  Value count = node.getSize(positions.front(), 0);
  Term source = flatten(node[2].getOperand()).slice(0, node.index(0), count);
  return all.apply<ScatterNDOp>(positions, source, ReductionAttr())
      .reshape(sizes);
}

void torch::registerIndexingOps(OpRegistry &registry) {
  registry.addLinear("diagonal diagonal_copy", importDiagonal);
  registry.addLinear("diagonal_scatter", importDiagonalScatter);
  registry.addLinear("embedding", importEmbedding);
  registry.addLinear("gather", importGather);
  registry.addLinear("index.Tensor _unsafe_index.Tensor", importIndex);
  registry.addLinear("index_put _unsafe_index_put", importIndexPut);
  registry.addLinear("index_select", importIndexSelect);
  registry.addLinear("masked_scatter", importMaskedScatter);
  registry.addLinear("select_scatter", importSelectScatter);
  registry.addLinear("slice_scatter", importSliceScatter);
}
