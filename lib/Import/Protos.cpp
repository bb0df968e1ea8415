//===- Protos.cpp ---------------------------------------------------------===//
//
// Converts ONNX's types and tensors to MLIR's.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Protos.h"
#include "DynTensor/Builder/Module.h"

#include "DynTensor/Builder/ImportError.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Dialect/Dyn/Size.h"
#include "DynTensor/Runtime/ABI.h"
#include "DynTensor/Weights/Storage.h"
#include "mlir/IR/Builders.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;
using proto::TensorProto;

/// ONNX reserves attribute names that start like this for tools.
static constexpr StringLiteral kOpsetAttribute = "__dyntensor_opset";

const proto::AttributeProto *
onnx::findAttribute(const Repeated<proto::AttributeProto> &attributes,
                    StringRef name) {
  for (const proto::AttributeProto &attribute : attributes)
    if (attribute.name() == name)
      return &attribute;
  return nullptr;
}

StringRef onnx::getNodeName(const proto::NodeProto &node) {
  return node.name().empty() && node.output_size() > 0 ? node.output(0)
                                                       : node.name();
}

int64_t onnx::getNodeOpset(const proto::NodeProto &node, int64_t modelOpset) {
  const auto *attribute = findAttribute(node.attribute(), kOpsetAttribute);
  return attribute ? attribute->i() : modelOpset;
}

void onnx::setNodeOpset(proto::NodeProto &node, int64_t opset) {
  proto::AttributeProto &attribute = *node.add_attribute();
  attribute.set_name(kOpsetAttribute.str());
  attribute.set_type(proto::AttributeProto::INT);
  attribute.set_i(opset);
}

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

/// Keeps every count of elements or bytes far from overflow.
static void checkShape(Location loc, ArrayRef<int64_t> shape,
                       const Twine &subject) {
  constexpr uint64_t kMaxElements = uint64_t(1) << 48;
  if (shape.size() > dyntensor::kMaxRank)
    throw ImportError(loc, subject + " has rank " + Twine(shape.size()) +
                               ", but the limit is " +
                               Twine(dyntensor::kMaxRank));
  uint64_t count = 1;
  for (int64_t size : shape) {
    if (size < 0 || size > kMaxSize)
      throw ImportError(loc, subject + " has a size of " + Twine(size) +
                                 ", which is not between 0 and " +
                                 Twine(kMaxSize));
    count =
        llvm::SaturatingMultiply<uint64_t>(count, std::max<int64_t>(size, 1));
  }
  if (count > kMaxElements)
    throw ImportError(loc, subject + " has a shape that is too large: " +
                               toString(llvm::interleaved_array(shape)));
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
  SmallVector<int64_t> smallest;
  for (const auto &dim : type.tensor_type().shape().dim()) {
    bool isKnown = dim.has_dim_value() && dim.dim_value() >= 0;
    shape.push_back(isKnown ? dim.dim_value() : ShapedType::kDynamic);
    smallest.push_back(isKnown ? dim.dim_value() : 0);
  }
  checkShape(loc, smallest, "the type");
  return RankedTensorType::get(shape, elementType);
}

SmallVector<int64_t> onnx::importTensorShape(Location loc,
                                             const TensorProto &tensor) {
  auto shape = llvm::to_vector(tensor.dims());
  checkShape(loc, shape, "the tensor '" + tensor.name() + "'");
  return shape;
}

RankedTensorType onnx::importTensorType(Location loc,
                                        const TensorProto &tensor) {
  SmallVector<int64_t> shape = importTensorShape(loc, tensor);
  try {
    return RankedTensorType::get(shape,
                                 importElementType(loc, tensor.data_type()));
  } catch (const ImportError &error) {
    throw ImportError(loc,
                      "in the tensor '" + tensor.name() + "', " + error.what());
  }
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

namespace {
/// A part of a mapped file, which it keeps open.
class FileSlice final : public llvm::MemoryBuffer {
public:
  FileSlice(std::unique_ptr<MemoryBuffer> whole, size_t offset, size_t length)
      : file(std::move(whole)) {
    StringRef part = file->getBuffer().substr(offset, length);
    init(part.begin(), part.end(), /*RequiresNullTerminator=*/false);
  }
  BufferKind getBufferKind() const override { return file->getBufferKind(); }

private:
  std::unique_ptr<MemoryBuffer> file;
};
} // namespace

static std::unique_ptr<llvm::MemoryBuffer>
readExternalData(Location loc, const TensorProto &tensor, uint64_t expected) {
  auto fail = [&](const Twine &problem) {
    throw ImportError(loc, "the external data of the tensor '" + tensor.name() +
                               "' " + problem);
  };
  StringRef path;
  uint64_t offset = 0;
  uint64_t length = expected;
  for (const proto::StringStringEntryProto &entry : tensor.external_data()) {
    StringRef value = entry.value();
    if (entry.key() == "location")
      path = value;
    else if ((entry.key() == "offset" && value.getAsInteger(10, offset)) ||
             (entry.key() == "length" && value.getAsInteger(10, length)))
      fail("cannot have the " + entry.key() + " '" + value + "'");
  }
  if (path.empty())
    fail("has no location");
  if (length != expected)
    fail("has " + Twine(length) + " bytes, but its shape needs " +
         Twine(expected));

  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    fail("cannot be read from '" + path + "': " + file.getError().message());
  if (isGitLFSPointer((*file)->getBuffer()))
    fail("is in '" + path +
         "', which is a Git LFS pointer; run 'git lfs pull'");
  uint64_t size = (*file)->getBufferSize();
  if (offset > size || length > size - offset)
    fail("takes " + Twine(length) + " bytes from offset " + Twine(offset) +
         ", but '" + path + "' has only " + Twine(size) +
         "; that file may be truncated");
  return std::make_unique<FileSlice>(std::move(*file), offset, length);
}

/// Returns the data of `tensor`, which is stored as one of `type` would be.
static std::unique_ptr<llvm::MemoryBuffer>
readDataAs(Location loc, const TensorProto &tensor, RankedTensorType type) {
  size_t width = getByteWidth(type.getElementType());
  uint64_t expected = width * type.getNumElements();
  if (tensor.data_location() == TensorProto::EXTERNAL)
    return readExternalData(loc, tensor, expected);
  auto bytes =
      tensor.raw_data().empty()
          ? llvm::MemoryBuffer::getMemBufferCopy(getTypedData(tensor, width))
          : llvm::MemoryBuffer::getMemBuffer(tensor.raw_data(), "",
                                             /*RequiresNullTerminator=*/false);
  if (bytes->getBufferSize() != expected)
    throw ImportError(loc, "the tensor '" + tensor.name() + "' has " +
                               Twine(bytes->getBufferSize()) +
                               " bytes of data, but its shape needs " +
                               Twine(expected));
  return bytes;
}

std::unique_ptr<llvm::MemoryBuffer>
onnx::readTensorData(Location loc, const TensorProto &tensor) {
  return readDataAs(loc, tensor, importTensorType(loc, tensor));
}

static ElementsAttr copyToConstant(Location loc, const TensorProto &tensor,
                                   RankedTensorType type) {
  std::unique_ptr<llvm::MemoryBuffer> data = readDataAs(loc, tensor, type);
  return buildConstant(type, [&](MutableArrayRef<char> bytes) {
    llvm::copy(data->getBuffer(), bytes.begin());
  });
}

ElementsAttr onnx::importBytes(Location loc, const TensorProto &tensor,
                               ArrayRef<int64_t> shape) {
  return copyToConstant(
      loc, tensor,
      RankedTensorType::get(shape, importElementType(loc, TensorProto::UINT8)));
}

ElementsAttr onnx::importTensor(Location loc, const TensorProto &tensor) {
  RankedTensorType type = importTensorType(loc, tensor);
  return readElements(type, readTensorData(loc, tensor)->getBuffer());
}

DenseElementsAttr onnx::importDenseTensor(Location loc,
                                          const TensorProto &tensor) {
  RankedTensorType type = importTensorType(loc, tensor);
  return readDenseElements(type, readTensorData(loc, tensor)->getBuffer());
}
