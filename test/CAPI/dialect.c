//===- dialect.c ----------------------------------------------------------===//
//
// Uses the dialect from C. dialect.test holds what this must print.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor-c/Dialect.h"
#include "mlir-c/Pass.h"

#include <stdio.h>

static MlirStringRef text(const char *string) {
  return mlirStringRefCreateFromCString(string);
}

static void print(MlirStringRef part, void *stream) {
  fwrite(part.data, 1, part.length, stream);
}

static void useTypes(MlirContext context) {
  MlirType item = mlirTypeParseGet(context, text("tensor<?xf32>"));
  MlirType array = dynArrayTypeGet(item);
  mlirTypePrint(array, print, stdout);
  printf("\narray: %d %d %d %d\n", dynTypeIsAArray(array),
         dynTypeIsAArray(item),
         mlirTypeEqual(dynArrayTypeGetItemType(array), item),
         mlirTypeIsNull(dynArrayTypeGet(array)));
}

static void useAttributes(MlirContext context) {
  MlirAttribute purity = dynPurityAttrGet(context, text("impure"));
  mlirAttributePrint(purity, print, stdout);
  printf("\npurity: %d %d %d ", dynAttributeIsAPurity(purity),
         dynAttributeIsAReduction(purity),
         mlirAttributeIsNull(dynPurityAttrGet(context, text("sum"))));
  print(dynPurityAttrGetValue(purity), stdout);
  MlirAttribute call = mlirAttributeParseGet(
      context, text("#dyn.pure_call<speculatable = true>"));
  printf("\ncall: %d %d\n", dynAttributeIsAPureCall(call),
         dynPureCallAttrIsSpeculatable(call));
}

static bool usePasses(MlirContext context) {
  MlirModule module = mlirModuleCreateParse(
      context, text("func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {"
                    "  %0 = dyn.exp %x : tensor<?xf32> -> tensor<?xf32>"
                    "  return %0 : tensor<?xf32>"
                    "}"));
  MlirOperation root = mlirModuleGetOperation(module);
  MlirPassManager manager = mlirPassManagerCreate(context);
  bool succeeded =
      mlirLogicalResultIsSuccess(mlirParsePassPipeline(
          mlirPassManagerGetAsOpPassManager(manager),
          text("builtin.module(dyn-simplify,dyn-to-upstream)"), print,
          stderr)) &&
      mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, root));
  mlirOperationPrint(root, print, stdout);
  mlirPassManagerDestroy(manager);
  mlirModuleDestroy(module);
  return succeeded;
}

int main(void) {
  dynRegisterPasses();
  dynRegisterPasses();
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  dynRegisterDialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__dyn__(), context);
  useTypes(context);
  useAttributes(context);
  bool succeeded = usePasses(context);
  mlirContextDestroy(context);
  mlirDialectRegistryDestroy(registry);
  return succeeded ? 0 : 1;
}
