//===- FewRows.cpp --------------------------------------------------------===//
//
// Runs an attention of few rows, with its keys shared among the threads.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "AttentionEmitter.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::dyn;
using kernel::AttentionOp;
using vector::CombiningKind;

namespace {
/// Builds, for a share of the tasks:
///
///   for task (group, block of keys)
///     for passes of some rows
///       record the softmax of the block alone, and its weighted values
///     if no block of the group is left
///       merge the records of each row
///
/// Keys and values are read where they lie, once, so memory sets the pace. The
/// order of the sums does not depend on the threads.
class FewRows : AttentionEmitter {
public:
  explicit FewRows(const AttentionEmitter &shared)
      : AttentionEmitter(shared), passRows(schedule.getPassRows()),
        records(getBuffer(AttentionOp::PartialResults)) {}

  void build(Value part, Value parts);

private:
  void buildGroup(Run blocks);
  void buildPass();
  void multiplyKeys(Run keys);
  void multiplyTransposedKeys(Run keys);
  void weighKeys(Value line, Run keys);
  void multiplyValues(Run keys);
  void merge(Value row);

  Value locateRecord(Value block, Value row);
  Value locateRecord(Value line) {
    return locateRecord(blockNumber, math.add(firstRow, line));
  }
  void recordState(Value line, Value maximum, Value sum);
  Value locateScore(Value line, Value key) {
    return locate(layout.passScores, line, math.subtract(key, blockStart));
  }
  /// Returns what bounds a vector of features from `first` on, if anything
  /// does.
  Value getEnd(int64_t first, int64_t features) {
    return first + lanes > features ? math.constant(features) : Value();
  }
  Value sumLanes(Value vector) {
    return vector::ReductionOp::create(builder, CombiningKind::ADD, vector,
                                       arith::FastMathFlags::reassoc);
  }

  int64_t passRows;
  Value records;
  Value groupNumber;
  Value blockNumber;
  Value blockStart;
  Value firstRow;
};
} // namespace

void AttentionEmitter::buildFewRows(Value part, Value parts) {
  FewRows(*this).build(part, parts);
}

void FewRows::build(Value part, Value parts) {
  Run tasks;
  std::tie(tasks.first, tasks.end) =
      math.getShare(math.multiply(sizes.groups, sizes.blocks), part, parts);
  branch(isFilled(tasks), [&] {
    Run groups{math.divide(tasks.first, sizes.blocks),
               math.ceilDivide(tasks.end, sizes.blocks)};
    repeat(groups, 1, [&](Value number) {
      enterGroup(groupNumber = number);
      Value start = math.multiply(number, sizes.blocks);
      Run own = intersect(tasks, {start, math.add(start, sizes.blocks)});
      buildGroup(
          {math.subtract(own.first, start), math.subtract(own.end, start)});
    });
  });
}

void FewRows::buildGroup(Run blocks) {
  Run rows{math.constant(0), sizes.rows};
  repeat(blocks, 1, [&](Value number) {
    blockNumber = number;
    blockStart = scale(number, schedule.getBlock());
    repeat(rows, passRows, [&](Value row) {
      firstRow = row;
      buildPass();
    });
  });
  // The addition also makes the records of other threads visible.
  Value count = toI32(math.subtract(blocks.end, blocks.first));
  Value earlier = memref::AtomicRMWOp::create(
      builder, arith::AtomicRMWKind::addi, count,
      getBuffer(AttentionOp::FinishedBlocks), groupNumber);
  Value isLast = arith::CmpIOp::create(
      builder, arith::CmpIPredicate::eq,
      arith::AddIOp::create(builder, earlier, count), toI32(sizes.blocks));
  branch(isLast, [&] { repeat(rows, 1, [&](Value row) { merge(row); }); });
}

Value FewRows::locateRecord(Value block, Value row) {
  Value last = offset(sizes.rows, -1);
  return scale(math.linearize({block, math.minimum(row, last)},
                              {sizes.blocks, sizes.rows}, groupNumber),
               layout.recordElements);
}

void FewRows::recordState(Value line, Value maximum, Value sum) {
  Value state = offset(locateRecord(line), layout.recordState);
  memref::StoreOp::create(builder, maximum, records,
                          offset(state, SlotLayout::Maximum));
  memref::StoreOp::create(builder, sum, records,
                          offset(state, SlotLayout::Sum));
}

void FewRows::buildPass() {
  Run seen = getWindow(firstRow);
  for (int64_t line : llvm::seq<int64_t>(1, passRows)) {
    Run window = getWindow(offset(firstRow, line));
    seen = {math.minimum(seen.first, window.first),
            math.maximum(seen.end, window.end)};
  }
  Run keys =
      intersect(seen, {blockStart, offset(blockStart, schedule.getBlock())});
  auto attend = [&] {
    repeat(getRun(passRows), 1, [&](Value line) {
      copy(op.getQuery(), getRowIndices(math.add(firstRow, line), Value()),
           getRun(depth), [&](size_t, Value feature) {
             return locate(layout.passQueries, line, feature);
           });
    });
    Run vectors{roundDown(keys.first, lanes), keys.end};
    if (isStoredTransposed(op.getKey()))
      multiplyTransposedKeys(vectors);
    else
      multiplyKeys(keys);
    repeat(getRun(passRows), 1, [&](Value line) { weighKeys(line, vectors); });
    multiplyValues(keys);
  };
  auto skip = [&] {
    repeat(getRun(passRows), 1, [&](Value line) {
      Type real = builder.getF32Type();
      recordState(line, getFloat(-INFINITY, real), getFloat(0, real));
    });
  };
  branch(isFilled(keys), attend, skip);
}

void FewRows::multiplyKeys(Run keys) {
  repeat(keys, 1, [&](Value key) {
    RegionReader reader(builder, target, op.getKey(),
                        getKeyIndices(key, Value()), lanes);
    Values sums(passRows, getFloats(0));
    for (int64_t first = 0; first < depth; first += lanes) {
      Value feature = math.constant(first);
      Value features = reader.read(feature, getEnd(first, depth)).front();
      for (auto [line, sum] : llvm::enumerate(sums)) {
        Value queries =
            load(locate(layout.passQueries,
                        math.constant(static_cast<int64_t>(line)), feature));
        Value next = multiplyAdd(queries, features, sum);
        if (getEnd(first, depth))
          next = arith::SelectOp::create(builder, getMask(feature, depth), next,
                                         sum);
        sum = next;
      }
    }
    for (int64_t line : llvm::seq(passRows))
      store(sumLanes(sums[line]), locateScore(math.constant(line), key));
  });
}

void FewRows::multiplyTransposedKeys(Run keys) {
  repeat(keys, lanes, [&](Value key) {
    Values products = fold(
        getRun(depth), 1, Values(passRows, getFloats(0)),
        [&](Value feature, ValueRange sums) {
          Value features = RegionReader(builder, target, op.getKey(),
                                        getKeyIndices(Value(), feature), lanes)
                               .read(key, keys.end)
                               .front();
          return llvm::map_to_vector(llvm::seq(passRows), [&](int64_t line) {
            return multiplyAdd(loadSplat(locate(layout.passQueries,
                                                math.constant(line), feature)),
                               features, sums[line]);
          });
        });
    for (int64_t line : llvm::seq(passRows))
      store(products[line], locateScore(math.constant(line), key));
  });
}

/// Turns the products of a row into weights, a vector of `keys` at a time.
void FewRows::weighKeys(Value line, Run keys) {
  Value row = math.add(firstRow, line);
  Run window = getWindow(row);
  std::optional<RegionReader> bias;
  if (!op.getBias().empty())
    bias.emplace(builder, target, op.getBias(), getRowIndices(row, Value()),
                 lanes);
  Value lowest = getFloats(std::numeric_limits<float>::lowest());
  Value maxima =
      fold(keys, lanes, lowest, [&](Value key, ValueRange partial) {
        Value position = locateScore(line, key);
        Value scores = buildScore(load(position),
                                  bias ? bias->read(key, keys.end) : Values());
        auto fromKey = [&](Value end) {
          return splat(toI32(math.subtract(end, key)));
        };
        scores = hideOutside(
            scores, buildSequence(builder, builder.getI32Type(), lanes, 1),
            {fromKey(window.first), fromKey(window.end)});
        store(scores, position);
        return Values{raise(partial.front(), scores)};
      }).front();
  Value maximum = vector::ReductionOp::create(
      builder, CombiningKind::MAXNUMF, maxima,
      arith::FastMathFlags::nnan | arith::FastMathFlags::nsz);
  Value sums =
      fold(keys, lanes, getFloats(0), [&](Value key, ValueRange partial) {
        Value position = locateScore(line, key);
        Value weights = weigh(load(position), splat(maximum));
        store(weights, position);
        return Values{add(partial.front(), weights)};
      }).front();
  recordState(line, maximum, sumLanes(sums));
}

void FewRows::multiplyValues(Run keys) {
  // As many features at a time as a tile has sums for.
  int64_t step =
      lanes * std::max<int64_t>(
                  schedule.getVectors() * schedule.getHeight() / passRows, 1);
  for (int64_t first = 0; first < width; first += step) {
    int64_t vectors =
        llvm::divideCeilSigned(std::min(step, width - first), lanes);
    Values totals = fold(
        keys, 1, Values(vectors * passRows, getFloats(0)),
        [&](Value key, ValueRange sums) {
          auto weights =
              llvm::map_to_vector(llvm::seq(passRows), [&](int64_t line) {
                return loadSplat(locateScore(math.constant(line), key));
              });
          RegionReader reader(builder, target, op.getValue(),
                              getKeyIndices(key, Value()), lanes);
          Values next;
          for (int64_t vector : llvm::seq(vectors)) {
            int64_t feature = first + vector * lanes;
            Value values =
                reader.read(math.constant(feature), getEnd(feature, width))
                    .front();
            for (Value weight : weights)
              next.push_back(multiplyAdd(weight, values, sums[next.size()]));
          }
          return next;
        });
    for (int64_t line : llvm::seq(passRows)) {
      Value record = locateRecord(math.constant(line));
      for (int64_t vector : llvm::seq(vectors))
        vector::StoreOp::create(builder, totals[vector * passRows + line],
                                records,
                                offset(record, first + vector * lanes));
    }
  }
}

void FewRows::merge(Value row) {
  Run blocks{math.constant(0), sizes.blocks};
  auto loadState = [&](Value record, SlotLayout::RowState state) -> Value {
    return memref::LoadOp::create(builder, records,
                                  offset(record, layout.recordState + state));
  };
  auto [sinkMaximum, sinkSum] = startSoftmax(row);
  Value maximum =
      fold(blocks, 1, sinkMaximum, [&](Value block, ValueRange partial) {
        return Values{raise(partial.front(), loadState(locateRecord(block, row),
                                                       SlotLayout::Maximum))};
      }).front();

  // The totals, and then the sum of the weights.
  int64_t vectors = llvm::divideCeilSigned(width, lanes);
  Values merged(vectors, getFloats(0));
  merged.push_back(splat(multiply(sinkSum, weigh(sinkMaximum, maximum))));
  merged = fold(blocks, 1, merged, [&](Value block, ValueRange partial) {
    Value record = locateRecord(block, row);
    Value sum = loadState(record, SlotLayout::Sum);
    auto addRecord = [&] {
      Value weight =
          splat(weigh(loadState(record, SlotLayout::Maximum), maximum));
      Values next =
          llvm::map_to_vector(llvm::seq(vectors), [&](int64_t vector) {
            Value totals = vector::LoadOp::create(
                builder, vectorType, records, offset(record, vector * lanes));
            return multiplyAdd(weight, totals, partial[vector]);
          });
      next.push_back(multiplyAdd(weight, splat(sum), partial.back()));
      return next;
    };
    // A block that was skipped has no totals.
    return buildIf(builder, compare(arith::CmpFPredicate::UNE, sum, 0),
                   partial.getTypes(), addRecord,
                   [&] { return Values(partial); });
  });
  Value reciprocal =
      arith::DivFOp::create(builder, getFloats(1), merged.back());
  Value start = locateResults(row);
  for (int64_t vector : llvm::seq(vectors))
    storeResults(normalize(merged[vector], merged.back(), reciprocal), start,
                 math.constant(vector * lanes));
}
