//===- Grids.h ------------------------------------------------------------===//
//
// Imports ops that map positions between images.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPS_GRIDS_H
#define DYNTENSOR_LIB_IMPORT_OPS_GRIDS_H

#include "../OpRegistry.h"

namespace mlir::dyn::onnx {

void registerGridOps(OpRegistry &registry);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_GRIDS_H
