//===- Formulas.h ---------------------------------------------------------===//
//
// Reads a node's inputs and attributes for the formulas of lib/Builder.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPS_FORMULAS_H
#define DYNTENSOR_LIB_IMPORT_OPS_FORMULAS_H

#include "../Node.h"
#include "DynTensor/Builder/Formulas.h"

namespace mlir::dyn::onnx {

inline Term getTerm(Node &node, size_t position) {
  return {node, node.getInput(position)};
}

/// Returns an input that must have a certain rank.
Term getTermOfRank(Node &node, size_t position, int64_t rank);

/// Returns an input that must hold floats, widened to at least f32.
Term getFloatTerm(Node &node, size_t position);

/// Returns input 0 likewise. It must have a batch and a channel axis.
Term getChannels(Node &node);

/// Returns an attribute that must be a positive size.
int64_t getCount(Node &node, StringRef name);

/// Refuses a node on which the integer attribute `name` is other than `value`.
void requireDefault(Node &node, StringRef name, int64_t value = 0);

/// Refuses a node that has input `position`. The error calls it `name`.
void requireAbsent(Node &node, size_t position, StringRef name);

/// Returns `tensor` plus input `position`, if there is one.
Term addInput(Node &node, Term tensor, size_t position);

/// Swaps any last two axes, if the attribute `name` is set.
Term transposeIf(Node &node, StringRef name, Term matrices);

/// Returns the element type that an attribute names, if it names one.
Type getTypeAttribute(Node &node, StringRef name, Type fallback);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_FORMULAS_H
