//===- NarrowTypes.h ------------------------------------------------------===//
//
// ONNX's integers of 2 and 4 bits and its floats of 4 and 8, which the dialect
// lacks. Weights stay packed in bytes, and a formula reads them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_NARROWTYPES_H
#define DYNTENSOR_LIB_IMPORT_NARROWTYPES_H

#include "DynTensor/Builder/Term.h"
#include "Protos.h"

namespace mlir::dyn::onnx {

/// Importers see values of such a type as int8, uint8 or f32.
struct NarrowType {
  /// Returns null for any other type.
  static const NarrowType *get(int64_t dataType);
  /// Returns the type of the codes that a node reads or makes, if it is narrow.
  /// `traceNarrowValues` must have run.
  static const NarrowType *of(const proto::NodeProto &node);
  void assignTo(proto::NodeProto &node) const;

  bool isFloat() const { return semantics != nullptr; }
  Type getWideType(Builder &builder) const;
  /// Rounds floats to the nearest value of this float type, ties to even.
  Term round(Term floats, bool saturates) const;

  proto::TensorProto::DataType dataType;
  int64_t bits;
  bool isSigned;
  const llvm::fltSemantics &(*semantics)() = nullptr;
};

/// Returns the first `count` fields of `bits` bits along the last axis of
/// `bytes`, lowest bits first, as uint8.
Term unpackFields(Term bytes, int64_t bits, int64_t count);

/// Builds an initializer or the tensor of a Constant node. Bad data is a
/// ModelError.
Value buildWeight(TensorBuilder &builder, const proto::TensorProto &tensor);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_NARROWTYPES_H
