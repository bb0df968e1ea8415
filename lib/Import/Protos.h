//===- Protos.h -----------------------------------------------------------===//
//
// Converts ONNX's types and tensors to MLIR's.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_PROTOS_H
#define DYNTENSOR_LIB_IMPORT_PROTOS_H

#include "DynTensor/Builder/ImportError.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Location.h"
#include "onnx.pb.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::dyn::onnx {

using namespace frontend;

/// The schema is renamed, since users load the real one into the same process.
namespace proto = ::dyntensor_onnx;

template <typename Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

/// The default domain has two spellings, of which this returns the empty one.
inline StringRef getCanonicalDomain(StringRef domain) {
  return domain == "ai.onnx" ? "" : domain;
}

inline bool isGitLFSPointer(StringRef file) {
  return file.starts_with("version https://git-lfs");
}

/// Returns null if there is no attribute of that name.
const proto::AttributeProto *
findAttribute(const Repeated<proto::AttributeProto> &attributes,
              StringRef name);

/// A node without a name is known by its first output.
StringRef getNodeName(const proto::NodeProto &node);

/// A node that comes from a function has that function's opset.
int64_t getNodeOpset(const proto::NodeProto &node, int64_t modelOpset);
void setNodeOpset(proto::NodeProto &node, int64_t opset);

Type importElementType(Location loc, int64_t dataType);
inline int64_t getByteWidth(Type elementType) {
  return llvm::divideCeil(elementType.getIntOrFloatBitWidth(), 8);
}
/// Names of sizes are dropped: exporters give one name to sizes that differ.
Type importType(Location loc, const proto::TypeProto &type);
SmallVector<int64_t> importTensorShape(Location loc,
                                       const proto::TensorProto &tensor);
RankedTensorType importTensorType(Location loc,
                                  const proto::TensorProto &tensor);

/// Returns the elements in row-major order, a boolean as a byte. Raw data is
/// borrowed, and external data mapped; `resolveExternalData` must have run.
std::unique_ptr<llvm::MemoryBuffer>
readTensorData(Location loc, const proto::TensorProto &tensor);
ElementsAttr importTensor(Location loc, const proto::TensorProto &tensor);
DenseElementsAttr importDenseTensor(Location loc,
                                    const proto::TensorProto &tensor);
/// Returns the data of a tensor of 8 bits or fewer, as uint8 of `shape`.
ElementsAttr importBytes(Location loc, const proto::TensorProto &tensor,
                         ArrayRef<int64_t> shape);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_PROTOS_H
