//===- LayoutAttrs.td -----------------------------------------------------===//
//
// Enumerations of the ops that pad and resample.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_LAYOUTATTRS_TD
#define DYNTENSOR_DIALECT_DYN_LAYOUTATTRS_TD

include "DynTensor/Dialect/Dyn/DynBase.td"

#endif // DYNTENSOR_DIALECT_DYN_LAYOUTATTRS_TD
