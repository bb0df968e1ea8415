//===- Exports.cpp --------------------------------------------------------===//
//
// What a compiled model exports to hosts that bring their own memory and
// threads.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Support/Context.h"

using namespace dyntensor;

// Defined by `dyn-emit-entry-point` and the compiler.
extern "C" const char dynrt_model_signature[];
extern "C" char dynrt_model_features[];
extern "C" void dynrt_model_main();
extern "C" void dynrt_model_shapes();

static bool enter(void (*function)(), const Host *host, const ValueView *inputs,
                  ModelState *state, const Loans *loans = nullptr) {
  try {
    Context context(*host, inputs, state, loans);
    function();
    return true;
  } catch (const std::bad_alloc &) {
    host->setError(host->state, "out of memory");
  } catch (const std::exception &error) {
    host->setError(host->state, error.what());
  }
  return false;
}

template <void (*Function)()>
static bool enterWithoutState(const Host *host, const ValueView *inputs) {
  return enter(Function, host, inputs, nullptr);
}

extern "C" [[gnu::visibility("default")]] const ModelExports dyntensor_model = {
    kFormatVersion, dynrt_model_signature, enterWithoutState<dynrt_model_main>,
    enterWithoutState<dynrt_model_shapes>, dynrt_model_features};

extern "C" [[gnu::visibility("default")]] bool
dyntensor_run_with_state(const Host *host, const ValueView *inputs,
                         ModelState *state) {
  return enter(dynrt_model_main, host, inputs, state);
}

extern "C"
    [[gnu::visibility("default")]] constexpr LoanExports dyntensor_model_v2 = {
        kLoansFormatVersion, [](const Host *host, const ValueView *inputs,
                                ModelState *state, const Loans *loans) {
          return enter(dynrt_model_main, host, inputs, state, loans);
        }};
