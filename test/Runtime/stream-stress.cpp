//===- stream-stress.cpp --------------------------------------------------===//
//
// Forks, runs and drops streams on many threads at once, for ThreadSanitizer to
// watch. The model is written by hand against the runtime's entry points.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../../lib/Runtime/Support/Context.h"
#include "DynTensor/Runtime/Stream.h"

#include <cstdio>
#include <numeric>
#include <random>

using namespace dyntensor;

static constexpr int kCallers = 8;
static constexpr int kStepsPerCaller = 1000;
/// The model fails, after it has appended, on every number that this divides.
static constexpr int64_t kFailingNumber = 7;

/// Appends a column to two rows, and also returns the sum of the second row.
static bool appendAndSum(const Host *host, const ValueView *inputs,
                         ModelState *state, const Loans *loans) {
  try {
    Context context(*host, inputs, state, loans);
    Tensor past{};
    Tensor sizes{};
    Tensor column{};
    Tensor present{};
    dynrt_input_store("past", 0, 1, &past, &sizes);
    dynrt_input_tensor("column", 1, &column);
    int64_t length = sizes.shape[1] + 1;
    dynrt_store_append("append", &past, 1, length - 1, &column, length, 0,
                       &present);
    if (*column.as<int64_t>() % kFailingNumber == 0)
      fail("append", "has a failing number");
    Tensor sum{nullptr, nullptr, ElementType::Int64, 0, {}};
    context.allocate("sum", sum);
    const int64_t *row = present.as<int64_t>() + present.shape[1];
    *sum.as<int64_t>() = std::accumulate(row, row + length, int64_t(0));
    dynrt_output_store("present", &present, 1, length);
    dynrt_output_tensor("sum", &sum);
    return true;
  } catch (const std::exception &error) {
    host->setError(host->state, error.what());
    return false;
  }
}

namespace {
struct Branch {
  /// Returns true if the step goes as it should.
  bool advance(int64_t number) {
    std::array<int64_t, 2> shape = {2, 1};
    std::array<int64_t, 2> column = {number, number};
    TensorView view{ElementType::Int64, 2, shape.data(), column.data(), {}};
    try {
      Stream::Step step(stream, {{1, &view}});
      step.commit();
      sum += number;
      void *result = step.getOutputs()[1]->front().data.get();
      return *static_cast<int64_t *>(result) == sum;
    } catch (const RunError &) {
      return number % kFailingNumber == 0;
    }
  }

  Stream stream;
  int64_t sum = 0;
};
} // namespace

int main() {
  ValueSpec any;
  any.elementType = ElementType::Int64;
  Description description;
  description.run = {{any, any}, {any, any}};
  std::string signature = encodeDescription(description);
  ModelExports exports{kFormatVersion, signature.data(), nullptr, nullptr, ""};
  LoanExports loanExports{kLoansFormatVersion, appendAndSum};
  Model model(exports, ModelOptions(), nullptr, &loanExports);
  std::array<int64_t, 2> shape = {2, 0};
  TensorView empty{ElementType::Int64, 2, shape.data(), nullptr, {}};
  const Branch root{Stream(model, {{0, 0}}, {{1, &empty}})};

  // A fork is run, and then dropped or kept, by the next caller.
  std::mutex mutex;
  auto handedOn = std::make_unique<Branch>(root);
  std::atomic<int> right = 0;
  auto work = [&](int seed) {
    std::mt19937 random(seed);
    auto own = std::make_unique<Branch>(root);
    for (int round = 0; round < kStepsPerCaller; ++round) {
      std::unique_ptr<Branch> other;
      if (random() % 3 == 0) {
        other = std::make_unique<Branch>(*own);
        std::lock_guard<std::mutex> lock(mutex);
        std::swap(other, handedOn);
      }
      right += (other ? other : own)->advance(static_cast<int64_t>(random()));
      if (other && random() % 4 == 0)
        std::swap(own, other);
      std::this_thread::yield();
    }
  };
  std::vector<std::thread> callers;
  callers.reserve(kCallers);
  for (int seed = 0; seed < kCallers; ++seed)
    callers.emplace_back(work, seed);
  for (std::thread &caller : callers)
    caller.join();
  std::printf("%d of %d steps were right\n", right.load(),
              kCallers * kStepsPerCaller);
  return right != kCallers * kStepsPerCaller;
}
