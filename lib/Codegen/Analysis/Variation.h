//===- Variation.h --------------------------------------------------------===//
//
// How the values of a formula change as one of its indices advances.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_ANALYSIS_VARIATION_H
#define DYNTENSOR_LIB_CODEGEN_ANALYSIS_VARIATION_H

#include "mlir/IR/Operation.h"

namespace mlir::dyn {

class Variation {
public:
  enum class Kind : uint8_t {
    /// The same throughout a tile.
    Uniform,
    /// An index that grows by a uniform stride.
    Linear,
    Arbitrary,
  };

  /// A null `index` changes nothing. Tiles start at multiples of `tileSize`.
  Variation(Block &body, Value index, int64_t tileSize = 1)
      : body(body), index(index), tileSize(tileSize) {}

  /// Returns true if `value` may change with the index, even between tiles
  /// only.
  bool dependsOnIndex(Value value) { return lookup(value).depends; }
  bool dependsOnIndex(Operation *op) {
    return anyDependsOnIndex(op->getResults());
  }
  bool anyDependsOnIndex(ValueRange values) {
    return llvm::any_of(values,
                        [&](Value value) { return dependsOnIndex(value); });
  }
  Kind getKind(Value value) { return lookup(value).kind; }
  bool isUniform(Value value) { return getKind(value) == Kind::Uniform; }
  /// Returns the stride of a uniform or linear value, if it is a constant.
  std::optional<int64_t> getStride(Value value) { return lookup(value).stride; }
  /// Returns true for a linear value whose stride is 1, or 0 when it is the
  /// index of an operand that turns out to be broadcast.
  bool isSequential(Value value) {
    return getKind(value) == Kind::Linear && lookup(value).isZeroOrOne;
  }

private:
  struct Info {
    bool depends = false;
    Kind kind = Kind::Uniform;
    std::optional<int64_t> stride = 0;
    bool isZeroOrOne = true;
  };

  static Info getLinear(std::optional<int64_t> stride);
  Info lookup(Value value);
  Info compute(Value value);
  Info join(ValueRange values);
  std::optional<Info> computeIndex(Operation *op);

  Block &body;
  Value index;
  int64_t tileSize;
  DenseMap<Value, Info> infos;
};

/// Up to this stride, loading everything and shuffling beats a gather.
constexpr int64_t kMaxShuffledStride = 4;

/// How a read moves through memory as an index advances.
struct Access {
  enum class Kind : uint8_t {
    Uniform,
    Contiguous,
    /// Every second, third or fourth element.
    Strided,
    /// Contiguous if `axis` were the innermost of its tensor.
    Transposed,
    Scattered,
  };

  static Access get(Operation *read, Variation &variation);

  Kind kind;
  int64_t axis = 0;
};

/// Returns true for an op that reads its first operand at the others.
bool isRead(Operation *op);
SmallVector<Operation *> getReadsInLoops(Block &body);

/// Returns true for a read that is contiguous down the rows of a tile, and far
/// apart along its columns.
bool isTransposedRead(Operation *read, Variation &rows, Variation &columns);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_ANALYSIS_VARIATION_H
