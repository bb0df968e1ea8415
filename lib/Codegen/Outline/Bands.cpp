//===- Bands.cpp ----------------------------------------------------------===//
//
// Splits the rows of a chain into shares for threads, and those into bands.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bands.h"

#include "DynTensor/Dialect/RT/RTOps.h"
#include "Vectorize/IndexBuilder.h"

using namespace mlir;
using namespace mlir::dyn;

/// What passes between the stages for one band: half of a small second cache.
static constexpr int64_t kBandElements = int64_t(1) << 16;
/// A multiple of the heights of tiles.
static constexpr int64_t kBandStep = 24;
/// Weights beyond this size do not stay in the cache, so bands are taller.
static constexpr int64_t kCachedWeightBytes = int64_t(512) << 10;
static constexpr int64_t kGranule = 6;
/// Lets the other threads make up for one that is held up.
static constexpr int64_t kMaxSharesPerThread = 4;

/// Returns the product of the sizes that do not number rows.
static Value countRowElements(IndexBuilder &builder, const Stage &stage) {
  Value count = builder.constant(1);
  for (auto [axis, size] : llvm::enumerate(stage.kernel.getSizes()))
    if (!llvm::is_contained(stage.rowAxes, static_cast<int64_t>(axis)))
      count = builder.multiply(count, size);
  return count;
}

Bands::Bands(ImplicitLocOpBuilder &host, const Chain &chain) {
  IndexBuilder math(host);
  SmallVector<OpFoldResult> sizes = chain.back().kernel.getSizes();
  rows = math.constant(1);
  for (int64_t axis : chain.back().rowAxes) {
    rowSizes.push_back(math.get(sizes[axis]));
    rows = math.multiply(rows, sizes[axis]);
  }
  Value passed = math.constant(1);
  for (const Stage &stage : llvm::drop_end(chain))
    passed = math.add(passed, countRowElements(math, stage));

  int64_t minSteps = countWeightBytes(chain) > kCachedWeightBytes ? 2 : 1;
  Value steps = math.divide(math.constant(kBandElements / kBandStep), passed);
  bandRows = math.multiply(math.maximum(steps, math.constant(minSteps)),
                           math.constant(kBandStep));
  granule = math.clamp(rowSizes.back(), 1, kGranule);
  granules = math.ceilDivide(rows, granule);
  Value threads = dynrt::CallOp::create(host, host.getIndexType(),
                                        "thread_count", ValueRange())
                      .getResult(0);
  Value rounds = math.clamp(math.divide(rows, math.multiply(threads, bandRows)),
                            1, kMaxSharesPerThread);
  shares = math.minimum(math.multiply(threads, rounds), granules);
  // An odd pitch spreads the planes of a band over the sets of the cache.
  pitch = math.add(math.minimum(bandRows, rows), math.constant(1));

  auto type = RankedTensorType::get(
      SmallVector<int64_t>(3, ShapedType::kDynamic), host.getF32Type());
  for (const Stage &stage : llvm::drop_end(chain)) {
    Value elements = countRowElements(math, stage);
    Value scratch = dynrt::CallOp::create(host, type, "scratch",
                                          ValueRange{shares, pitch, elements})
                        .getResult(0);
    slots[stage.kernel.getResult()] = {&stage, stage.kernel.getSizes(),
                                       scratch};
  }
}

void Bands::buildLoops(ImplicitLocOpBuilder &builder, Value part, Value parts,
                       function_ref<void()> body) {
  IndexBuilder math(builder);
  auto [firstShare, endShare] = math.getShare(shares, part, parts);
  // A part does its shares one after the other, so one slot serves them all.
  share = firstShare;
  math.repeat(firstShare, endShare, math.constant(1), [&](Value current) {
    auto [first, last] = math.getShare(granules, current, shares);
    Value end = math.minimum(math.multiply(last, granule), rows);
    math.repeat(math.multiply(first, granule), end, bandRows, [&](Value row) {
      firstRow = row;
      endRow = math.minimum(math.add(row, bandRows), end);
      body();
    });
  });
}

void Bands::buildRuns(ImplicitLocOpBuilder &builder, const Stage &stage,
                      size_t innerAxes,
                      function_ref<void(ValueRange, Value, Value)> body) {
  IndexBuilder math(builder);
  Value runLength = math.constant(1);
  for (Value size : ArrayRef(rowSizes).take_back(innerAxes))
    runLength = math.multiply(runLength, size);
  // A stage with empty rows has no runs.
  Value hasRuns = math.constant(1);
  for (OpFoldResult size : stage.kernel.getSizes())
    hasRuns = math.minimum(hasRuns, size);

  Value end = math.multiply(math.ceilDivide(endRow, runLength), hasRuns);
  math.repeat(math.divide(firstRow, runLength), end, math.constant(1),
              [&](Value run) {
                Value start = math.multiply(run, runLength);
                Value from = math.maximum(firstRow, start);
                Value to = math.minimum(endRow, math.add(start, runLength));
                SmallVector<Value> indices(rowSizes.size() - innerAxes);
                for (size_t axis : llvm::reverse(llvm::seq(indices.size())))
                  indices[axis] = math.takeDigit(run, rowSizes[axis]);
                Value offset = math.subtract(from, start);
                body(indices, offset, math.subtract(to, from));
              });
}

Value Bands::locate(ImplicitLocOpBuilder &builder, Value result,
                    ValueRange indices) const {
  IndexBuilder math(builder);
  const Slot &slot = slots.at(result);
  size_t begin = slot.stage->rowAxes.front();
  size_t end = slot.stage->rowAxes.back() + 1;
  ArrayRef<OpFoldResult> sizes = slot.sizes;
  Value plane =
      math.linearize(indices.take_front(begin), sizes.take_front(begin), share);
  Value row = math.subtract(math.linearize(indices.slice(begin, end - begin),
                                           sizes.slice(begin, end - begin)),
                            firstRow);
  return math.linearize(indices.drop_front(end), sizes.drop_front(end),
                        math.add(math.multiply(plane, pitch), row));
}
