//===- Schemas.cpp --------------------------------------------------------===//
//
// What the ONNX standard says about the form of each op.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Schemas.h"

#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// Sorted by op, then by opset.
static constexpr Schema kSchemas[] = {
#include "Schemas.inc"
};

ArrayRef<Schema> onnx::getSchemas() { return kSchemas; }

ArrayRef<Schema> onnx::getSchemas(StringRef op) {
  const Schema *first = llvm::partition_point(
      kSchemas, [&](const Schema &schema) { return schema.op < op; });
  return ArrayRef(first, std::end(kSchemas))
      .take_while([&](const Schema &schema) { return schema.op == op; });
}

const Schema &onnx::getSchema(StringRef op, int64_t opset) {
  ArrayRef<Schema> versions = getSchemas(op);
  assert(!versions.empty() && "the op is not standard");
  while (versions.size() > 1 && versions.back().sinceOpset > opset)
    versions = versions.drop_back();
  return versions.back();
}
