//===- Dialect.cpp --------------------------------------------------------===//
//
// The C API of the dyn dialect, its types, attributes and passes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor-c/Dialect.h"

#include "DynTensor/Compiler/Pipelines.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/CAPI/Support.h"

#include <mutex>

using namespace mlir;
using namespace mlir::dyn;

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Dyn, dyn, DynDialect)

void dynRegisterDialects(MlirDialectRegistry registry) {
  registerDialects(*unwrap(registry));
}

void dynRegisterPasses() {
  static std::once_flag once;
  std::call_once(once, registerPasses);
}

bool dynTypeIsAArray(MlirType type) { return isa<ArrayType>(unwrap(type)); }

MlirType dynArrayTypeGet(MlirType itemType) {
  auto item = dyn_cast<TensorType>(unwrap(itemType));
  return wrap(item ? ArrayType::get(item) : Type());
}

MlirType dynArrayTypeGetItemType(MlirType type) {
  return wrap(cast<ArrayType>(unwrap(type)).getItemType());
}

#define DEFINE_KEYWORD_ATTR(Name)                                              \
  bool dynAttributeIsA##Name(MlirAttribute attribute) {                        \
    return isa<Name##Attr>(unwrap(attribute));                                 \
  }                                                                            \
  MlirAttribute dyn##Name##AttrGet(MlirContext context,                        \
                                   MlirStringRef keyword) {                    \
    auto value = symbolize##Name(unwrap(keyword));                             \
    return wrap(value ? Name##Attr::get(unwrap(context), *value)               \
                      : Attribute());                                          \
  }                                                                            \
  MlirStringRef dyn##Name##AttrGetValue(MlirAttribute attribute) {             \
    return wrap(                                                               \
        stringifyEnum(cast<Name##Attr>(unwrap(attribute)).getValue()));        \
  }

DEFINE_KEYWORD_ATTR(PadMode)
DEFINE_KEYWORD_ATTR(Padding)
DEFINE_KEYWORD_ATTR(Predicate)
DEFINE_KEYWORD_ATTR(Purity)
DEFINE_KEYWORD_ATTR(Reduction)
DEFINE_KEYWORD_ATTR(ResizeMode)
DEFINE_KEYWORD_ATTR(ResizeCoordinates)
DEFINE_KEYWORD_ATTR(ResizeRounding)

bool dynAttributeIsAPureCall(MlirAttribute attribute) {
  return isa<PureCallAttr>(unwrap(attribute));
}

bool dynPureCallAttrIsSpeculatable(MlirAttribute attribute) {
  return cast<PureCallAttr>(unwrap(attribute)).getSpeculatable();
}
