//===- CheckOps.cpp -------------------------------------------------------===//
//
// Shape function and formula of the op that only checks.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "SizeLists.h"

using namespace mlir;
using namespace mlir::dyn;

LogicalResult RequireOp::inferShapes(ShapeInference &shapes) {
  size_t places = getMessage().count("{}");
  if (places != getValues().size())
    return shapes.reject("has " + Twine(getValues().size()) + " values for " +
                         Twine(places) + " places in its message");
  shapes.require(Condition(shapes.getValue(getCondition())),
                 {getMessage(),
                  dyn::getValues(shapes.getContext(),
                                 detail::getMixed(getContext(), getValues()))});
  return shapes.addResult(shapes.getShape(getInput()));
}

Value RequireOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return builder.read(getInput(), indices);
}
