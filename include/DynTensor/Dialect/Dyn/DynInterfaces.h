//===- DynInterfaces.h ----------------------------------------------------===//
//
// The shape, element and purity interfaces.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_DYNINTERFACES_H
#define DYNTENSOR_DIALECT_DYN_DYNINTERFACES_H

#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Dialect/Dyn/ElementBuilder.h"
#include "DynTensor/Dialect/Dyn/ShapeInference.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"

#include "DynTensor/Dialect/Dyn/DynInterfaces.h.inc"

#endif // DYNTENSOR_DIALECT_DYN_DYNINTERFACES_H
