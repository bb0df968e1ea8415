//===- runtime-stress.cpp -------------------------------------------------===//
//
// Calls models from many threads at once, for ThreadSanitizer to watch. The
// model is written by hand against the runtime's entry points.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../../lib/Runtime/Support/Context.h"
#include "DynTensor/Runtime/Model.h"

#include <atomic>
#include <cstdio>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>

using namespace dyntensor;

static constexpr int kCallers = 8;
static constexpr int kCallsPerCaller = 500;
/// The model fails, while it holds memory, on every length that this divides.
static constexpr int64_t kFailingLength = 10;

namespace {
struct Closure {
  const Tensor &input;
  const Tensor &output;
};
} // namespace

static void addOne(const void *state, int64_t part, int64_t parts) {
  const auto &[input, output] = *static_cast<const Closure *>(state);
  for (int64_t index = input.count() * part / parts;
       index < input.count() * (part + 1) / parts; ++index)
    output.as<float>()[index] = input.as<float>()[index] + 1;
}

static bool addTwo(const Host *host, const ValueView *inputs) {
  constexpr int64_t kWorthAllThreads = int64_t(1) << 30;
  try {
    Context context(*host, inputs);
    Tensor tensor{};
    dynrt_input_tensor("input", 0, &tensor);
    for (int step = 0; step < 2; ++step) {
      Tensor sum = tensor;
      context.allocate("sum", sum);
      Closure closure{tensor, sum};
      dynrt_launch("sum", addOne, &closure, kWorthAllThreads);
      context.release(tensor.buffer);
      tensor = sum;
    }
    if (tensor.count() % kFailingLength == 0)
      fail("sum", "has a failing length");
    dynrt_output_tensor("output", &tensor);
    return true;
  } catch (const std::exception &error) {
    host->setError(host->state, error.what());
    return false;
  }
}

static bool isRight(const OutputTensor &result) {
  const auto *elements = static_cast<const float *>(result.data.get());
  for (int64_t index = 0; index < result.shape.front(); ++index)
    if (elements[index] != static_cast<float>(index + 2))
      return false;
  return true;
}

/// Returns nothing if the model refuses.
static std::optional<OutputTensor> call(const Model &model, int64_t length) {
  std::vector<float> elements(length);
  std::iota(elements.begin(), elements.end(), 0.0F);
  TensorView view{ElementType::Float32, 1, &length, elements.data(), {}};
  try {
    return model.run({{1, &view}}).front()->front();
  } catch (const RunError &) {
    return std::nullopt;
  }
}

int main() {
  ValueSpec vector;
  vector.shape = {kDynamicSize};
  Description description;
  description.run = {{vector}, {vector}};
  std::string signature = encodeDescription(description);
  ModelExports exports{kFormatVersion, signature.data(), addTwo, addTwo, ""};
  ModelOptions options;
  options.threads = 4;
  Model shared(exports, options);

  // A result is read and freed by the next caller, often after its model is
  // gone.
  std::mutex mutex;
  std::optional<OutputTensor> handedOn;
  std::atomic<int> right = 0;
  auto work = [&](int seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < kCallsPerCaller; ++round) {
      auto length = static_cast<int64_t>(random() % (2U << (random() % 17)));
      std::optional<OutputTensor> result =
          round % 4 ? call(shared, length)
                    : call(Model(exports, options), length);
      bool isAsExpected = result.has_value() == (length % kFailingLength != 0);
      {
        std::lock_guard<std::mutex> lock(mutex);
        std::swap(result, handedOn);
      }
      right += isAsExpected && (!result || isRight(*result));
    }
  };
  std::vector<std::thread> callers;
  callers.reserve(kCallers);
  for (int seed = 0; seed < kCallers; ++seed)
    callers.emplace_back(work, seed);
  for (std::thread &caller : callers)
    caller.join();
  std::printf("%d of %d calls were right\n", right.load(),
              kCallers * kCallsPerCaller);
  return right != kCallers * kCallsPerCaller;
}
