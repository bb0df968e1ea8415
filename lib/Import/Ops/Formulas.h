//===- Formulas.h ---------------------------------------------------------===//
//
// Steps that several families of composed ops share.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPS_FORMULAS_H
#define DYNTENSOR_LIB_IMPORT_OPS_FORMULAS_H

#include "../Node.h"
#include "../Term.h"

namespace mlir::dyn::onnx {

inline Term getTerm(Node &node, size_t position) {
  return {node, node.getInput(position)};
}

/// Returns an input that must have a certain rank.
Term getTermOfRank(Node &node, size_t position, int64_t rank);

/// Returns an input that must hold floats, widened to at least f32.
Term getFloatTerm(Node &node, size_t position);

/// Returns the axes from `first` up to, but without, `end`.
inline SmallVector<int64_t> getAxisRange(int64_t first, int64_t end) {
  return llvm::to_vector(llvm::seq(std::min(first, end), end));
}

/// Splits an axis into `groups` and the size of one group.
Term splitAxis(Term tensor, int64_t axis, Value groups);

Term softmax(Term scores, ArrayRef<int64_t> axes);
Term logSoftmax(Term scores, ArrayRef<int64_t> axes);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_FORMULAS_H
