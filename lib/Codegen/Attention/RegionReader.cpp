//===- RegionReader.cpp ---------------------------------------------------===//
//
// Evaluates a region of an attention, for single indices or along one of them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "RegionReader.h"

using namespace mlir;
using namespace mlir::dyn;

SmallVector<Value> dyn::evaluateScalars(OpBuilder &builder, Region &region,
                                        ValueRange indices) {
  IRMapping mapping;
  mapping.map(region.getArguments(), indices);
  for (Operation &op : region.front().without_terminator())
    builder.clone(op, mapping);
  return llvm::map_to_vector(
      region.front().back().getOperands(),
      [&](Value value) { return mapping.lookupOrDefault(value); });
}

static bool isReadInOrder(Block &body, Value index) {
  Variation variation(body, index);
  auto visit = [&](memref::LoadOp load) {
    Access::Kind kind = Access::get(load, variation).kind;
    return WalkResult(success(kind == Access::Kind::Uniform ||
                              kind == Access::Kind::Contiguous));
  };
  return !body.walk(visit).wasInterrupted();
}

bool dyn::isStoredTransposed(Region &region) {
  ValueRange indices = region.getArguments().take_back(2);
  return isReadInOrder(region.front(), indices.front()) &&
         !isReadInOrder(region.front(), indices.back());
}

RegionReader::RegionReader(ImplicitLocOpBuilder &builder, const Target &target,
                           Region &region, ArrayRef<Value> indices,
                           int64_t lanes)
    : body(region.front()),
      getOuter([this](Value value) { return mapping.lookupOrDefault(value); }),
      emitter(builder, target, body, getOuter,
              body.getArgument(llvm::find(indices, Value()) - indices.begin()),
              {lanes, /*vectors=*/1}, /*isAligned=*/true) {
  mapping.map(body.getArguments(), indices);
  emitter.startRows();
}

SmallVector<Value> RegionReader::read(Value first, Value end) {
  emitter.startTile(first, end);
  return llvm::map_to_vector(body.back().getOperands(), [&](Value value) {
    return emitter.getVector(value, {});
  });
}
