//===- Chains.cpp ---------------------------------------------------------===//
//
// Finds the kernels that can run together on a band of rows at a time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Chains.h"

#include "Analysis/Loops.h"
#include "Analysis/Work.h"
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
static constexpr size_t kMaxStagesWithWindows = 6;

/// The most rows of a stage that one row of a chain may need: if the stage
/// reduces, and if it only copies.
static constexpr int64_t kMaxCostlyReach = 7;
static constexpr int64_t kMaxReach = 16;

int64_t dyn::countWeightBytes(const Chain &chain) {
  int64_t bytes = 0;
  for (const Stage &stage : chain)
    bytes += countPanelBytes(stage.kernel);
  return bytes;
}

static bool canNumberRows(FormulaOp kernel, int64_t axis) {
  return axis < kernel.getInnermostAxis() && !kernel.isUnrolled(axis);
}

/// Returns the axis of `consumer` in step with which it reads an axis of
/// `producer`.
static std::optional<int64_t> findReadingAxis(FormulaOp producer, int64_t axis,
                                              FormulaOp consumer) {
  auto indices =
      llvm::map_to_vector(producer->getUsers(), [&](Operation *read) -> Value {
        return cast<tensor::ExtractOp>(read).getIndices()[axis];
      });
  std::optional<int64_t> reading = getAxisOfIndex(consumer, indices.front());
  if (!reading || !llvm::all_equal(indices))
    return std::nullopt;
  int64_t other = *reading;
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

/// Returns true if `producer` is large, and is stored only for `consumer`.
static bool isWorthPassing(FormulaOp producer, FormulaOp consumer) {
  RankedTensorType type = producer.getType();
  return producer->getBlock() == consumer->getBlock() &&
         (type.getElementType().isF32() ||
          type.getElementType().isInteger(8)) &&
         !(type.hasStaticShape() && type.getNumElements() <= kCachedElements) &&
         llvm::all_of(producer->getUsers(), [&](Operation *user) {
           return isa<tensor::ExtractOp>(user) &&
                  consumer->isProperAncestor(user);
         });
}

/// Returns the chain with `producer` in front, if that is read in step.
static std::optional<Chain> prepend(FormulaOp producer, Chain chain) {
  FormulaOp consumer = chain.front().kernel;
  RankedTensorType type = producer.getType();
  if (!isWorthPassing(producer, consumer))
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
        return !stage.kernel.getUnrolledAxes().empty();
      }))
    return countWeightBytes(chain) <= kMaxWinogradWeightBytes;
  return chain.front().rowAxes.size() > 1 &&
         countWeightBytes(chain) <= kMaxWeightBytes;
}

/// Returns true if the tiles of a stage fit within one row.
static bool hasLongRows(const Stage &stage) {
  ScheduleAttr schedule = stage.kernel.getSchedule();
  return schedule && schedule.getLanes() > 1 &&
         stage.kernel.getUnrolledAxes().empty() &&
         canNumberRows(stage.kernel, stage.rowAxes.back()) &&
         (schedule.getHeight() == 1 ||
          static_cast<int64_t>(schedule.getRowAxis().value_or(0)) >
              stage.rowAxes.back());
}

/// Follows the outermost axes of `consumer` into `producer`, up to the first
/// along which it reads a window. Adds them to `readingAxes`.
static std::optional<Stage>
matchWindowedStage(FormulaOp producer, FormulaOp consumer,
                   SmallVectorImpl<int64_t> &readingAxes) {
  Stage stage{producer, {}};
  for (int64_t reading : llvm::seq(consumer.getType().getRank())) {
    if (consumer.getType().getDimSize(reading) == 1)
      continue;
    readingAxes.push_back(reading);
    for (int64_t axis : llvm::seq(producer.getType().getRank())) {
      stage.window = Window::match(producer, axis, consumer, reading);
      if (stage.window) {
        stage.rowAxes.push_back(axis);
        break;
      }
    }
    if (!stage.window)
      break;
    if (findReadingAxis(producer, stage.rowAxes.back(), consumer) != reading)
      return stage;
  }
  return std::nullopt;
}

/// Returns the chain with `producer` in front, if that is read in a window.
static std::optional<Chain> prependWindow(FormulaOp producer, Chain chain) {
  FormulaOp consumer = chain.front().kernel;
  SmallVector<int64_t> readingAxes;
  std::optional<Stage> stage =
      isWorthPassing(producer, consumer)
          ? matchWindowedStage(producer, consumer, readingAxes)
          : std::nullopt;
  if (chain.size() == 1)
    chain.front().rowAxes = readingAxes;
  ArrayRef<int64_t> known = chain.front().rowAxes;
  bool hasWindows = chain.front().window.has_value();
  if (!stage || (hasWindows ? known : known.take_front(readingAxes.size())) !=
                    ArrayRef(readingAxes))
    return std::nullopt;
  for (Stage &later : chain)
    later.rowAxes.truncate(readingAxes.size());
  chain.insert(chain.begin(), *stage);

  int64_t reach = 1;
  for (const Stage &each : llvm::reverse(chain))
    reach = each.window.value_or(Window()).countRowsFor(reach);
  if (reach == 1 ||
      reach > (hasLoops(*producer.getBody()) ? kMaxCostlyReach : kMaxReach) ||
      !llvm::all_of(chain, hasLongRows) ||
      countWeightBytes(chain) > kMaxWeightBytes)
    return std::nullopt;
  return chain;
}

static std::optional<Chain> prependInStep(FormulaOp producer, Chain chain) {
  std::optional<Chain> longer = prepend(producer, std::move(chain));
  return longer && isProfitable(*longer) ? longer : std::nullopt;
}

/// Puts stages in front of `chain` for as long as `prependStage` finds one.
static void
extend(Chain &chain, size_t maxStages,
       function_ref<std::optional<Chain>(FormulaOp, Chain)> prependStage) {
  auto tryRead = [&](tensor::ExtractOp read) {
    auto producer = read.getTensor().getDefiningOp<FormulaOp>();
    std::optional<Chain> longer =
        producer ? prependStage(producer, chain) : std::nullopt;
    if (longer)
      chain = std::move(*longer);
    return longer.has_value();
  };
  while (chain.size() < maxStages &&
         llvm::any_of(getReads(chain.front().kernel), tryRead))
    continue;
}

std::vector<Chain> dyn::formChains(Operation *root) {
  std::vector<Chain> chains;
  DenseSet<Operation *> taken;
  std::vector<FormulaOp> kernels = collectKernels(root);
  for (FormulaOp last : llvm::reverse(kernels)) {
    if (taken.contains(last.getOperation()))
      continue;
    Chain &chain = chains.emplace_back(Chain{{last, {}}});
    extend(chain, kMaxStages, prependInStep);
    extend(chain, kMaxStagesWithWindows, prependWindow);
    for (const Stage &stage : chain)
      taken.insert(stage.kernel);
  }
  std::reverse(chains.begin(), chains.end());
  return chains;
}
