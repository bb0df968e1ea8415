//===- Protos.cpp ---------------------------------------------------------===//
//
// Converts ONNX's types and tensors to MLIR's.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Protos.h"

#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Dialect/Dyn/Size.h"
#include "ImportError.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;
using proto::TensorProto;

Type onnx::importElementType(Location loc, int64_t dataType) {
  Builder builder(loc.getContext());
  switch (dataType) {
  case TensorProto::BOOL:
    return builder.getI1Type();
  case TensorProto::INT8:
    return builder.getI8Type();
  case TensorProto::INT16:
    return builder.getI16Type();
  case TensorProto::INT32:
    return builder.getI32Type();
  case TensorProto::INT64:
    return builder.getI64Type();
  case TensorProto::UINT8:
    return builder.getIntegerType(8, /*isSigned=*/false);
  case TensorProto::UINT16:
    return builder.getIntegerType(16, /*isSigned=*/false);
  case TensorProto::UINT32:
    return builder.getIntegerType(32, /*isSigned=*/false);
  case TensorProto::UINT64:
    return builder.getIntegerType(64, /*isSigned=*/false);
  case TensorProto::BFLOAT16:
    return builder.getBF16Type();
  case TensorProto::FLOAT16:
    return builder.getF16Type();
  case TensorProto::FLOAT:
    return builder.getF32Type();
  case TensorProto::DOUBLE:
    return builder.getF64Type();
  default:
    auto known = static_cast<int>(dataType);
    std::string name = known == dataType && TensorProto::DataType_IsValid(known)
                           ? TensorProto::DataType_Name(known)
                           : std::to_string(dataType);
    throw ImportError(loc, "the element type " + name + " is not supported");
  }
}

static void checkSize(Location loc, int64_t size) {
  if (size < 0 || size > kMaxSize)
    throw ImportError(loc, "a size of " + Twine(size) +
                               " is not between 0 and " + Twine(kMaxSize));
}

Type onnx::importType(Location loc, const proto::TypeProto &type) {
  if (type.has_sequence_type() &&
      type.sequence_type().elem_type().has_tensor_type())
    return ArrayType::get(
        cast<TensorType>(importType(loc, type.sequence_type().elem_type())));
  if (!type.has_tensor_type())
    throw ImportError(loc,
                      "only tensors and sequences of tensors are supported");
  Type elementType = importElementType(loc, type.tensor_type().elem_type());
  if (!type.tensor_type().has_shape())
    return UnrankedTensorType::get(elementType);
  SmallVector<int64_t> shape;
  for (const auto &dim : type.tensor_type().shape().dim()) {
    bool isKnown = dim.has_dim_value() && dim.dim_value() >= 0;
    if (isKnown)
      checkSize(loc, dim.dim_value());
    shape.push_back(isKnown ? dim.dim_value() : ShapedType::kDynamic);
  }
  return RankedTensorType::get(shape, elementType);
}

/// Keeps the low bytes of each number, which is how the typed fields hold
/// narrower elements.
template <typename Field>
static std::string getLowBytes(const Field &numbers, size_t width) {
  static_assert(llvm::endianness::native == llvm::endianness::little);
  std::string bytes;
  bytes.reserve(numbers.size() * width);
  for (const auto &number : numbers)
    bytes.append(reinterpret_cast<const char *>(&number), width);
  return bytes;
}

static std::string getTypedData(const TensorProto &tensor, size_t width) {
  switch (tensor.data_type()) {
  case TensorProto::FLOAT:
    return getLowBytes(tensor.float_data(), width);
  case TensorProto::DOUBLE:
    return getLowBytes(tensor.double_data(), width);
  case TensorProto::INT64:
    return getLowBytes(tensor.int64_data(), width);
  case TensorProto::UINT32:
  case TensorProto::UINT64:
    return getLowBytes(tensor.uint64_data(), width);
  default:
    return getLowBytes(tensor.int32_data(), width);
  }
}

DenseElementsAttr onnx::importTensor(Location loc, const TensorProto &tensor) {
  if (tensor.data_location() == TensorProto::EXTERNAL)
    throw ImportError(loc, "the tensor '" + tensor.name() +
                               "' has external data, which is not supported");
  Type elementType = importElementType(loc, tensor.data_type());
  size_t width = llvm::divideCeil(elementType.getIntOrFloatBitWidth(), 8);
  uint64_t expected = width;
  for (int64_t size : tensor.dims()) {
    checkSize(loc, size);
    expected = llvm::SaturatingMultiply<uint64_t>(expected, size);
  }
  std::string typed =
      tensor.has_raw_data() ? std::string() : getTypedData(tensor, width);
  const std::string &bytes = tensor.has_raw_data() ? tensor.raw_data() : typed;
  if (bytes.size() != expected)
    throw ImportError(
        loc, "the tensor '" + tensor.name() + "' has " + Twine(bytes.size()) +
                 " bytes of data, but its shape needs " + Twine(expected));

  auto type =
      RankedTensorType::get(llvm::to_vector(tensor.dims()), elementType);
  if (elementType.isInteger(1))
    return DenseElementsAttr::get(type, llvm::to_vector_of<bool>(bytes));
  return DenseElementsAttr::getFromRawBuffer(type,
                                             {bytes.data(), bytes.size()});
}
