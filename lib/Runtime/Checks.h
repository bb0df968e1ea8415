//===- Checks.h -----------------------------------------------------------===//
//
// Tests what a caller passes against the signature of a model.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_CHECKS_H
#define DYNTENSOR_LIB_RUNTIME_CHECKS_H

#include "DynTensor/Runtime/Model.h"

namespace dyntensor {

/// The tensor must have passed its checks.
size_t countBytes(const TensorView &tensor);

/// Each of these throws a `RunError` that names what does not fit.
/// \{
void checkInput(const ValueSpec &spec, ValueView input);
void checkInputs(const std::vector<ValueSpec> &specs,
                 const std::vector<ValueView> &inputs);
void checkDestinations(const Signature &signature,
                       const std::vector<ValueView> &inputs,
                       const std::vector<Destination> &destinations);
/// \}

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_CHECKS_H
