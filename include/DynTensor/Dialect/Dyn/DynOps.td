//===- DynOps.td ----------------------------------------------------------===//
//
// All ops of the dyn dialect, one family per file.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_DYNOPS_TD
#define DYNTENSOR_DIALECT_DYN_DYNOPS_TD

include "DynTensor/Dialect/Dyn/ArrayOps.td"
include "DynTensor/Dialect/Dyn/AttentionOps.td"
include "DynTensor/Dialect/Dyn/CheckOps.td"
include "DynTensor/Dialect/Dyn/CreationOps.td"
include "DynTensor/Dialect/Dyn/EffectOps.td"
include "DynTensor/Dialect/Dyn/ElementwiseOps.td"
include "DynTensor/Dialect/Dyn/ExpansionOps.td"
include "DynTensor/Dialect/Dyn/IndexingOps.td"
include "DynTensor/Dialect/Dyn/LayoutOps.td"
include "DynTensor/Dialect/Dyn/ReductionOps.td"
include "DynTensor/Dialect/Dyn/ResizeOps.td"
include "DynTensor/Dialect/Dyn/SelectionOps.td"
include "DynTensor/Dialect/Dyn/SliceOps.td"

#endif // DYNTENSOR_DIALECT_DYN_DYNOPS_TD
