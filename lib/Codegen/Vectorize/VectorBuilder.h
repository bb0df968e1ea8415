//===- VectorBuilder.h ----------------------------------------------------===//
//
// Builds index arithmetic and vector accesses on flat buffers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_VECTORIZE_VECTORBUILDER_H
#define DYNTENSOR_LIB_CODEGEN_VECTORIZE_VECTORBUILDER_H

#include "DynTensor/Codegen/Target.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::dyn {

Value buildIndex(ImplicitLocOpBuilder &builder, int64_t value);

/// Both keep a constant term outermost, so that the places of a tile share one
/// address and differ in displacement.
/// \{
Value addIndices(ImplicitLocOpBuilder &builder, Value lhs, Value rhs);
Value multiplyIndices(ImplicitLocOpBuilder &builder, Value lhs, Value rhs);
/// \}

Value buildSplat(ImplicitLocOpBuilder &builder, Value scalar, int64_t lanes);
Value buildZeros(ImplicitLocOpBuilder &builder, Type type);

/// Stores a vector on the stack, where LLVM must leave it, and returns its
/// slot.
Value buildPark(ImplicitLocOpBuilder &builder, Value vector);
Value buildUnpark(ImplicitLocOpBuilder &builder, Value slot);
/// Gives an integer another signedness, or none.
Value buildSignCast(ImplicitLocOpBuilder &builder, Value value, Type type);

/// Returns `[0, stride, 2 * stride, ...]`.
Value buildSequence(ImplicitLocOpBuilder &builder, Type type, int64_t lanes,
                    int64_t stride);

/// A null mask selects all lanes. Lanes that are masked off are loaded as 0.
/// \{
Value intersectMasks(ImplicitLocOpBuilder &builder, Value lhs, Value rhs);
Value buildStridedLoad(ImplicitLocOpBuilder &builder, Value buffer,
                       Value offset, int64_t stride, int64_t lanes, Value mask);
Value buildGather(ImplicitLocOpBuilder &builder, Value buffer, Value offset,
                  Value laneOffsets, Value mask);
void buildStore(ImplicitLocOpBuilder &builder, const Target &target,
                Value vector, Value buffer, Value offset, Value mask);
/// \}

/// The elements that a transposed load reads for each lane.
constexpr int64_t kTransposedRows = 4;

/// Loads a run of `kTransposedRows` elements from each lane's offset, and
/// returns one vector per position in those runs.
SmallVector<Value> buildTransposedLoad(ImplicitLocOpBuilder &builder,
                                       Value buffer,
                                       ArrayRef<Value> laneOffsets);

/// Returns whether any lane of `mask` is set.
Value buildAny(ImplicitLocOpBuilder &builder, Value mask);

/// Builds `scf.if`, or just one arm if the condition is constant. The arms
/// build through `builder`.
using Arm = function_ref<SmallVector<Value>()>;
SmallVector<Value> buildIf(ImplicitLocOpBuilder &builder, Value condition,
                           TypeRange types, Arm onTrue, Arm onFalse);

/// Builds `scf.for`, or just its body if that is known to run once or never.
/// The body builds through `builder`.
using LoopBody = function_ref<SmallVector<Value>(Value, ValueRange)>;
SmallVector<Value> buildFor(ImplicitLocOpBuilder &builder, Value begin,
                            Value end, Value step, ValueRange initial,
                            LoopBody body);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_VECTORIZE_VECTORBUILDER_H
