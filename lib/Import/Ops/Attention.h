//===- Attention.h --------------------------------------------------------===//
//
// Steps that the attention ops of ONNX and of ONNX Runtime share. *Heads* are
// `batch x heads x sequence x width`.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPS_ATTENTION_H
#define DYNTENSOR_LIB_IMPORT_OPS_ATTENTION_H

#include "Formulas.h"

namespace mlir::dyn::onnx {

/// Makes heads of `batch x sequence x (count * width)`.
Term splitHeads(Term rows, Value count);
Term joinHeads(Term heads);

/// Each head of `rhs` serves a group of neighbouring heads of `lhs`.
Term multiplyHeads(Term lhs, Term rhs);

/// Returns the products of queries and keys, times `scale` or else over the
/// root of their width.
Term scoreKeys(Term queries, Term keys, std::optional<float> scale);

/// The same by the attribute `scale` of ONNX Runtime's ops, where 0 is none.
inline Term scoreKeys(Node &node, Term queries, Term keys) {
  float scale = node.getFloat("scale", 0);
  return scoreKeys(queries, keys,
                   scale == 0 ? std::nullopt : std::optional(scale));
}

/// A softmax that gives zeros for a query that sees no key.
Term weighKeys(Term scores);

/// Turns pairs out of the first `count` features of `heads` by angles that
/// broadcast against them. A null `count` stands for all. The two features of a
/// pair are neighbours if `isInterleaved`, and else half the count apart.
Term rotate(Term heads, Term cosines, Term sines, Value count,
            bool isInterleaved);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_ATTENTION_H
