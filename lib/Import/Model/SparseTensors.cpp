//===- SparseTensors.cpp --------------------------------------------------===//
//
// Replaces sparse tensors by dense ones.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/ImportError.h"
#include "Model.h"
#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// A few bytes of a file may describe a sparse tensor of any size.
static constexpr int64_t kMaxDenseBytes = int64_t(1) << 31;

static proto::TensorProto densify(Location loc,
                                  const proto::SparseTensorProto &sparse) {
  proto::TensorProto dense;
  dense.set_name(sparse.values().name());
  dense.set_data_type(sparse.values().data_type());
  *dense.mutable_dims() = sparse.dims();
  auto fail = [&](const Twine &problem) {
    throw ImportError(loc,
                      "the sparse tensor '" + dense.name() + "' " + problem);
  };

  RankedTensorType type = importTensorType(loc, dense);
  int64_t width = getByteWidth(type.getElementType());
  if (type.getNumElements() * width > kMaxDenseBytes)
    fail("would take more than 2 GB");
  std::unique_ptr<llvm::MemoryBuffer> values =
      readTensorData(loc, sparse.values());
  auto count = static_cast<int64_t>(values->getBufferSize()) / width;
  std::string &bytes = *dense.mutable_raw_data();
  bytes.resize(type.getNumElements() * width);
  if (count == 0)
    return dense;

  // Each value has either a position in the flat tensor, or its coordinates.
  DenseElementsAttr indices = importDenseTensor(loc, sparse.indices());
  SmallVector<int64_t> extents(type.getShape());
  SmallVector<int64_t> expected = {count, type.getRank()};
  if (indices.getType().getRank() == 1) {
    extents = {type.getNumElements()};
    expected = {count};
  }
  if (indices.getType().getShape() != ArrayRef(expected) ||
      !indices.getElementType().isSignlessInteger(64))
    fail("has " + Twine(count) + " values, but its indices are " +
         toString(indices.getType()));
  auto next = indices.value_begin<int64_t>();
  for (int64_t value : llvm::seq(count)) {
    int64_t position = 0;
    for (int64_t extent : extents) {
      int64_t index = *next++;
      if (index < 0 || index >= extent)
        fail("has the index " + Twine(index) + ", which is out of range");
      position = position * extent + index;
    }
    llvm::copy(values->getBuffer().substr(value * width, width),
               bytes.begin() + position * width);
  }
  return dense;
}

void onnx::densifyTensors(Location loc, proto::GraphProto &graph) {
  walkGraphs(graph, [&](proto::GraphProto &nested) {
    for (const proto::SparseTensorProto &sparse : nested.sparse_initializer())
      *nested.add_initializer() = densify(loc, sparse);
    nested.clear_sparse_initializer();
  });
  walkNodes(graph, [&](proto::NodeProto &node) {
    for (proto::AttributeProto &attribute : *node.mutable_attribute()) {
      if (attribute.name() != "sparse_value")
        continue;
      *attribute.mutable_t() = densify(loc, attribute.sparse_tensor());
      attribute.set_name("value");
      attribute.set_type(proto::AttributeProto::TENSOR);
      attribute.clear_sparse_tensor();
    }
  });
}
