//===- ManyRows.cpp -------------------------------------------------------===//
//
// Runs an attention with its rows across the lanes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "AttentionEmitter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::dyn;
using kernel::AttentionOp;
using vector::CombiningKind;

static constexpr int64_t kMaxHeight = AttentionScheduleAttr::kMaxHeight;

namespace {
/// Builds, for a share of the tasks:
///
///   for task (group, some tiles of rows)
///     for blocks of keys that the task sees
///       copy their keys and values
///       for tiles that see the block
///         scores = keys * queries
///         advance the softmax
///         totals = totals * correction + values * weights
///
/// With rows across the lanes, the softmax reduces no vector, and both products
/// broadcast the elements of the block. Matrices are padded, and what is
/// computed from padding reaches no result. A row's result does not depend on
/// how rows are shared out, since blocks start at multiples of their size.
class ManyRows : AttentionEmitter {
public:
  explicit ManyRows(const AttentionEmitter &shared)
      : AttentionEmitter(shared), block(schedule.getBlock()),
        tileVectors(schedule.getVectors()),
        takesPairs(op.getRoundsFactors() && depth % 2 == 0) {}

  void build(Value part, Value parts, Value threads);

private:
  /// Gets the number of a vector within its tile, and how many from there on.
  using TileBody = function_ref<void(Value, int64_t)>;
  /// Gives the position of a factor for a step, and a vector or a line of a
  /// tile.
  using Factor = function_ref<Value(Value, int64_t)>;

  void buildTask();
  void startRows(Value vector);
  void finishRows(Value vector);
  Run findKeysSeen(Run vectors);
  SlotMatrix copyBlock(Region &region, SlotMatrix matrix, int64_t features,
                       Run keys);
  Value pair(Value first, Value second);
  void pairUp(SlotMatrix matrix, Run keys, int64_t features, bool isOverKeys);
  void buildTile(Run vectors, Run keys);
  void forEachPiece(Run vectors, TileBody body);
  Values multiplyTile(Run steps, int64_t vectors, int64_t height,
                      Factor getVector, Factor getScalar);
  void applyBias(Value vector, Value panel, Run keys);
  void applyWindow(Value vector, Value panel, Run keys);
  void advanceSoftmax(Value vector, Value panel, Run keys);

  int64_t getHeight(int64_t vectors) const {
    return vectors == tileVectors ? schedule.getHeight() : kMaxHeight;
  }
  Value getRow(Value vector, Value lane) {
    return math.add(scale(math.add(firstVector, vector), lanes), lane);
  }
  Value locateState(SlotLayout::RowState state, Value vector) {
    return locate(layout.states, math.constant(state), scale(vector, lanes));
  }
  Run loadWindows(Value vector);
  Value reduceKeys(CombiningKind kind, Value keys);
  /// Returns the vectors of a panel for four columns of `rows`.
  Values loadTransposed(SlotMatrix rows, Value column);
  /// Extends keys of a block to whole tiles.
  Run pad(Run keys) {
    return {keys.first,
            roundDown(offset(keys.end, kMaxHeight - 1), kMaxHeight)};
  }
  Run toBlock(Run keys) {
    return {math.subtract(keys.first, blockStart),
            math.subtract(keys.end, blockStart)};
  }
  bool hasSharedBias();
  void copyBias(Value row, Value line, Run keys);

  int64_t block;
  int64_t tileVectors;
  /// Whether a step of the products takes two factors in bfloat16. Their word
  /// then replaces the first of the two floats.
  bool takesPairs;
  Value firstVector;
  /// The vectors of the task, from 0 on.
  Run taskVectors;
  Value blockStart;
  SlotMatrix blockKeys;
  SlotMatrix blockValues;
};
} // namespace

void AttentionEmitter::buildManyRows(Value part, Value parts, Value threads) {
  ManyRows(*this).build(part, parts, threads);
}

void ManyRows::build(Value part, Value parts, Value threads) {
  constexpr int64_t kTasksPerThread = 4;
  Value vectors = math.ceilDivide(sizes.rows, math.constant(lanes));
  Value tiles = math.ceilDivide(vectors, math.constant(tileVectors));
  // Each task copies the keys anew, so a group is split no more than it must
  // be.
  Value wanted = math.minimum(parts, scale(threads, kTasksPerThread));
  Value tasksPerGroup = math.maximum(
      math.ceilDivide(tiles, math.constant(schedule.getTaskTiles())),
      math.minimum(math.ceilDivide(wanted, sizes.groups), tiles));
  auto [firstTask, endTask] =
      math.getShare(math.multiply(sizes.groups, tasksPerGroup), part, parts);
  repeat({firstTask, endTask}, 1, [&](Value task) {
    auto [firstTile, endTile] = math.getShare(
        tiles, math.takeDigit(task, tasksPerGroup), tasksPerGroup);
    enterGroup(task);
    firstVector = scale(firstTile, tileVectors);
    taskVectors = {
        math.constant(0),
        math.subtract(math.minimum(scale(endTile, tileVectors), vectors),
                      firstVector)};
    buildTask();
  });
}

void ManyRows::buildTask() {
  repeat(taskVectors, 1, [&](Value vector) { startRows(vector); });
  Run seen = findKeysSeen(taskVectors);
  repeat({roundDown(seen.first, block), seen.end}, block, [&](Value start) {
    blockStart = start;
    Run keys = intersect(seen, {start, offset(start, block)});
    blockKeys = copyBlock(op.getKey(), layout.keys, depth, keys);
    blockValues = copyBlock(op.getValue(), layout.values, width, keys);
    if (takesPairs) {
      pairUp(blockKeys, toBlock(keys), depth, /*isOverKeys=*/false);
      pairUp(blockValues, toBlock(keys), width, /*isOverKeys=*/true);
    }
    if (hasSharedBias())
      copyBias(math.constant(0), math.constant(0), keys);
    repeat(taskVectors, tileVectors, [&](Value first) {
      Run vectors{first,
                  math.minimum(offset(first, tileVectors), taskVectors.end)};
      Run own = intersect(keys, findKeysSeen(vectors));
      branch(isFilled(own), [&] { buildTile(vectors, toBlock(own)); });
    });
  });
  repeat(taskVectors, 1, [&](Value vector) { finishRows(vector); });
}

//===----------------------------------------------------------------------===//
// Rows
//===----------------------------------------------------------------------===//

SmallVector<Value> ManyRows::loadTransposed(SlotMatrix rows, Value column) {
  Value start = locate(rows, math.constant(0), column);
  return buildTransposedLoad(
      builder, getBuffer(AttentionOp::Slots),
      llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
        return offset(start, lane * rows.rowStride);
      }));
}

void ManyRows::startRows(Value vector) {
  repeat(getRun(lanes), 1, [&](Value lane) {
    Value row = getRow(vector, lane);
    copy(op.getQuery(), getRowIndices(row, Value()), getRun(depth),
         [&](size_t, Value feature) {
           return locate(layout.queryRows, lane, feature);
         });
    auto set = [&](SlotLayout::RowState state, Value value) {
      store(builder.createOrFold<arith::BitcastOp>(builder.getF32Type(), value),
            addIndices(builder, locateState(state, vector), lane));
    };
    auto [maximum, sum] = startSoftmax(row);
    set(SlotLayout::Maximum, maximum);
    set(SlotLayout::Sum, sum);
    if (op.getWindow().empty())
      return;
    Run window = getWindow(row);
    set(SlotLayout::First, toI32(window.first));
    set(SlotLayout::End, toI32(window.end));
  });
  repeat(getRun(depth), kTransposedRows, [&](Value feature) {
    Values columns = loadTransposed(layout.queryRows, feature);
    for (size_t step = 0; takesPairs && step < columns.size(); step += 2)
      columns[step] = pair(columns[step], columns[step + 1]);
    for (auto [step, queries] : llvm::enumerate(columns))
      store(queries, locate(layout.queryPanels, vector,
                            offset(feature, static_cast<int64_t>(step))));
  });
  repeat(getRun(width), 1, [&](Value feature) {
    store(getFloats(0), locate(layout.totalPanels, vector, feature));
  });
}

void ManyRows::finishRows(Value vector) {
  Value sums = load(locateState(SlotLayout::Sum, vector));
  Value reciprocals = arith::DivFOp::create(builder, getFloats(1), sums);
  repeat(getRun(width), 1, [&](Value feature) {
    Value position = locate(layout.totalPanels, vector, feature);
    store(normalize(load(position), sums, reciprocals), position);
  });
  repeat(getRun(lanes), kTransposedRows, [&](Value lane) {
    auto starts =
        llvm::map_to_vector(llvm::seq(kTransposedRows), [&](int64_t step) {
          return locateResults(getRow(vector, offset(lane, step)));
        });
    repeat(getRun(width), lanes, [&](Value feature) {
      Value first = addIndices(
          builder, locate(layout.totalPanels, vector, feature), lane);
      Values rows = buildTransposedLoad(
          builder, getBuffer(AttentionOp::Slots),
          llvm::map_to_vector(llvm::seq(lanes), [&](int64_t step) {
            return offset(first, step * lanes);
          }));
      for (auto [results, start] : llvm::zip_equal(rows, starts))
        storeResults(results, start, feature);
    });
  });
}

AttentionEmitter::Run ManyRows::loadWindows(Value vector) {
  auto loadKeys = [&](SlotLayout::RowState state) -> Value {
    return arith::BitcastOp::create(builder,
                                    vectorType.clone(builder.getI32Type()),
                                    load(locateState(state, vector)));
  };
  return {loadKeys(SlotLayout::First), loadKeys(SlotLayout::End)};
}

Value ManyRows::reduceKeys(CombiningKind kind, Value keys) {
  return arith::IndexCastOp::create(
      builder, builder.getIndexType(),
      vector::ReductionOp::create(builder, kind, keys));
}

/// Returns a run with all keys that some rows see. It starts with a whole
/// vector and a whole tile of keys.
AttentionEmitter::Run ManyRows::findKeysSeen(Run vectors) {
  if (op.getWindow().empty())
    return {math.constant(0), op.getKeys()};
  Run own = loadWindows(vectors.first);
  Values ends = fold(
      {offset(vectors.first, 1), vectors.end}, 1, {own.first, own.end},
      [&](Value vector, ValueRange wider) {
        Run windows = loadWindows(vector);
        return Values{arith::MinSIOp::create(builder, wider[0], windows.first),
                      arith::MaxSIOp::create(builder, wider[1], windows.end)};
      });
  return {roundDown(reduceKeys(CombiningKind::MINSI, ends[0]),
                    std::max(lanes, kMaxHeight)),
          reduceKeys(CombiningKind::MAXSI, ends[1])};
}

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

/// Copies in the order of memory, and returns the matrix in that order.
SlotMatrix ManyRows::copyBlock(Region &region, SlotMatrix matrix,
                               int64_t features, Run keys) {
  auto locateCopy = [&](Value key, Value feature) {
    return locate(matrix, math.subtract(key, blockStart), feature);
  };
  if (!isStoredTransposed(region)) {
    repeat(keys, 1, [&](Value key) {
      copy(region, getKeyIndices(key, Value()), getRun(features),
           [&](size_t, Value feature) { return locateCopy(key, feature); });
    });
    return matrix;
  }
  matrix = matrix.transpose(block);
  repeat(getRun(features), 1, [&](Value feature) {
    copy(region, getKeyIndices(Value(), feature), keys,
         [&](size_t, Value key) { return locateCopy(key, feature); });
  });
  return matrix;
}

Value ManyRows::pair(Value first, Value second) {
  // `arith.truncf` would be expanded into integer arithmetic.
  auto round = [&](Value floats) -> Value {
    return LLVM::FPTruncOp::create(
        builder, vectorType.clone(builder.getBF16Type()), floats);
  };
  Value low = round(first);
  return vector::BitCastOp::create(
      builder, vectorType,
      vector::InterleaveOp::create(builder, low, round(second)));
}

/// Pairs each key of a block with the next, or else each feature.
void ManyRows::pairUp(SlotMatrix matrix, Run keys, int64_t features,
                      bool isOverKeys) {
  // A last key without a partner has a weight of 0 beside it, so no NaN may be.
  if (isOverKeys)
    repeat({keys.end, roundDown(offset(keys.end, 1), 2)}, 1, [&](Value key) {
      repeat(getRun(features), 1, [&](Value feature) {
        store(getFloat(0, builder.getF32Type()), locate(matrix, key, feature));
      });
    });
  int64_t partner = isOverKeys ? matrix.rowStride : matrix.columnStride;
  bool hasKeysInLanes = matrix.columnStride != 1;
  repeat(keys, hasKeysInLanes ? lanes : 1 + isOverKeys, [&](Value key) {
    repeat(getRun(features), hasKeysInLanes ? 1 + !isOverKeys : lanes,
           [&](Value feature) {
             Value position = locate(matrix, key, feature);
             Value first = load(position);
             store(pair(first, load(offset(position, partner))), position);
           });
  });
}

/// A tile with too few vectors is computed one vector at a time.
void ManyRows::forEachPiece(Run vectors, TileBody body) {
  Value count = math.subtract(vectors.end, vectors.first);
  branch(
      isFilled({count, math.constant(tileVectors)}),
      [&] {
        repeat({math.constant(0), count}, 1,
               [&](Value panel) { body(panel, 1); });
      },
      [&] { body(math.constant(0), tileVectors); });
}

/// Returns the sums for each line, and within that for each vector. `steps`
/// start at a multiple of `kMaxHeight`.
SmallVector<Value> ManyRows::multiplyTile(Run steps, int64_t vectors,
                                          int64_t height, Factor getVector,
                                          Factor getScalar) {
  auto addStep = [&](Value step, ValueRange sums) {
    auto rows = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t vector) {
      return load(getVector(step, vector));
    });
    Values next;
    for (int64_t line : llvm::seq(height)) {
      Value scalar = loadSplat(getScalar(step, line));
      for (Value row : rows)
        next.push_back(takesPairs
                           ? kernel::DotOp::create(builder, "vdpbf16ps", scalar,
                                                   row, sums[next.size()])
                                 .getResult()
                           : multiplyAdd(scalar, row, sums[next.size()]));
    }
    return next;
  };
  // Whole tiles take several steps at a time, so that counting costs less.
  int64_t stride = takesPairs ? 2 : 1;
  int64_t copies = vectors == tileVectors
                       ? std::min(kMaxHeight * 2 / height, kMaxHeight / stride)
                       : 1;
  Value middle =
      copies == 1 ? steps.first : roundDown(steps.end, copies * stride);
  Values sums = fold({steps.first, middle}, copies * stride,
                     Values(vectors * height, getFloats(0)),
                     [&](Value step, ValueRange before) {
                       Values after = before;
                       for (int64_t copy : llvm::seq(copies))
                         after = addStep(offset(step, copy * stride), after);
                       return after;
                     });
  return fold({middle, steps.end}, stride, sums, addStep);
}

/// `keys` count from the start of the block.
void ManyRows::buildTile(Run vectors, Run keys) {
  forEachPiece(vectors, [&](Value panel, int64_t count) {
    Value first = math.add(vectors.first, panel);
    int64_t height = getHeight(count);
    repeat(keys, height, [&](Value key) {
      Values products = multiplyTile(
          getRun(depth), count, height,
          [&](Value feature, int64_t vector) {
            return locate(layout.queryPanels, offset(first, vector), feature);
          },
          [&](Value feature, int64_t line) {
            return locate(blockKeys, offset(key, line), feature);
          });
      for (int64_t place : llvm::seq(count * height))
        store(products[place],
              locate(layout.scorePanels, offset(panel, place % count),
                     offset(key, place / count)));
    });
  });

  repeat(vectors, 1, [&](Value vector) {
    Value panel = math.subtract(vector, vectors.first);
    applyBias(vector, panel, keys);
    applyWindow(vector, panel, keys);
    advanceSoftmax(vector, panel, keys);
  });

  forEachPiece(vectors, [&](Value panel, int64_t count) {
    Value first = math.add(vectors.first, panel);
    int64_t height = getHeight(count);
    repeat(getRun(width), height, [&](Value feature) {
      Values totals = multiplyTile(
          keys, count, height,
          [&](Value key, int64_t vector) {
            return locate(layout.scorePanels, offset(panel, vector), key);
          },
          [&](Value key, int64_t line) {
            return locate(blockValues, key, offset(feature, line));
          });
      for (int64_t place : llvm::seq(count)) {
        Value vector = offset(first, place);
        Value corrections = load(locateState(SlotLayout::Correction, vector));
        for (int64_t line : llvm::seq(height)) {
          Value position =
              locate(layout.totalPanels, vector, offset(feature, line));
          store(multiplyAdd(load(position), corrections,
                            totals[line * count + place]),
                position);
        }
      }
    });
  });
}

//===----------------------------------------------------------------------===//
// The softmax
//===----------------------------------------------------------------------===//

/// Returns true for a bias that is the same for all rows, as one for padding
/// is.
bool ManyRows::hasSharedBias() {
  Region &bias = op.getBias();
  return !bias.empty() &&
         llvm::all_of(bias.getArguments().take_back(3).drop_back(),
                      [&](Value index) {
                        return !Variation(bias.front(), index)
                                    .anyDependsOnIndex(
                                        bias.front().back().getOperands());
                      });
}

void ManyRows::copyBias(Value row, Value line, Run keys) {
  copy(op.getBias(), getRowIndices(row, Value()), keys,
       [&](size_t number, Value key) {
         return locate(layout.biasRows[number], line,
                       math.subtract(key, blockStart));
       });
}

void ManyRows::applyBias(Value vector, Value panel, Run keys) {
  size_t terms =
      op.getBias().empty() ? 0 : op.getBias().front().back().getNumOperands();
  if (terms == 0 && !op.getSoftcap())
    return;
  bool isShared = hasSharedBias();
  if (terms > 0 && !isShared)
    repeat(getRun(lanes), 1, [&](Value lane) {
      copyBias(
          getRow(vector, lane), lane,
          {math.add(blockStart, keys.first), math.add(blockStart, keys.end)});
    });
  repeat(keys, kTransposedRows, [&](Value key) {
    SmallVector<Values> biases(kTransposedRows);
    for (SlotMatrix rows : ArrayRef(layout.biasRows).take_front(terms)) {
      Values columns = isShared ? Values() : loadTransposed(rows, key);
      for (int64_t step : llvm::seq(kTransposedRows))
        biases[step].push_back(
            isShared
                ? loadSplat(locate(rows, math.constant(0), offset(key, step)))
                : columns[step]);
    }
    for (int64_t step : llvm::seq(kTransposedRows)) {
      Value position = locate(layout.scorePanels, panel, offset(key, step));
      store(buildScore(load(position), biases[step]), position);
    }
  });
}

/// Also hides the padding after `keys`.
void ManyRows::applyWindow(Value vector, Value panel, Run keys) {
  repeat({keys.end, pad(keys).end}, 1, [&](Value key) {
    store(getFloats(-INFINITY), locate(layout.scorePanels, panel, key));
  });
  if (op.getWindow().empty())
    return;
  // Only the keys before and after those that all rows see need a test.
  Run windows = loadWindows(vector);
  Run all{math.add(blockStart, keys.first), math.add(blockStart, keys.end)};
  for (Run edge :
       {Run{all.first, reduceKeys(CombiningKind::MAXSI, windows.first)},
        Run{reduceKeys(CombiningKind::MINSI, windows.end), all.end}})
    repeat(intersect(edge, all), 1, [&](Value key) {
      Value position =
          locate(layout.scorePanels, panel, math.subtract(key, blockStart));
      store(hideOutside(load(position), splat(toI32(key)), windows), position);
    });
}

/// Turns scores into weights.
void ManyRows::advanceSoftmax(Value vector, Value panel, Run keys) {
  constexpr int64_t kChains = 4;
  auto locateScore = [&](Value key, int64_t step) {
    return locate(layout.scorePanels, panel, offset(key, step));
  };
  Value before = load(locateState(SlotLayout::Maximum, vector));
  Values maxima =
      fold(keys, kChains, Values(kChains, before),
           [&](Value key, ValueRange partial) {
             return llvm::map_to_vector(llvm::seq(kChains), [&](int64_t step) {
               return raise(partial[step], load(locateScore(key, step)));
             });
           });
  Value maximum =
      raise(raise(maxima[0], maxima[1]), raise(maxima[2], maxima[3]));
  Value sum =
      fold(keys, 2, getFloats(0), [&](Value key, ValueRange partial) {
        auto weights = llvm::map_to_vector(llvm::seq(2), [&](int64_t step) {
          return weigh(load(locateScore(key, step)), maximum);
        });
        if (takesPairs)
          store(pair(weights[0], weights[1]), locateScore(key, 0));
        else
          for (int64_t step : llvm::seq(2))
            store(weights[step], locateScore(key, step));
        return Values{add(partial.front(), add(weights[0], weights[1]))};
      }).front();
  Value correction = weigh(before, maximum);
  Value sums = locateState(SlotLayout::Sum, vector);
  store(multiplyAdd(load(sums), correction, sum), sums);
  store(maximum, locateState(SlotLayout::Maximum, vector));
  store(correction, locateState(SlotLayout::Correction, vector));
}
