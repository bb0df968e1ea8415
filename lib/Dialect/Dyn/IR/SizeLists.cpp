//===- SizeLists.cpp ------------------------------------------------------===//
//
// What shape functions do with a list of sizes, counts or axes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SizeLists.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;

SmallVector<OpFoldResult> dyn::detail::getMixed(MLIRContext *context,
                                                ArrayRef<int64_t> constants) {
  return getAsIndexOpFoldResult(context, constants);
}

SmallVector<OpFoldResult> dyn::detail::getMixed(MLIRContext *,
                                                ValueRange values) {
  // Constant operands stay values, which a verifier must not look through.
  return llvm::to_vector_of<OpFoldResult>(values);
}

Shape dyn::getValues(ShapeContext &context, ArrayRef<OpFoldResult> list) {
  return llvm::map_to_vector<4>(
      list, [&](OpFoldResult item) { return context.getValue(item); });
}

void dyn::requireCounts(ShapeInference &shapes, ArrayRef<Size> counts,
                        StringRef noun) {
  Condition areValid = shapes.getContext().getTruth(true);
  for (Size count : counts)
    areValid = areValid && ge(count, 0) && le(count, kMaxSize);
  shapes.require(areValid, SizeMessage("the " + noun + " ")
                               << counts << " must be between 0 and "
                               << std::to_string(kMaxSize));
}
