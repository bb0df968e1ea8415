//===- Elementwise.h ----------------------------------------------------===//
//
// Functions of single elements that other ops use too.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORTTORCH_OPS_ELEMENTWISE_H
#define DYNTENSOR_LIB_IMPORTTORCH_OPS_ELEMENTWISE_H

#include "../Node.h"

namespace mlir::dyn::torch {

/// Divides as Python's `//` does.
Term floorDivide(Term x, Term y);
Term atan2(Term y, Term x);
/// Neither overflows nor underflows on the way.
Term hypot(Term x, Term y);
/// Rounds floats towards zero.
Term trunc(Term x);

inline Term isNaN(Term x) {
  TensorBuilder &builder = x.getBuilder();
  return {builder, builder.compare(Predicate::NotEqual, x, x)};
}

} // namespace mlir::dyn::torch

#endif // DYNTENSOR_LIB_IMPORTTORCH_OPS_ELEMENTWISE_H
