//===- Rings.cpp ----------------------------------------------------------===//
//
// Runs a chain with sliding windows, one row of its result at a time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rings.h"

using namespace mlir;
using namespace mlir::dyn;

/// A share is this many times as tall as the rows that it computes again.
static constexpr int64_t kRowsPerRepeatedRow = 16;

static Window getWindow(const Stage &stage) {
  return stage.window.value_or(Window());
}

Rings::Rings(ImplicitLocOpBuilder &host, const Chain &chain)
    : ChainLoops(host, chain), chain(chain) {
  IndexBuilder math(host);
  int64_t reach = 1;
  int64_t stride = 1;
  int64_t wantedRows = 1;
  for (const Stage &stage : llvm::reverse(llvm::drop_end(chain))) {
    reach = getWindow(stage).countRowsFor(reach);
    stride *= getWindow(stage).stride;
    ringSizes[&stage] = static_cast<int64_t>(llvm::PowerOf2Ceil(reach));
    wantedRows =
        std::max(wantedRows, kRowsPerRepeatedRow * (reach - stride) / stride);
  }
  splitIntoShares(host, rows, math.constant(wantedRows));
  for (const Stage &stage : llvm::drop_end(chain))
    allocate(host, stage, math.constant(ringSizes.at(&stage)));
}

void Rings::buildShare(ImplicitLocOpBuilder &builder, Value share,
                       function_ref<void()> buildStages) {
  IndexBuilder math(builder);
  std::pair<Value, Value> range = math.getShare(rows, share, shares);
  math.repeat(range.first, range.second, math.constant(1), [&](Value number) {
    Value done = math.subtract(number, range.first);
    Value row = math.takeDigit(number, rowSizes.back());
    image.resize(rowSizes.size() - 1);
    for (size_t axis : llvm::reverse(llvm::seq(image.size())))
      image[axis] = math.takeDigit(number, rowSizes[axis]);
    findNewRows(builder, row,
                arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                      math.minimum(done, row),
                                      math.constant(0)));
    buildStages();
  });
}

/// `isFirst` says that the rings hold nothing of this image yet.
void Rings::findNewRows(ImplicitLocOpBuilder &builder, Value row,
                        Value isFirst) {
  IndexBuilder math(builder);
  // What this row of the result needs, and the end of what the one before did.
  Value begin = row;
  Value end = math.add(row, math.constant(1));
  Value endBefore = row;
  newRows[&chain.back()] = {begin, end};
  for (const Stage &stage : llvm::reverse(llvm::drop_end(chain))) {
    Window window = getWindow(stage);
    Value height = math.get(stage.kernel.getSizes()[stage.rowAxes.back()]);
    auto follow = [&](Value reader, int64_t offset) {
      Value position =
          math.add(math.multiply(reader, math.constant(window.stride)),
                   math.constant(offset));
      for (auto [value, factor] : window.shifts)
        position =
            math.add(position, math.multiply(value, math.constant(factor)));
      return math.minimum(
          builder.createOrFold<arith::MaxSIOp>(position, math.constant(0)),
          height);
    };
    begin = follow(begin, window.first);
    end = follow(end, window.last + 1 - window.stride);
    endBefore = follow(endBefore, window.last + 1 - window.stride);
    Value from = arith::SelectOp::create(builder, isFirst, begin,
                                         math.maximum(begin, endBefore));
    newRows[&stage] = {from, math.maximum(from, end)};
  }
}

void Rings::buildRuns(ImplicitLocOpBuilder &builder, const Stage &stage, size_t,
                      RunBuilder body) {
  IndexBuilder math(builder);
  auto [from, to] = newRows.at(&stage);
  math.repeat(from, math.multiply(to, countIfFilled(math, stage)),
              math.constant(1),
              [&](Value row) { body(image, row, math.constant(1)); });
}

Value Rings::locate(ImplicitLocOpBuilder &builder, Value result,
                    ValueRange indices) const {
  IndexBuilder math(builder);
  const Stored &held = stored.at(result);
  SmallVector<Value> position = indices;
  SmallVector<OpFoldResult> sizes = held.sizes;
  for (int64_t axis : held.stage->rowAxes) {
    int64_t kept =
        axis == held.stage->rowAxes.back() ? ringSizes.at(held.stage) : 1;
    position[axis] = math.remainder(position[axis], math.constant(kept));
    sizes[axis] = builder.getIndexAttr(kept);
  }
  return math.linearize(position, sizes, slot);
}
