//===- DynOps.cpp ---------------------------------------------------------===//
//
// The generated part of the dyn ops. The rest is in one file per family.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"

#define GET_OP_CLASSES
#include "DynTensor/Dialect/Dyn/DynOps.cpp.inc"
