//===- NMS.cpp ------------------------------------------------------------===//
//
// Greedy non-maximum suppression.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Ranking.h"
#include "Scratch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

using namespace dyntensor;

namespace {
struct Box {
  Box(const float *given, bool centered) {
    for (int axis : {0, 1}) {
      float first = given[axis];
      float second = given[axis + 2];
      low[axis] = centered ? first - second / 2 : std::min(first, second);
      high[axis] = centered ? first + second / 2 : std::max(first, second);
    }
    area = (high[0] - low[0]) * (high[1] - low[1]);
  }

  float low[2];
  float high[2];
  float area;
};

/// The boxes selected so far, laid out so that the overlap test vectorises.
class Selection {
public:
  Selection(const char *site, int64_t capacity)
      : groups(site, capacity / kLanes + 1) {}

  int64_t size() const { return count; }
  void clear() { count = 0; }

  void add(const Box &box) {
    Group &group = groups[count / kLanes];
    int64_t lane = count++ % kLanes;
    // An unused lane has no area, and so suppresses nothing.
    if (lane == 0)
      group = {};
    for (int axis : {0, 1}) {
      group.low[axis][lane] = box.low[axis];
      group.high[axis][lane] = box.high[axis];
    }
    group.area[lane] = box.area;
  }

  bool suppresses(const Box &box, float threshold) const {
    for (int64_t first = 0; first < count; first += kLanes) {
      const Group &group = groups[first / kLanes];
      int hits = 0;
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        auto getOverlap = [&](int axis) {
          return std::max(std::min(group.high[axis][lane], box.high[axis]) -
                              std::max(group.low[axis][lane], box.low[axis]),
                          0.0F);
        };
        float intersection = getOverlap(0) * getOverlap(1);
        hits += intersection / (group.area[lane] + box.area - intersection) >
                threshold;
      }
      if (hits)
        return true;
    }
    return false;
  }

private:
  static constexpr int64_t kLanes = 32;
  struct Group {
    float low[2][kLanes];
    float high[2][kLanes];
    float area[kLanes];
  };

  Scratch<Group> groups;
  int64_t count = 0;
};
} // namespace

/// Sorts the scores that pass into `ranked`, and returns their number.
static int64_t rankScores(const float *scores, int64_t count,
                          std::optional<float> threshold, Ranked *ranked) {
  Ranked *end = ranked;
  for (int64_t index = 0; index < count; ++index) {
    if (threshold ? !(scores[index] > *threshold) : std::isnan(scores[index]))
      continue;
    uint32_t bits = 0;
    std::memcpy(&bits, scores + index, sizeof(bits));
    *end++ = {Float32Order::getKey(bits), index};
  }
  // Scores often come straight from a top-k.
  if (!std::is_sorted(ranked, end))
    std::sort(ranked, end);
  return end - ranked;
}

DYNRT_API void dynrt_nms(const char *site, const Tensor *boxes,
                         const Tensor *scores, int64_t limit,
                         float iouThreshold, int64_t hasScoreThreshold,
                         float scoreThreshold, int64_t centered,
                         Tensor *result) {
  if (!(iouThreshold >= 0 && iouThreshold <= 1))
    fail(site, "the IoU threshold is " + std::to_string(iouThreshold) +
                   ", but must lie between 0 and 1");
  int64_t classes = scores->shape[1];
  int64_t count = scores->shape[2];
  limit = std::clamp<int64_t>(limit, 0, count);
  int64_t lines = limit ? scores->count(0, 2) : 0;

  using Row = std::array<int64_t, 3>;
  Scratch<Row> rows(site, lines * limit);
  Scratch<Ranked> ranked(site, count);
  Selection selection(site, limit);
  int64_t rowCount = 0;
  for (int64_t line = 0; line < lines; ++line) {
    int64_t batch = line / classes;
    int64_t candidates = rankScores(
        scores->as<float>() + line * count, count,
        hasScoreThreshold ? std::optional(scoreThreshold) : std::nullopt,
        ranked.data());
    selection.clear();
    for (int64_t place = 0; place < candidates && selection.size() < limit;
         ++place) {
      int64_t index = ranked[place].index;
      Box box(boxes->as<float>() + (batch * count + index) * 4, centered);
      if (selection.suppresses(box, iouThreshold))
        continue;
      selection.add(box);
      rows[rowCount++] = {batch, line % classes, index};
    }
  }
  result->shape[0] = rowCount;
  result->shape[1] = 3;
  Context::getCurrent().allocate(site, *result);
  std::copy_n(rows.data(), rowCount, result->as<Row>());
}
