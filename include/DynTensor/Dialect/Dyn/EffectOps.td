//===- EffectOps.td -------------------------------------------------------===//
//
// Ops that confine or call code with effects.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_EFFECTOPS_TD
#define DYNTENSOR_DIALECT_DYN_EFFECTOPS_TD

include "DynTensor/Dialect/Dyn/DynOpBase.td"

#endif // DYNTENSOR_DIALECT_DYN_EFFECTOPS_TD
