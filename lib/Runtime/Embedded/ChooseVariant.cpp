//===- ChooseVariant.cpp --------------------------------------------------===//
//
// Chooses, as the library loads, which CPU's code it will run.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Machine.h"

#include <algorithm>

using namespace dyntensor;

// Defined by Compiler/Variants.cpp.
/// What each variant needs, with the most demanding first and null at the end.
extern "C" const char *const dynrt_variant_features[];
/// Has room for any of those.
extern "C" char dynrt_model_features[];

/// If no variant can run, the host finds that the last one's features are
/// missing, and refuses the model.
static int64_t chooseVariant() noexcept {
  int64_t variant = 0;
  while (dynrt_variant_features[variant + 1] &&
         !getMissingCPUFeatures(dynrt_variant_features[variant]).empty())
    ++variant;
  std::string_view features = dynrt_variant_features[variant];
  std::copy(features.begin(), features.end(), dynrt_model_features);
  return variant;
}

extern "C" const int64_t dynrt_variant = chooseVariant();
