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

/// Some selected boxes of one label, laid out so that the overlap test
/// vectorises. An unused lane has no area, and so suppresses nothing.
struct Group {
  static constexpr int kLanes = 32;

  void add(const Box &box) {
    for (int axis : {0, 1}) {
      low[axis][count] = box.low[axis];
      high[axis][count] = box.high[axis];
    }
    area[count++] = box.area;
  }

  bool suppresses(const Box &box, float threshold) const {
    int hits = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      auto getOverlap = [&](int axis) {
        return std::max(std::min(high[axis][lane], box.high[axis]) -
                            std::max(low[axis][lane], box.low[axis]),
                        0.0F);
      };
      float intersection = getOverlap(0) * getOverlap(1);
      hits += intersection / (area[lane] + box.area - intersection) > threshold;
    }
    return hits != 0;
  }

  float low[2][kLanes];
  float high[2][kLanes];
  float area[kLanes];
  int count;
  Group *next;
};

/// The boxes selected so far: a hash table with a list of groups per label.
class Selection {
public:
  Selection(const char *site, int64_t maxBoxes, int64_t maxLabels)
      : site(site), slotCount(2 * maxLabels + 1), slots(site, slotCount),
        groups(site, maxBoxes / Group::kLanes + maxLabels) {}

  void clear() {
    std::fill_n(slots.data(), slotCount, Slot());
    groupCount = 0;
  }

  /// Adds `box` unless one with its label suppresses it.
  bool tryAdd(const Box &box, int64_t label, float threshold) {
    Group **link = &findList(label);
    for (; *link; link = &(*link)->next) {
      context.spend(site, Group::kLanes);
      if ((*link)->suppresses(box, threshold))
        return false;
      if ((*link)->count < Group::kLanes)
        break;
    }
    if (!*link)
      *link = new (&groups[groupCount++]) Group();
    (*link)->add(box);
    return true;
  }

private:
  struct Slot {
    int64_t label;
    Group *first;
  };

  Group *&findList(int64_t label) {
    auto place = static_cast<int64_t>(static_cast<uint64_t>(label) % slotCount);
    for (; slots[place].first && slots[place].label != label;
         place = (place + 1) % slotCount)
      context.spend(site, 1);
    slots[place].label = label;
    return slots[place].first;
  }

  Context &context = Context::getCurrent();
  const char *site;
  int64_t slotCount;
  Scratch<Slot> slots;
  Scratch<Group> groups;
  int64_t groupCount = 0;
};
} // namespace

/// Sorts the scores that pass into `ranked`, which has room for twice `count`,
/// and returns their number.
static int64_t rankScores(Context &context, const float *scores, int64_t count,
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
    sortBest(context, ranked, end - ranked, end - ranked, end);
  return end - ranked;
}

void dyntensor::dynrt_nms(const char *site, const Tensor *boxes,
                          const Tensor *scores, int64_t limit,
                          float iouThreshold, int64_t hasScoreThreshold,
                          float scoreThreshold, int64_t hasLabels,
                          const Tensor *labels, int64_t centered,
                          Tensor *result) {
  if (!(iouThreshold >= 0 && iouThreshold <= 1))
    fail(site, "the IoU threshold is " + std::to_string(iouThreshold) +
                   ", but must lie between 0 and 1");
  int64_t classes = scores->shape[1];
  int64_t count = scores->shape[2];
  limit = std::clamp<int64_t>(limit, 0, count);
  int64_t lines = limit ? scores->count(0, 2) : 0;

  Context &context = Context::getCurrent();
  using Row = std::array<int64_t, 3>;
  Scratch<Row> rows(site, lines * limit);
  Scratch<Ranked> ranked(site, 2 * count);
  Selection selection(site, limit, hasLabels ? limit : 1);
  int64_t rowCount = 0;
  for (int64_t line = 0; line < lines; ++line) {
    int64_t batch = line / classes;
    int64_t candidates = rankScores(
        context, scores->as<float>() + line * count, count,
        hasScoreThreshold ? std::optional(scoreThreshold) : std::nullopt,
        ranked.data());
    // A sort that was stopped has left a wrong order, and the poll then fails.
    context.spend(site, count * kWorkPerRanked);
    selection.clear();
    int64_t lastRow = rowCount + limit;
    for (int64_t place = 0; place < candidates && rowCount < lastRow; ++place) {
      int64_t index = ranked[place].index;
      int64_t position = batch * count + index;
      if (selection.tryAdd(Box(boxes->as<float>() + position * 4, centered),
                           hasLabels ? labels->as<int64_t>()[position] : 0,
                           iouThreshold))
        rows[rowCount++] = {batch, line % classes, index};
    }
  }
  result->shape[0] = rowCount;
  result->shape[1] = 3;
  context.allocate(site, *result);
  std::copy_n(rows.data(), rowCount, result->as<Row>());
}
