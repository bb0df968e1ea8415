//===- NamedActivations.h -------------------------------------------------===//
//
// The activations that an attribute may name.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPS_NAMEDACTIVATIONS_H
#define DYNTENSOR_LIB_IMPORT_OPS_NAMEDACTIVATIONS_H

#include "DynTensor/Builder/Term.h"

namespace mlir::dyn::onnx {

using namespace frontend;

struct Activation {
  /// Returns null for an unknown name. Case does not matter.
  static const Activation *find(StringRef name);

  Term operator()(Term x) const {
    return formula(x, alpha.value_or(0), beta.value_or(0));
  }

  StringRef name;
  Term (*formula)(Term x, float alpha, float beta);
  /// The parameters that the formula has.
  std::optional<float> alpha = std::nullopt;
  std::optional<float> beta = std::nullopt;
};

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_NAMEDACTIVATIONS_H
