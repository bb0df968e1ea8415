//===- Einsum.cpp ---------------------------------------------------------===//
//
// Einstein's summation, as transposes, sums and matrix products.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Formulas.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

namespace {
/// One for each axis. A letter is its own label. The axes under an ellipsis
/// count up to -1, so that they align as in broadcasting.
using Labels = SmallVector<int64_t>;

struct LabelledTerm {
  bool has(int64_t label) const { return llvm::is_contained(labels, label); }
  int64_t getAxis(int64_t label) const {
    return llvm::find(labels, label) - labels.begin();
  }
  SmallVector<int64_t> getAxes(ArrayRef<int64_t> some) const {
    return llvm::map_to_vector(some,
                               [&](int64_t label) { return getAxis(label); });
  }
  SmallVector<Value> getSizes(ArrayRef<int64_t> some) const {
    return llvm::map_to_vector(
        some, [&](int64_t label) { return term.getSize(getAxis(label)); });
  }
  /// Orders the axes by `order`, with a size of 1 for a label that is absent.
  Term arrange(ArrayRef<int64_t> order) const {
    SmallVector<int64_t> permutation;
    SmallVector<int64_t> added;
    for (auto [axis, label] : llvm::enumerate(order)) {
      if (has(label))
        permutation.push_back(getAxis(label));
      else
        added.push_back(axis);
    }
    return term.transpose(permutation).unsqueeze(added);
  }

  Term term;
  Labels labels;
};
} // namespace

template <typename... Parts>
static Labels join(const Parts &...parts) {
  Labels all;
  (llvm::append_range(all, parts), ...);
  return all;
}

/// An ellipsis in `text` stands for `unnamed` axes.
static Labels parseLabels(TensorBuilder &builder, StringRef text,
                          int64_t unnamed) {
  auto [before, after] = text.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) ||
      !llvm::all_of(after, llvm::isAlpha))
    builder.refuse("the equation has '" + text +
                   "', which is not letters and at most one ellipsis");
  return join(before, getAxisRange(text.contains("...") ? -unnamed : 0, 0),
              after);
}

/// Without an arrow, the result has the unnamed axes and then, in alphabetical
/// order, the letters that appear once.
static Labels getResultLabels(TensorBuilder &builder, StringRef equation,
                              const Labels &all) {
  int64_t unnamed = 0;
  for (int64_t label : all)
    unnamed = std::max(unnamed, -label);
  if (!equation.contains("->")) {
    Labels single = llvm::filter_to_vector(all, [&](int64_t label) {
      return label > 0 && llvm::count(all, label) == 1;
    });
    llvm::sort(single);
    return join(getAxisRange(-unnamed, 0), single);
  }
  Labels result = parseLabels(builder, equation.split("->").second, unnamed);
  for (int64_t label : result)
    if (!llvm::is_contained(all, label) || llvm::count(result, label) > 1)
      builder.refuse("the result's '" + Twine(static_cast<char>(label)) +
                     "' must appear once there, and in an input");
  return result;
}

/// Makes the labels distinct.
static LabelledTerm takeDiagonals(LabelledTerm operand) {
  TensorBuilder &builder = operand.term.getBuilder();
  for (int64_t label : Labels(operand.labels)) {
    SmallVector<int64_t> axes = getAxisRange(0, getRank(operand.term));
    llvm::sort(axes, [&](int64_t lhs, int64_t rhs) {
      return std::pair(operand.labels[lhs] != label, lhs) <
             std::pair(operand.labels[rhs] != label, rhs);
    });
    int64_t count = llvm::count(operand.labels, label);
    if (count == 1)
      continue;
    Term cube = operand.term.transpose(axes);
    SizeBuilder sizes(builder);
    Shape shape = sizes.getShape(cube);
    for (Size size : ArrayRef(shape).slice(1, count - 1))
      cube = guard(
          sizes, cube, eq(size, shape[0]),
          {"a diagonal cannot run along sizes {} and {}", {shape[0], size}});
    SmallVector<Value> indices(count, countUpTo(builder, cube.getSize(0)));
    llvm::erase(operand.labels, label);
    operand = {cube.apply<GatherNDOp>(indices, /*batch_axes=*/0),
               join(ArrayRef(label), operand.labels)};
  }
  return operand;
}

static LabelledTerm sumAllBut(const LabelledTerm &operand, const Labels &kept) {
  Labels summed;
  Labels left;
  for (int64_t label : operand.labels)
    (llvm::is_contained(kept, label) ? left : summed).push_back(label);
  return {operand.term.sum(operand.getAxes(summed), /*keepAxes=*/false), left};
}

/// Broadcasts `operand` against `other` along `labels`.
static void stretch(LabelledTerm &operand, const LabelledTerm &other,
                    const Labels &labels) {
  TensorBuilder &builder = operand.term.getBuilder();
  SmallVector<Value> sizes(operand.labels.size(), builder.index(1));
  bool mayDiffer = false;
  for (auto [axis, size] :
       llvm::zip_equal(operand.getAxes(labels), other.getSizes(labels))) {
    sizes[axis] = size;
    mayDiffer |= !isEqualConstantIntOrValue(size, operand.term.getSize(axis));
  }
  if (mayDiffer)
    operand.term = operand.term.apply<DynamicBroadcastOp>(sizes);
}

/// Multiplies two operands, and sums over the labels that are not `needed`.
static LabelledTerm contract(LabelledTerm lhs, LabelledTerm rhs,
                             const Labels &needed) {
  lhs = sumAllBut(lhs, join(needed, rhs.labels));
  rhs = sumAllBut(rhs, join(needed, lhs.labels));
  Labels batch;
  Labels rows;
  Labels inner;
  for (int64_t label : lhs.labels) {
    Labels &shared = llvm::is_contained(needed, label) ? batch : inner;
    (rhs.has(label) ? shared : rows).push_back(label);
  }
  Labels columns = llvm::filter_to_vector(
      rhs.labels, [&](int64_t label) { return !lhs.has(label); });
  Labels result = join(batch, rows, columns);
  if (inner.empty()) {
    Term left = lhs.arrange(result);
    return {left * rhs.arrange(result), result};
  }

  stretch(lhs, rhs, inner);
  stretch(rhs, lhs, inner);
  TensorBuilder &builder = lhs.term.getBuilder();
  auto toMatrices = [&](const LabelledTerm &operand, const Labels &first,
                        const Labels &second) {
    Term arranged = operand.arrange(join(batch, first, second));
    if (first.size() == 1 && second.size() == 1)
      return arranged;
    SmallVector<Value> sizes = operand.getSizes(batch);
    sizes.push_back(builder.getProduct(operand.getSizes(first)));
    sizes.push_back(builder.getProduct(operand.getSizes(second)));
    return arranged.reshape(sizes);
  };
  Term left = toMatrices(lhs, rows, inner);
  Term product = matmul(left, toMatrices(rhs, inner, columns));
  if (rows.size() == 1 && columns.size() == 1)
    return {product, result};
  SmallVector<Value> sizes = builder.getSizes(product);
  sizes.truncate(batch.size());
  sizes.append(lhs.getSizes(rows));
  sizes.append(rhs.getSizes(columns));
  return {product.reshape(sizes), result};
}

Term frontend::einsum(TensorBuilder &builder, std::string equation,
                      ValueRange inputs) {
  llvm::erase(equation, ' ');
  SmallVector<StringRef> texts;
  StringRef(equation).split("->").first.split(texts, ',');
  if (texts.size() != inputs.size())
    builder.refuse("the equation is for " + Twine(texts.size()) +
                   " inputs, but there are " + Twine(inputs.size()));

  SmallVector<LabelledTerm> operands;
  Labels all;
  for (auto [text, input] : llvm::zip_equal(texts, inputs)) {
    int64_t rank = getRank(input);
    Labels labels =
        parseLabels(builder, text, rank - llvm::count_if(text, llvm::isAlpha));
    if (static_cast<int64_t>(labels.size()) != rank)
      builder.fail("the equation has '" + text + "' for an input of rank " +
                   Twine(rank));
    all.append(labels);
    operands.push_back(takeDiagonals({Term(builder, input).widen(), labels}));
  }
  Labels result = getResultLabels(builder, equation, all);

  LabelledTerm product = operands.front();
  for (size_t next : llvm::seq<size_t>(1, operands.size())) {
    Labels needed = result;
    for (const LabelledTerm &later : llvm::drop_begin(operands, next + 1))
      needed.append(later.labels);
    product = contract(product, operands[next], needed);
  }
  return sumAllBut(product, result).arrange(result).toTypeOf(inputs.front());
}
