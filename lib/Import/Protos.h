//===- Protos.h -----------------------------------------------------------===//
//
// Converts ONNX's types and tensors to MLIR's.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_PROTOS_H
#define DYNTENSOR_LIB_IMPORT_PROTOS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"
#include "onnx.pb.h"

namespace mlir::dyn::onnx {

/// The schema is renamed, since users load the real one into the same process.
namespace proto = ::dyntensor_onnx;

Type importElementType(Location loc, int64_t dataType);
/// Names of sizes are dropped: exporters give one name to sizes that differ.
Type importType(Location loc, const proto::TypeProto &type);
DenseElementsAttr importTensor(Location loc, const proto::TensorProto &tensor);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_PROTOS_H
