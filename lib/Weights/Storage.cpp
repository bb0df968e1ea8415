//===- Storage.cpp --------------------------------------------------------===//
//
// Reads, builds and frees the data of constants.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Weights/Storage.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/xxhash.h"

#include <mutex>

using namespace mlir;
using namespace mlir::dyn;

/// Smaller constants stay dense, where folds and readers of the IR see them.
static constexpr int64_t kLeastResourceElements = int64_t(1) << 14;

static constexpr size_t kAlignment = 64;

/// Returns 0 for an element that is not whole bytes.
static size_t getElementBytes(ShapedType type) {
  Type element = type.getElementType();
  if (element.isIndex())
    return IndexType::kInternalStorageBitWidth / 8;
  return element.isIntOrFloat() && element.getIntOrFloatBitWidth() % 8 == 0
             ? element.getIntOrFloatBitWidth() / 8
             : 0;
}

static DialectResourceBlobManager &getBlobManager(MLIRContext *context) {
  return DenseResourceElementsHandle::getManagerInterface(context)
      .getBlobManager();
}

std::optional<ConstantData> ConstantData::get(Attribute value) {
  if (!isa_and_present<DenseIntOrFPElementsAttr, DenseResourceElementsAttr>(
          value))
    return std::nullopt;
  ShapedType type = cast<ElementsAttr>(value).getShapedType();
  size_t elementBytes = getElementBytes(type);
  if (elementBytes == 0)
    return std::nullopt;
  if (auto dense = dyn_cast<DenseElementsAttr>(value))
    return ConstantData(type, dense.getRawData(), elementBytes);
  ArrayRef<char> bytes = cast<DenseResourceElementsAttr>(value).getData();
  if (bytes.size() != elementBytes * type.getNumElements())
    return std::nullopt;
  return ConstantData(type, bytes, elementBytes);
}

std::optional<ConstantData> ConstantData::match(Value tensor) {
  Attribute value;
  return matchPattern(tensor, m_Constant(&value)) ? get(value) : std::nullopt;
}

bool dyn::belongsInResource(ShapedType type) {
  return type.getNumElements() >= kLeastResourceElements &&
         getElementBytes(type) > 0 &&
         (isa<FloatType>(type.getElementType()) || getElementBytes(type) <= 2 ||
          type.getRank() > 1);
}

/// Returns the resource that holds the bytes of `blob`. Its name comes from
/// them, so it does not depend on the order in which threads ask.
static DenseResourceElementsAttr intern(ShapedType type, AsmResourceBlob blob) {
  ArrayRef<char> bytes = blob.getData();
  std::string name =
      "weights_" +
      llvm::utohexstr(llvm::xxh3_64bits(StringRef(bytes.data(), bytes.size())));
  static std::mutex mutex;
  std::lock_guard<std::mutex> lock(mutex);
  MLIRContext *context = type.getContext();
  auto *entry = getBlobManager(context).lookup(name);
  if (!entry || !entry->getBlob() || entry->getBlob()->getData() != bytes)
    return DenseResourceElementsAttr::get(type, name, std::move(blob));
  return DenseResourceElementsAttr::get(
      type, {entry, context->getLoadedDialect<BuiltinDialect>()});
}

ElementsAttr
dyn::buildConstant(ShapedType type,
                   function_ref<void(MutableArrayRef<char>)> fill) {
  size_t elementBytes = getElementBytes(type);
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(
      elementBytes * type.getNumElements(), kAlignment);
  fill(blob.getMutableData());
  ArrayRef<char> bytes = blob.getData();
  // A splat is dense at any size.
  if (!belongsInResource(type) ||
      bytes.drop_front(elementBytes) == bytes.drop_back(elementBytes))
    return DenseElementsAttr::getFromRawBuffer(type, bytes);
  return intern(type, std::move(blob));
}

void dyn::freeUnusedResources(Operation *root) {
  llvm::StringSet<> used;
  AttrTypeWalker walker;
  walker.addWalk([&](DenseResourceElementsAttr resource) {
    used.insert(resource.getRawHandle().getKey());
  });
  root->walk([&](Operation *op) { walker.walk(op->getAttrDictionary()); });

  DialectResourceBlobManager &manager = getBlobManager(root->getContext());
  SmallVector<StringRef> unused;
  manager.getBlobMap([&](const auto &entries) {
    for (StringRef name : entries.keys())
      if (!used.contains(name))
        unused.push_back(name);
  });
  for (StringRef name : unused) {
    manager.update(name, AsmResourceBlob());
  }
}
