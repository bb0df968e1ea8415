//===- Scores.h -----------------------------------------------------------===//
//
// Brings the steps between a product and a softmax into the form that
// `dyn.attention` has for scores.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_SCORES_H
#define DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_SCORES_H

#include "Views.h"

namespace mlir::dyn {

/// The ops that lead from a product to scores.
struct ScoreSteps {
  struct Step {
    enum class Kind : uint8_t {
      Scale,
      ScaleRows,
      Tanh,
      Restack,
      Add,
      Select,
      Floor
    };

    /// Returns true for a step that brings in a mask or a bias.
    bool isMasking() const { return kind >= Kind::Add; }

    Kind kind;
    Operation *op;
    /// The operand that the scores come in by.
    unsigned operand = 0;
  };

  static std::optional<ScoreSteps> find(ShapeContext &shapes, Value scores);

  /// Returns why the steps have no such form, or nothing.
  StringRef findObstacle() const;

  /// Returns the tensor whose shape masks and biases broadcast to.
  Value getFrame() const;
  /// Returns the scores just before their first reshape.
  Value getUnstacked() const;
  /// Returns them after their last reshape before the frame, or null.
  Value findRestackedProducts() const;
  bool restacksAfterFrame() const;

  mutable MatMulOp product;
  SmallVector<Step> steps;
};

/// The operands and attributes of `dyn.attention` that make its scores.
struct Scores {
  /// Builds what `steps` need. `queries` come to include factors of whole rows.
  Scores(ViewBuilder &builder, const ScoreSteps &steps, Value queries,
         double scale);

  Value queries;
  double scale;
  std::optional<double> softcap;
  Value mask;
  double maskedScore = -INFINITY;
  Value bias;

private:
  void multiply(double factor);
  void select(Value isShown, Value otherwise);
  void moveMaskedScoreToBias();
  Value getNumber(double value);

  ViewBuilder &builder;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_SCORES_H
