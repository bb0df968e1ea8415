//===- Chains.cpp ---------------------------------------------------------===//
//
// Finds the kernels that can run together on a band of rows at a time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Chains.h"

#include "Analysis/Work.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;

/// Every thread reads all weights of a chain, where it could read its share of
/// a single kernel's. Winograd's algorithm passes on so much that it can afford
/// more.
static constexpr int64_t kMaxWeightBytes = int64_t(128) << 10;
static constexpr int64_t kMaxWinogradWeightBytes = int64_t(2560) << 10;
/// A tensor or a row of up to this many elements stays in the cache.
static constexpr int64_t kCachedElements = int64_t(1) << 15;
static constexpr size_t kMaxStages = 4;

int64_t dyn::countWeightBytes(const Chain &chain) {
  int64_t count = 0;
  for (const Stage &stage : chain)
    count += countPackedWeights(stage.kernel);
  return count * static_cast<int64_t>(sizeof(float));
}

static bool canNumberRows(Kernel kernel, int64_t axis) {
  return axis < getInnermostAxis(kernel.getType().getShape()) &&
         !kernel.isSelectorAxis(axis);
}

/// Returns the axis of `consumer` in step with which it reads an axis of
/// `producer`.
static std::optional<int64_t> findReadingAxis(Kernel producer, int64_t axis,
                                              Kernel consumer) {
  auto indices =
      llvm::map_to_vector(producer->getUsers(), [&](Operation *read) -> Value {
        return cast<tensor::ExtractOp>(read).getIndices()[axis];
      });
  auto index = indices.front().getDefiningOp<linalg::IndexOp>();
  if (!index || !llvm::all_equal(indices))
    return std::nullopt;
  auto other = static_cast<int64_t>(index.getDim());
  if (!canNumberRows(producer, axis) || !canNumberRows(consumer, other) ||
      !isEqualConstantIntOrValue(producer.getSizes()[axis],
                                 consumer.getSizes()[other]))
    return std::nullopt;
  return other;
}

/// A row has one unknown size at most, as the keys of an attention are.
static bool hasShortRows(const Stage &stage) {
  ArrayRef<int64_t> shape = stage.kernel.getType().getShape();
  uint64_t elements = 1;
  for (int64_t axis : llvm::seq<int64_t>(shape.size())) {
    bool isOpen = ShapedType::isDynamic(shape[axis]) &&
                  axis == getInnermostAxis(shape) && stage.rowAxes.size() > 1;
    if (!isOpen && !llvm::is_contained(stage.rowAxes, axis))
      elements = llvm::SaturatingMultiply<uint64_t>(elements, shape[axis]);
  }
  return elements <= kCachedElements;
}

/// Returns the chain with `producer` in front, if that can be.
static std::optional<Chain> prepend(Kernel producer, Chain chain) {
  Kernel consumer = chain.front().kernel;
  RankedTensorType type = producer.getType();
  if (producer->getBlock() != consumer->getBlock() ||
      !type.getElementType().isF32() ||
      (type.hasStaticShape() && type.getNumElements() <= kCachedElements) ||
      !llvm::all_of(producer->getUsers(), [&](Operation *user) {
        return isa<tensor::ExtractOp>(user) && consumer->isProperAncestor(user);
      }))
    return std::nullopt;

  Stage stage{producer, {}};
  SmallVector<int64_t> readingAxes;
  for (int64_t axis : llvm::seq(type.getRank())) {
    if (type.getDimSize(axis) == 1)
      continue;
    std::optional<int64_t> other = findReadingAxis(producer, axis, consumer);
    if (other && !llvm::is_contained(readingAxes, *other)) {
      stage.rowAxes.push_back(axis);
      readingAxes.push_back(*other);
    } else if (!readingAxes.empty()) {
      break;
    }
  }
  if (chain.size() == 1)
    chain.front().rowAxes = readingAxes;
  if (readingAxes.empty() || chain.front().rowAxes != readingAxes ||
      !hasShortRows(stage))
    return std::nullopt;
  chain.insert(chain.begin(), stage);
  return chain;
}

/// With one row axis and no transforms, the rows are likely a small batch.
static bool isProfitable(const Chain &chain) {
  if (llvm::any_of(chain, [](const Stage &stage) {
        return stage.kernel.hasSelectorAxes();
      }))
    return countWeightBytes(chain) <= kMaxWinogradWeightBytes;
  return chain.front().rowAxes.size() > 1 &&
         countWeightBytes(chain) <= kMaxWeightBytes;
}

static bool extend(Chain &chain) {
  for (tensor::ExtractOp read : chain.front().kernel.getReads()) {
    Kernel producer = Kernel::match(read.getTensor().getDefiningOp());
    std::optional<Chain> longer =
        producer ? prepend(producer, chain) : std::nullopt;
    if (longer && isProfitable(*longer)) {
      chain = std::move(*longer);
      return true;
    }
  }
  return false;
}

std::vector<Chain> dyn::formChains(Operation *root) {
  std::vector<Chain> chains;
  DenseSet<Operation *> taken;
  std::vector<Kernel> kernels = Kernel::collect(root);
  for (Kernel last : llvm::reverse(kernels)) {
    if (taken.contains(last.getOperation()))
      continue;
    Chain &chain = chains.emplace_back(Chain{{last, {}}});
    while (chain.size() < kMaxStages && extend(chain))
      taken.insert(chain.front().kernel.getOperation());
  }
  std::reverse(chains.begin(), chains.end());
  return chains;
}
