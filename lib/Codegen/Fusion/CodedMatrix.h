//===- CodedMatrix.h ------------------------------------------------------===//
//
// A matrix of weights that is computed from small integers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_FUSION_CODEDMATRIX_H
#define DYNTENSOR_LIB_CODEGEN_FUSION_CODEDMATRIX_H

#include "Analysis/Kernel.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::dyn {

/// Each element is some arithmetic on a code of 2, 4 or 8 bits, and on
/// parameters that are the same throughout a block of a column. However the
/// model stores them, the codes of a column are here packed into words.
class CodedMatrix {
public:
  /// Columns run along `depthAxis` of `kernel`, which must read only constants.
  /// With `prefersBytes`, the result `hasBytes` if it can.
  static std::optional<CodedMatrix> match(FormulaOp kernel, int64_t depthAxis,
                                          bool prefersBytes);

  /// Returns the blocks of a column, their words, and the codes in a word.
  std::array<int64_t, 3> getDepthSizes() const;

  /// Builds the element at `depth`, which has an index for each of those sizes.
  Value buildElement(ImplicitLocOpBuilder &builder, ValueRange depth,
                     Value column);

  /// \name For products in integers
  /// \{
  /// Returns true if each element is `(code - zero) * scale`, and the low and
  /// the high halves of a word's bytes are each four codes in a row.
  bool hasBytes() const { return scale != nullptr; }
  Value readWord(ImplicitLocOpBuilder &builder, Value block, Value word,
                 Value column) const;
  Value readScale(ImplicitLocOpBuilder &builder, Value block,
                  Value column) const {
    return readParameter(builder, scale, block, column);
  }
  /// Returns null for none.
  Value readZero(ImplicitLocOpBuilder &builder, Value block,
                 Value column) const {
    return zero ? readParameter(builder, zero, block, column) : zero;
  }
  /// Returns the zero point if all blocks have the same, and it is a code.
  std::optional<int64_t> getCommonZero() const;
  /// \}

private:
  CodedMatrix(FormulaOp kernel, int64_t depthAxis)
      : kernel(kernel), depthAxis(depthAxis),
        depth(kernel.getType().getDimSize(depthAxis)),
        columns(kernel.getType().getDimSize(1 - depthAxis)), block(depth) {}

  LogicalResult findDecoding();
  LogicalResult findBlock(Value parameter);
  LogicalResult packCodes(bool prefersBytes);
  void findScaleAndZero();
  Value readParameter(ImplicitLocOpBuilder &builder, Value parameter,
                      Value block, Value column) const;

  /// Returns `value` for every `step`th row and the first `width` columns.
  ElementsAttr evaluate(Value value, int64_t step, int64_t width);
  Value buildConstantOp(ElementsAttr value);
  bool isSigned() const;

  FormulaOp kernel;
  int64_t depthAxis;
  int64_t depth;
  int64_t columns;
  int64_t block;
  int64_t bits = 0;

  /// The op that takes a code out of its byte, and all that follow from it.
  Operation *widening = nullptr;
  SetVector<Operation *> decoding;

  /// Operands of the decoding, if it is for products in integers.
  Value scale;
  Value zero;

  /// Blocks x words x columns.
  Value words;
  /// For each other operand of the decoding, a table of blocks x columns.
  llvm::MapVector<Value, Value> parameters;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_FUSION_CODEDMATRIX_H
