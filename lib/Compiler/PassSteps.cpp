//===- PassSteps.cpp ------------------------------------------------------===//
//
// Numbers, times and skips the passes of a pipeline as it runs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassSteps.h"

#include "llvm/Support/SaveAndRestore.h"

#include <chrono>

using namespace mlir;
using namespace mlir::dyn;

static bool isGroup(const Pass &pass) {
  return pass.getName().ends_with("OpToOpPassAdaptor") ||
         pass.getArgument() == "composite-fixed-point-pass";
}

void PassSteps::handle(function_ref<void()> run,
                       const PassExecutionAction &action) {
  const Pass &pass = action.getPass();
  if (isInPass || isGroup(pass))
    return run();
  int64_t &slot = numbers[&pass];
  if (slot == 0) {
    StringRef name =
        pass.getArgument().empty() ? pass.getName() : pass.getArgument();
    steps.push_back({name.str()});
    slot = static_cast<int64_t>(steps.size());
    if (!lastNumber && (name == last || std::to_string(slot) == last))
      lastNumber = slot;
  }
  int64_t number = slot;
  if (skipped.count(number) || number > lastNumber.value_or(number))
    return;

  llvm::SaveAndRestore nested(isInPass, true);
  auto begin = std::chrono::steady_clock::now();
  run();
  steps[number - 1].seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - begin)
          .count();
}
