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

/// The parts of a `dyn.attention` on heads. Optional ones are null.
struct Attention {
  /// Takes the attribute `scale` of ONNX Runtime's ops, where 0 is none.
  void readScale(Node &node);
  /// Each hides further keys, by a column of their positions.
  /// \{
  void hideBefore(Term position);
  void hideFrom(Term position);
  /// \}
  void addBias(Term term);
  Term build() const;

  Term queries;
  Term keys;
  Term values;
  Value mask = nullptr;
  Value bias = nullptr;
  Value first = nullptr;
  Value end = nullptr;
  Value sink = nullptr;
  std::optional<float> scale = std::nullopt;
  /// 0 is none.
  float softcap = 0;
  ZeroRows zeroRows = ZeroRows::Blind;
};

/// Turns pairs out of the first `count` features of `heads` by angles that
/// broadcast against them. A null `count` stands for all. The two features of a
/// pair are neighbours if `isInterleaved`, and else half the count apart.
Term rotate(Term heads, Term cosines, Term sines, Value count,
            bool isInterleaved);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_ATTENTION_H
