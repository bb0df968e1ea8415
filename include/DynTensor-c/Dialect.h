//===- Dialect.h ----------------------------------------------------------===//
//
// The C API of the dyn dialect, its types, attributes and passes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_C_DIALECT_H
#define DYNTENSOR_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Dyn, dyn);

/// Adds DynTensor's dialects, and the upstream ones that its input may use.
MLIR_CAPI_EXPORTED void dynRegisterDialects(MlirDialectRegistry registry);
/// Registers all passes and pipelines by name. A second call does nothing.
MLIR_CAPI_EXPORTED void dynRegisterPasses(void);

//===----------------------------------------------------------------------===//
// !dyn.array
//===----------------------------------------------------------------------===//

MLIR_CAPI_EXPORTED bool dynTypeIsAArray(MlirType type);
/// Returns a null type unless `itemType` is a tensor type. The dialect must be
/// loaded, as for all that follows.
MLIR_CAPI_EXPORTED MlirType dynArrayTypeGet(MlirType itemType);
MLIR_CAPI_EXPORTED MlirType dynArrayTypeGetItemType(MlirType type);

//===----------------------------------------------------------------------===//
// Attributes that are one of several keywords
//===----------------------------------------------------------------------===//

/// Declares, for an attribute such as `#dyn.purity<pure>`:
/// - `dynAttributeIsAPurity`;
/// - `dynPurityAttrGet`, which is null for an unknown keyword;
/// - `dynPurityAttrGetValue`, whose result is never freed.
#define DYN_DECLARE_KEYWORD_ATTR(Name)                                         \
  MLIR_CAPI_EXPORTED bool dynAttributeIsA##Name(MlirAttribute attribute);      \
  MLIR_CAPI_EXPORTED MlirAttribute dyn##Name##AttrGet(MlirContext context,     \
                                                      MlirStringRef keyword);  \
  MLIR_CAPI_EXPORTED MlirStringRef dyn##Name##AttrGetValue(                    \
      MlirAttribute attribute)

DYN_DECLARE_KEYWORD_ATTR(PadMode);
DYN_DECLARE_KEYWORD_ATTR(Padding);
DYN_DECLARE_KEYWORD_ATTR(Predicate);
DYN_DECLARE_KEYWORD_ATTR(Purity);
DYN_DECLARE_KEYWORD_ATTR(Reduction);
DYN_DECLARE_KEYWORD_ATTR(ResizeMode);
DYN_DECLARE_KEYWORD_ATTR(ResizeCoordinates);
DYN_DECLARE_KEYWORD_ATTR(ResizeRounding);

#undef DYN_DECLARE_KEYWORD_ATTR

//===----------------------------------------------------------------------===//
// #dyn.pure_call, which only inference builds
//===----------------------------------------------------------------------===//

MLIR_CAPI_EXPORTED bool dynAttributeIsAPureCall(MlirAttribute attribute);
/// Returns true if the call is sure to end, and cannot fail.
MLIR_CAPI_EXPORTED bool dynPureCallAttrIsSpeculatable(MlirAttribute attribute);

#ifdef __cplusplus
}
#endif

#endif // DYNTENSOR_C_DIALECT_H
