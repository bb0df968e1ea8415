//===- ImportONNX.cpp -----------------------------------------------------===//
//
// Reads a model file, and builds the function for its graph.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Import/ImportONNX.h"

#include "GraphImporter.h"
#include "OpRegistry.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static void parseModel(Location loc, StringRef bytes,
                       proto::ModelProto &model) {
  if (bytes.empty())
    throw ImportError(loc, "the file is empty");
  if (bytes.starts_with("version https://git-lfs"))
    throw ImportError(
        loc, "the file is a Git LFS pointer, not a model; run 'git lfs pull'");
  if (bytes.size() > INT_MAX)
    throw ImportError(loc,
                      "the file is larger than the 2 GB that protobuf allows");
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    throw ImportError(loc, "the file is not an ONNX model, or it is truncated");
  if (!model.has_graph())
    throw ImportError(
        loc,
        "the file is not an ONNX model, or it is truncated: it has no graph");
}

static int64_t getOpset(Location loc, const proto::ModelProto &model) {
  for (const proto::OperatorSetIdProto &opset : model.opset_import()) {
    if (!isDefaultDomain(opset.domain()))
      continue;
    if (opset.version() < kOldestOpset || opset.version() > kNewestOpset)
      throw ImportError(
          loc, "opset " + Twine(opset.version()) +
                   " is not supported; convert the model to one from " +
                   Twine(kOldestOpset) + " to " + Twine(kNewestOpset));
    return opset.version();
  }
  if (model.opset_import().empty())
    throw ImportError(loc,
                      "the model names no opset; the file may be truncated");
  return kNewestOpset;
}

static void importModel(ModuleOp module, const proto::ModelProto &model) {
  TensorBuilder builder(module.getLoc(),
                        OpBuilder::atBlockEnd(module.getBody()));
  int64_t opset = getOpset(module.getLoc(), model);
  auto function =
      func::FuncOp::create(builder, "main", builder.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToEnd(body);

  auto getNameAttrs = [&](const proto::ValueInfoProto &value) {
    return builder.getDictionaryAttr(builder.getNamedAttr(
        kNameAttrName, builder.getStringAttr(value.name())));
  };
  SmallVector<DictionaryAttr> inputAttrs;
  for (const proto::ValueInfoProto *input : getTrueInputs(model.graph())) {
    Location loc =
        NameLoc::get(builder.getStringAttr("input '" + input->name() + "'"));
    Type type = importType(loc, input->type());
    auto array = dyn_cast<ArrayType>(type);
    if (isa<UnrankedTensorType>(array ? array.getItemType() : type))
      throw ImportError(loc, "the model does not declare its rank");
    body->addArgument(type, loc);
    inputAttrs.push_back(getNameAttrs(*input));
  }
  SmallVector<Value> results = GraphImporter(opset).importGraph(
      builder, model.graph(), body->getArguments());
  func::ReturnOp::create(builder, results);
  function.setFunctionType(
      builder.getFunctionType(body->getArgumentTypes(), TypeRange(results)));
  function.setAllArgAttrs(inputAttrs);
  function.setAllResultAttrs(
      llvm::map_to_vector(model.graph().output(), getNameAttrs));
}

/// Removes what folding has left behind.
static void cleanUp(ModuleOp module) {
  module.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
  IRRewriter rewriter(module.getContext());
  DominanceInfo dominance(module);
  eliminateCommonSubExpressions(rewriter, dominance, module);
}

OwningOpRef<ModuleOp> dyn::importONNX(llvm::MemoryBufferRef model,
                                      MLIRContext *context) {
  context->loadDialect<DynDialect, func::FuncDialect>();
  Location loc =
      NameLoc::get(StringAttr::get(context, model.getBufferIdentifier()));
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  try {
    proto::ModelProto parsed;
    parseModel(loc, model.getBuffer(), parsed);
    importModel(*module, parsed);
  } catch (const ImportError &error) {
    emitError(error.getLoc(), error.what());
    return nullptr;
  }
  if (failed(verify(*module)))
    return nullptr;
  cleanUp(*module);
  return module;
}
