//===- Text.cpp -----------------------------------------------------------===//
//
// Imports ops on sequences of tokens.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Formulas.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

template <typename T>
static Term getTable(Node &node, ArrayRef<T> values, ArrayRef<int64_t> shape,
                     Type elementType) {
  auto type = RankedTensorType::get(shape, elementType);
  return {node, node.constant(DenseElementsAttr::get(type, values))};
}

/// Returns how often each row of `grams` occurs in each row of `tokens`.
static Term countGrams(Node &node, Term tokens, Term grams) {
  int64_t length = getTensorType(grams).getDimSize(1);
  SizeBuilder sizes(node);
  Size width = sizes.getDim(tokens, 1);
  int64_t skips = node.getInt("max_skip_count");
  if (skips < 0)
    node.refuse("max_skip_count cannot be " + Twine(skips));
  Size strides = min(width, length == 1 ? 1 : std::min(skips, kMaxSize) + 1);

  // The axes are stride, start, gram, and position in the gram.
  Term offsets = (countUpTo(node, sizes.emit(strides)) + 1).alignWithAxis(0, 4);
  offsets = offsets * countUpTo(node, node.index(length));
  Term positions =
      offsets + countUpTo(node, sizes.emit(width)).alignWithAxis(1, 4);
  Term isInside = positions < toTerm(node, sizes.emit(width));
  Term matches =
      isEqual(tokens.gather(where(isInside, positions, 0), 1), grams);
  return (matches & isInside)
      .to(node.getI32Type())
      .reduce(Reduction::Min, 4, /*keepAxes=*/false)
      .sum({1, 2}, /*keepAxes=*/false);
}

/// Returns the weighted counts of the pool's grams, each in its column.
static Term countPool(Node &node, Term tokens, StringRef mode) {
  SmallVector<int64_t> pool = node.getInts("pool_int64s");
  SmallVector<int64_t> columns = node.getInts("ngram_indexes");
  SmallVector<float> weights(columns.size(), 1);
  if (mode != "TF")
    weights = node.getFloats("weights", weights);
  // Where the grams of each length start in the pool.
  SmallVector<int64_t> starts = node.getInts("ngram_counts");
  starts.push_back(static_cast<int64_t>(pool.size()));
  if (starts.front() < 0 || !llvm::is_sorted(starts))
    node.refuse("ngram_counts must rise from 0 to the size of the pool");
  if (columns.empty() || *llvm::min_element(columns) < 0 ||
      *llvm::max_element(columns) >= kMaxSize)
    node.refuse("ngram_indexes must hold positions in the result");
  if (weights.size() != columns.size())
    node.refuse("needs as many weights as ngram_indexes");

  Type real = node.getF32Type();
  Type integer = node.getI64Type();
  Value width = node.index(*llvm::max_element(columns) + 1);
  Term result(node, node.fill(real, 0, {width, tokens.getSize(0)}));
  size_t end = 0;
  for (int64_t length : llvm::seq<int64_t>(1, starts.size())) {
    auto items = ArrayRef(pool).slice(starts[length - 1],
                                      starts[length] - starts[length - 1]);
    int64_t grams = static_cast<int64_t>(items.size()) / length;
    size_t first = std::exchange(end, end + grams);
    if (items.size() % length != 0 || end > columns.size())
      node.refuse("the pool does not fit ngram_counts and ngram_indexes");
    if (grams == 0 || length < getCount(node, "min_gram_length") ||
        length > getCount(node, "max_gram_length"))
      continue;
    Term counts = countGrams(node, tokens,
                             getTable(node, items, {grams, length}, integer))
                      .to(real);
    if (mode == "IDF")
      counts = minimum(counts, 1);
    counts = counts *
             getTable(node, ArrayRef(weights).slice(first, grams), grams, real);
    Term places =
        getTable(node, ArrayRef(columns).slice(first, grams), grams, integer);
    result = result.apply<ScatterElementsOp>(
        places, counts.transpose({1, 0}), /*axis=*/0,
        ReductionAttr::get(node.getContext(), Reduction::Sum));
  }
  return result.transpose({1, 0});
}

static Value importTfIdfVectorizer(Node &node) {
  StringRef mode = node.getString("mode");
  if (!llvm::is_contained({"TF", "IDF", "TFIDF"}, mode))
    node.refuse("mode cannot be '" + mode + "'");
  if (getRank(node.getInput(0)) == 1)
    return countPool(node, getTerm(node, 0).to(node.getI64Type()).unsqueeze(0),
                     mode)
        .squeeze(0);
  return countPool(node, getTermOfRank(node, 0, 2).to(node.getI64Type()), mode);
}

void onnx::registerTextOps(OpRegistry &registry) {
  registry.add("TfIdfVectorizer", importTfIdfVectorizer,
               "Integer tokens only; each is compared with the whole pool");
}
