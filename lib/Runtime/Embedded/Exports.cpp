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
extern "C" const char dynrt_model_features[];
extern "C" void dynrt_model_main();
extern "C" void dynrt_model_shapes();

template <void (*Function)()>
static bool enter(const Host *host, const ValueView *inputs) {
  try {
    Context context(*host, inputs);
    Function();
    return true;
  } catch (const std::bad_alloc &) {
    host->setError(host->state, "out of memory");
  } catch (const std::exception &error) {
    host->setError(host->state, error.what());
  }
  return false;
}

DYNRT_API const ModelExports dyntensor_model = {
    kFormatVersion, dynrt_model_signature, enter<dynrt_model_main>,
    enter<dynrt_model_shapes>, dynrt_model_features};
