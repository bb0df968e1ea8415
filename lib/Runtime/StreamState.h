//===- StreamState.h ------------------------------------------------------===//
//
// The values that a stream carries from one step to the next.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_STREAMSTATE_H
#define DYNTENSOR_LIB_RUNTIME_STREAMSTATE_H

#include "Call.h"

#include <algorithm>

namespace dyntensor {

/// The block of a carried tensor, which states may share.
struct Storage : BlockOwner {
  /// No state sees past this place on the growing axis. The step that moves it
  /// on may write up to there, and all other steps must copy.
  std::atomic<int64_t> claimedLength{0};
};

struct CarriedTensor {
  CarriedTensor(const TensorView &view, Room room,
                std::shared_ptr<Storage> storage)
      : storage(std::move(storage)), data(view.data), room(room),
        elementType(view.elementType), rank(view.rank) {
    std::copy_n(view.shape, rank, shape.begin());
  }

  TensorView getView() const {
    return {elementType, rank, shape.data(), data, {}};
  }
  int64_t getLength() const { return shape[room.axis]; }

  std::shared_ptr<Storage> storage;
  void *data;
  Room room;
  ElementType elementType;
  int64_t rank;
  std::array<int64_t, kMaxRank> shape{};
};

/// Never changes once a stream has it, so forks share it.
struct StreamState {
  /// A run of `tensors`, with a count like that of a `ValueView`.
  struct Value {
    size_t first = 0;
    int64_t count = kAbsent;
  };

  explicit StreamState(size_t carries) : values(carries) {
    tensors.reserve(carries);
  }

  /// One for each carry.
  std::vector<Value> values;
  std::vector<CarriedTensor> tensors;
};

/// A state as the inputs of a call.
class StateViews {
public:
  explicit StateViews(const StreamState &state) : state(state) {
    views.reserve(state.tensors.size());
    for (const CarriedTensor &tensor : state.tensors)
      views.push_back(tensor.getView());
  }

  ValueView operator[](size_t carry) const {
    auto [first, count] = state.values[carry];
    return {count, views.data() + first};
  }

private:
  const StreamState &state;
  std::vector<TensorView> views;
};

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_STREAMSTATE_H
