//===- Bands.cpp ----------------------------------------------------------===//
//
// Runs a chain on one band of rows at a time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bands.h"

using namespace mlir;
using namespace mlir::dyn;

/// What passes between the stages for one band: half of a small second cache.
static constexpr int64_t kBandElements = int64_t(1) << 16;
/// A multiple of the heights of tiles.
static constexpr int64_t kBandStep = 24;
/// Weights beyond this size do not stay in the cache, so bands are taller.
static constexpr int64_t kCachedWeightBytes = int64_t(512) << 10;
static constexpr int64_t kGranule = 6;

Bands::Bands(ImplicitLocOpBuilder &host, const Chain &chain)
    : ChainLoops(host, chain) {
  IndexBuilder math(host);
  Value passed = math.constant(1);
  for (const Stage &stage : llvm::drop_end(chain))
    passed = math.add(passed, countRowElements(math, stage));
  int64_t minSteps = countWeightBytes(chain) > kCachedWeightBytes ? 2 : 1;
  Value steps = math.divide(math.constant(kBandElements / kBandStep), passed);
  bandRows = math.multiply(math.maximum(steps, math.constant(minSteps)),
                           math.constant(kBandStep));
  granule = math.clamp(rowSizes.back(), 1, kGranule);
  granules = math.ceilDivide(rows, granule);
  splitIntoShares(host, granules, bandRows);

  // An odd pitch spreads the planes of a band over the sets of the cache.
  pitch = math.add(math.minimum(bandRows, rows), math.constant(1));
  for (const Stage &stage : llvm::drop_end(chain))
    allocate(host, stage, pitch);
}

void Bands::buildShare(ImplicitLocOpBuilder &builder, Value share,
                       function_ref<void()> buildStages) {
  IndexBuilder math(builder);
  auto [first, last] = math.getShare(granules, share, shares);
  Value end = math.minimum(math.multiply(last, granule), rows);
  math.repeat(math.multiply(first, granule), end, bandRows, [&](Value row) {
    firstRow = row;
    endRow = math.minimum(math.add(row, bandRows), end);
    buildStages();
  });
}

void Bands::buildRuns(ImplicitLocOpBuilder &builder, const Stage &stage,
                      size_t mergeableAxes, RunBuilder body) {
  IndexBuilder math(builder);
  Value runLength = math.constant(1);
  for (Value size : ArrayRef(rowSizes).take_back(mergeableAxes))
    runLength = math.multiply(runLength, size);

  Value end = math.multiply(math.ceilDivide(endRow, runLength),
                            countIfFilled(math, stage));
  math.repeat(math.divide(firstRow, runLength), end, math.constant(1),
              [&](Value run) {
                Value start = math.multiply(run, runLength);
                Value from = math.maximum(firstRow, start);
                Value to = math.minimum(endRow, math.add(start, runLength));
                SmallVector<Value> indices(rowSizes.size() - mergeableAxes);
                for (size_t axis : llvm::reverse(llvm::seq(indices.size())))
                  indices[axis] = math.takeDigit(run, rowSizes[axis]);
                Value offset = math.subtract(from, start);
                body(indices, offset, math.subtract(to, from));
              });
}

Value Bands::locate(ImplicitLocOpBuilder &builder, Value result,
                    ValueRange indices) const {
  IndexBuilder math(builder);
  const Stored &held = stored.at(result);
  size_t begin = held.stage->rowAxes.front();
  size_t end = held.stage->rowAxes.back() + 1;
  ArrayRef<OpFoldResult> sizes = held.sizes;
  Value plane =
      math.linearize(indices.take_front(begin), sizes.take_front(begin), slot);
  Value row = math.subtract(math.linearize(indices.slice(begin, end - begin),
                                           sizes.slice(begin, end - begin)),
                            firstRow);
  return math.linearize(indices.drop_front(end), sizes.drop_front(end),
                        math.add(math.multiply(plane, pitch), row));
}
