//===- AttentionEmitter.h -------------------------------------------------===//
//
// Replaces an outlined attention by loops on vectors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_ATTENTION_ATTENTIONEMITTER_H
#define DYNTENSOR_LIB_CODEGEN_ATTENTION_ATTENTIONEMITTER_H

#include "AttentionPlan.h"
#include "RegionReader.h"
#include "Vectorize/IndexBuilder.h"
#include "Vectorize/VectorBuilder.h"

namespace mlir::dyn {

/// Replaces `op` by the loops over one part of its work.
LogicalResult emitAttention(kernel::AttentionOp op, const Target &target,
                            Value part, Value parts);

/// What the two ways to run an attention share. Functions of floats take
/// scalars or vectors.
class AttentionEmitter {
public:
  AttentionEmitter(ImplicitLocOpBuilder &builder, const Target &target,
                   kernel::AttentionOp op, Value slot);

  /// Each builds the loops over a part of the tasks. The runtime launches no
  /// kernel whose result is empty, so only the keys may be none.
  /// \{
  void buildManyRows(Value part, Value parts, Value threads);
  void buildFewRows(Value part, Value parts);
  /// \}

protected:
  using Values = SmallVector<Value>;

  /// The start and the end of a run of indices.
  struct Run {
    Value first;
    Value end;
  };

  /// \name Indices
  /// \{
  /// Moves to one of the groups of the whole batch.
  void enterGroup(Value number);
  /// Returns the indices of the batch, the head and the query. A row past the
  /// end stands for the last, and so computes and stores that again.
  Values getRowIndices(Value row, ArrayRef<Value> more = {});
  Values getKeyIndices(Value key, Value feature);
  Value offset(Value index, int64_t by) {
    return addIndices(builder, index, math.constant(by));
  }
  Value scale(Value index, int64_t by) {
    return multiplyIndices(builder, index, math.constant(by));
  }
  Value roundDown(Value index, int64_t step);
  Run getRun(int64_t count) { return {math.constant(0), math.constant(count)}; }
  Run intersect(Run lhs, Run rhs);
  /// Returns the keys that a row sees.
  Run getWindow(Value row);
  /// \}

  /// \name Control flow
  /// \{
  void repeat(Run run, int64_t step, function_ref<void(Value)> body) {
    math.repeat(run.first, run.end, math.constant(step), body);
  }
  Values fold(Run run, int64_t step, ValueRange initial, LoopBody body) {
    return buildFor(builder, run.first, run.end, math.constant(step), initial,
                    body);
  }
  void branch(Value condition, function_ref<void()> onTrue,
              function_ref<void()> onFalse = nullptr);
  Value isFilled(Run run);
  /// \}

  /// \name Memory
  /// \{
  Value getBuffer(kernel::AttentionOp::Buffer which) {
    return op.getBuffers()[which];
  }
  Value locate(SlotMatrix matrix, OpFoldResult row, OpFoldResult column);
  Value load(Value position);
  Value loadScalar(Value position);
  Value loadSplat(Value position) { return splat(loadScalar(position)); }
  /// Takes a scalar or a vector.
  void store(Value value, Value position);
  /// Copies what `region` yields along the null one of `indices` into the slot.
  /// `getPosition` takes the number of a yielded value, and an index in `run`.
  void copy(Region &region, ArrayRef<Value> indices, Run run,
            function_ref<Value(size_t, Value)> getPosition);
  /// Returns where the results of a row start.
  Value locateResults(Value row);
  /// Stores a vector of results, but for any past the last feature.
  void storeResults(Value results, Value start, Value feature);
  /// \}

  /// \name Floats
  /// \{
  Value splat(Value scalar) { return buildSplat(builder, scalar, lanes); }
  Value getFloat(float value, Type type);
  Value getFloats(float value) { return getFloat(value, vectorType); }
  Value add(Value lhs, Value rhs) {
    return arith::AddFOp::create(builder, lhs, rhs);
  }
  Value multiply(Value lhs, Value rhs) {
    return arith::MulFOp::create(builder, lhs, rhs);
  }
  Value multiplyAdd(Value lhs, Value rhs, Value sum);
  Value compare(arith::CmpFPredicate predicate, Value value, float bound);
  Value replaceIf(Value condition, float onTrue, Value value);
  /// Passes over NaN in `score`, which its weight then carries on.
  Value raise(Value maximum, Value score);
  /// Returns `exp(score - maximum)`.
  Value weigh(Value score, Value maximum);
  /// Takes what the `bias` region yields, if there is one.
  Value buildScore(Value product, ValueRange bias);
  /// Gives minus infinity outside a window. All three are vectors of i32.
  Value hideOutside(Value score, Value key, Run window);
  /// Returns the maximum and the sum of a row before any key.
  std::pair<Value, Value> startSoftmax(Value row);
  /// Returns the result for a weighted total, given the sum of the weights.
  Value normalize(Value total, Value sum, Value reciprocal);
  /// \}

  Value toI32(Value index);
  /// Returns which lanes from feature `first` on are below `count`.
  Value getMask(Value first, int64_t count);

  ImplicitLocOpBuilder &builder;
  IndexBuilder math;
  const Target &target;
  kernel::AttentionOp op;
  AttentionScheduleAttr schedule;
  AttentionSizes sizes;
  SlotLayout layout;
  int64_t lanes;
  int64_t depth;
  int64_t width;
  VectorType vectorType;

private:
  Value slotStart;
  Values batchIndices;
  Value group;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_ATTENTION_ATTENTIONEMITTER_H
