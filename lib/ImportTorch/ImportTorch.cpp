//===- ImportTorch.cpp --------------------------------------------------===//
//
// Translates a program of torch.export to the dyn dialect.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Import/ImportTorch.h"
#include "DynTensor/Builder/Module.h"
#include "GraphImporter.h"
#include "OpRegistry.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

static DictionaryAttr describe(Builder &builder, StringRef name,
                               ArrayRef<std::string> axisNames = {}) {
  NamedAttrList list;
  list.set(kNameAttrName, builder.getStringAttr(name));
  if (!axisNames.empty())
    list.set("dyn.axis_names",
             builder.getStrArrayAttr(llvm::to_vector_of<StringRef>(axisNames)));
  return list.getDictionary(builder.getContext());
}

static void importProgram(ModuleOp module, const Program &program) {
  TensorBuilder builder(module.getLoc(),
                        OpBuilder::atBlockEnd(module.getBody()));
  auto function =
      func::FuncOp::create(builder, "main", builder.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToEnd(body);

  SmallVector<DictionaryAttr> inputAttrs;
  for (const Declaration &input : program.graphs.front().inputs) {
    body->addArgument(TorchType::get(builder, input).getStorageType(),
                      NameLoc::get(builder.getStringAttr(
                          "input '" + input.publicName + "'")));
    inputAttrs.push_back(describe(builder, input.publicName, input.axisNames));
  }
  SmallVector<Value> results =
      GraphImporter(program, 0).import(builder, body->getArguments());
  if (results.size() != program.outputNames.size())
    builder.refuse("the outputs do not match their names");
  func::ReturnOp::create(builder, results);
  function.setFunctionType(
      builder.getFunctionType(body->getArgumentTypes(), TypeRange(results)));
  function.setAllArgAttrs(inputAttrs);
  function.setAllResultAttrs(
      llvm::map_to_vector(program.outputNames, [&](StringRef name) {
        return describe(builder, name);
      }));

  NamedAttrList metadata;
  for (const auto &[key, text] : program.metadata)
    metadata.set(key, builder.getStringAttr(text));
  module->setAttr("dyn.metadata", builder.getDictionaryAttr(metadata));
}

OwningOpRef<ModuleOp> dyn::importTorch(llvm::MemoryBufferRef program,
                                       MLIRContext *context) {
  return buildModule(
      context, program.getBufferIdentifier(), [&](ModuleOp module) {
        llvm::Expected<Program> parsed = parseProgram(program.getBuffer());
        if (!parsed)
          throw ModelError(module.getLoc(), llvm::toString(parsed.takeError()));
        importProgram(module, *parsed);
      });
}

std::vector<StringRef> dyn::listTorchOps() {
  return OpRegistry::get().getNames();
}
