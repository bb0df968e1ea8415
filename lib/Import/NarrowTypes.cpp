//===- NarrowTypes.cpp ----------------------------------------------------===//
//
// Decodes and rounds to the types of 8 bits or fewer that the dialect lacks.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NarrowTypes.h"

#include "GraphImporter.h"
#include "Ops/Formulas.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;
using proto::TensorProto;

/// ONNX reserves attribute names that start like this for tools.
static constexpr StringLiteral kTypeAttribute = "__dyntensor_narrow_type";

static constexpr NarrowType kNarrowTypes[] = {
    {TensorProto::INT2, 2, true},
    {TensorProto::UINT2, 2, false},
    {TensorProto::INT4, 4, true},
    {TensorProto::UINT4, 4, false},
    {TensorProto::FLOAT4E2M1, 4, true, APFloat::Float4E2M1FN},
    {TensorProto::FLOAT8E4M3FN, 8, true, APFloat::Float8E4M3FN},
    {TensorProto::FLOAT8E4M3FNUZ, 8, true, APFloat::Float8E4M3FNUZ},
    {TensorProto::FLOAT8E5M2, 8, true, APFloat::Float8E5M2},
    {TensorProto::FLOAT8E5M2FNUZ, 8, true, APFloat::Float8E5M2FNUZ},
    {TensorProto::FLOAT8E8M0, 8, false, APFloat::Float8E8M0FNU},
};

const NarrowType *NarrowType::get(int64_t dataType) {
  const NarrowType *type =
      llvm::find_if(kNarrowTypes, [&](const NarrowType &own) {
        return own.dataType == dataType;
      });
  return type == std::end(kNarrowTypes) ? nullptr : type;
}

const NarrowType *NarrowType::of(const proto::NodeProto &node) {
  const auto *attribute = findAttribute(node.attribute(), kTypeAttribute);
  return attribute ? get(attribute->i()) : nullptr;
}

void NarrowType::assignTo(proto::NodeProto &node) const {
  proto::AttributeProto &attribute = *node.add_attribute();
  attribute.set_name(kTypeAttribute.str());
  attribute.set_type(proto::AttributeProto::INT);
  attribute.set_i(dataType);
}

Type NarrowType::getWideType(Builder &builder) const {
  if (isFloat())
    return builder.getF32Type();
  return isSigned ? builder.getI8Type()
                  : builder.getIntegerType(8, /*isSigned=*/false);
}

Term NarrowType::round(Term floats, bool saturates) const {
  TensorBuilder &builder = floats.getBuilder();
  const llvm::fltSemantics &format = semantics();
  double largest = APFloat::getLargest(format).convertToDouble();
  auto bitcast = [&](Term term, Type type) {
    return Term(builder, builder.makeOf<BitcastOp>(type, term));
  };
  // The exponent alone of an f32 is the power of two at or below it.
  constexpr double kExponentMask = 0x7F800000;
  Term x = clamp(floats.to(builder.getF32Type()), -2 * largest, 2 * largest);
  Term power = bitcast(bitcast(x, builder.getI32Type()) & kExponentMask,
                       builder.getF32Type());
  Term step =
      maximum(power, APFloat::getSmallestNormalized(format).convertToDouble()) *
      std::ldexp(2.0, -static_cast<int>(APFloat::semanticsPrecision(format)));
  Term rounded = roundEven(x / step) * step;
  if (saturates || !APFloat::semanticsHasNaN(format))
    return clamp(rounded, -largest, largest);
  return where(abs(rounded) <= largest, rounded,
               rounded * (APFloat::semanticsHasInf(format) ? INFINITY : NAN));
}

/// Gathers rather than reshapes, so that a user of the fields fuses with this
/// and reads the bytes in place.
Term onnx::unpackFields(Term bytes, int64_t bits, int64_t count) {
  TensorBuilder &builder = bytes.getBuilder();
  int64_t axis = getRank(bytes) - 1;
  if (bits == 8)
    return bytes.slice(axis, builder.index(0), builder.index(count));
  auto perByte =
      static_cast<double>(8 / bits); // NOLINT(bugprone-integer-division)
  Term positions = countUpTo(builder, builder.index(count));
  Term shifts =
      (positions % perByte * static_cast<double>(bits)).toTypeOf(bytes);
  return (bytes.gather(positions / perByte, axis) >> shifts) &
         static_cast<double>(llvm::maxUIntN(bits));
}

static Term decode(Term codes, const NarrowType &type) {
  TensorBuilder &builder = codes.getBuilder();
  if (!type.isFloat()) {
    auto signBit = static_cast<double>(1 << (type.bits - 1));
    return type.isSigned ? (codes.to(builder.getI8Type()) ^ signBit) - signBit
                         : codes;
  }
  auto values = llvm::map_to_vector(llvm::seq(1 << type.bits), [&](int code) {
    // The NaN of FLOAT8E8M0 has no payload, and would become an infinity.
    APFloat value(type.semantics(), APInt(type.bits, code));
    return value.isNaN() ? NAN : value.convertToFloat();
  });
  Term table(builder,
             builder.constant(DenseElementsAttr::get(
                 RankedTensorType::get(1 << type.bits, builder.getF32Type()),
                 ArrayRef(values))));
  return table.gather(codes.to(builder.getI32Type()), 0);
}

static Value buildNarrowWeight(TensorBuilder &builder,
                               const TensorProto &tensor,
                               const NarrowType &type) {
  Location loc = builder.getLoc();
  SmallVector<int64_t> shape = importTensorShape(loc, tensor);
  int64_t perByte = 8 / type.bits;
  // Where rows do not end with a byte, all elements make one row.
  bool keepsRows = !shape.empty() && shape.back() % perByte == 0;
  SmallVector<int64_t> rows =
      keepsRows ? shape : SmallVector{ShapedType::getNumElements(shape)};
  int64_t count = rows.back();
  rows.back() = llvm::divideCeilSigned(count, perByte);
  Term bytes(builder, builder.constant(importBytes(loc, tensor, rows)));
  Term values = decode(unpackFields(bytes, type.bits, count), type);
  return keepsRows ? values : values.reshape(builder.indices(shape));
}

Value onnx::buildWeight(TensorBuilder &builder, const TensorProto &tensor) {
  const NarrowType *type = NarrowType::get(tensor.data_type());
  if (!type)
    return builder.constant(importWeight(builder.getLoc(), tensor));
  try {
    return buildNarrowWeight(builder, tensor, *type);
  } catch (const ImportError &error) {
    throw ModelError(error.getLoc(), error.what());
  }
}
