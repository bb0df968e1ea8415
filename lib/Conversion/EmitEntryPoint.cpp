//===- EmitEntryPoint.cpp -------------------------------------------------===//
//
// Adds the function and the signature that the runtime calls.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "DynTensor/Runtime/Signature.h"
#include "ElementTypes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_EMITENTRYPOINTPASS
#include "DynTensor/Conversion/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;
using dyntensor::ValueSpec;

static FailureOr<func::FuncOp> findModel(ModuleOp module) {
  auto candidates = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return function.isPublic() && !function.isExternal();
      });
  for (func::FuncOp function : candidates)
    if (function.getName() == "main" || candidates.size() == 1)
      return function;
  return module.emitError(
             "needs a function @main, or just one public function, but has ")
         << candidates.size() << " public functions";
}

/// Describes the arguments or the results. Unnamed ones get `prefix` and their
/// position.
static LogicalResult describe(func::FuncOp model, TypeRange types,
                              ArrayAttr attributes, StringRef prefix,
                              std::vector<ValueSpec> &specs) {
  for (auto [index, declared] : llvm::enumerate(types)) {
    ValueSpec &spec = specs.emplace_back();
    StringAttr name = attributes ? cast<DictionaryAttr>(attributes[index])
                                       .getAs<StringAttr>(kNameAttrName)
                                 : nullptr;
    spec.name = name ? name.str() : (prefix + Twine(index)).str();

    Type type = declared;
    if (auto array = dyn_cast<ArrayType>(type)) {
      spec.kind = dyntensor::ValueKind::List;
      type = array.getItemType();
    }
    auto tensor = dyn_cast<TensorType>(type);
    auto elementType = getRuntimeType(tensor ? tensor.getElementType() : type);
    if (!elementType)
      return model.emitError("cannot pass '")
             << spec.name << "' of type " << declared
             << " to or from a compiled model";
    spec.elementType = *elementType;
    if (tensor && !tensor.hasRank())
      continue;
    std::vector<int64_t> &shape = spec.shape.emplace();
    for (int64_t size : tensor ? tensor.getShape() : ArrayRef<int64_t>())
      shape.push_back(ShapedType::isDynamic(size) ? dyntensor::kDynamicSize
                                                  : size);
  }
  return success();
}

static Value buildInput(ImplicitLocOpBuilder &builder, int64_t index,
                        Type type) {
  if (!isa<TensorType, ArrayType>(type))
    return tensor::ExtractOp::create(
        builder, buildInput(builder, index, RankedTensorType::get({}, type)),
        ValueRange());
  Value position = arith::ConstantIndexOp::create(builder, index);
  StringRef callee =
      isa<RankedTensorType>(type) ? "input_tensor" : "input_array";
  return dynrt::CallOp::create(builder, type, callee, position).getResult(0);
}

static void buildOutput(ImplicitLocOpBuilder &builder, Value value) {
  if (!isa<TensorType, ArrayType>(value.getType()))
    value = tensor::FromElementsOp::create(
        builder, RankedTensorType::get({}, value.getType()), value);
  StringRef callee =
      isa<RankedTensorType>(value.getType()) ? "output_tensor" : "output_array";
  dynrt::CallOp::create(builder, TypeRange(), callee, value, /*consumed=*/1);
}

namespace {
struct EmitEntryPointPass final
    : dyn::impl::EmitEntryPointPassBase<EmitEntryPointPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<func::FuncOp> model = findModel(module);
    dyntensor::Signature signature;
    if (failed(model) ||
        failed(describe(*model, model->getArgumentTypes(),
                        model->getArgAttrsAttr(), "arg", signature.inputs)) ||
        failed(describe(*model, model->getResultTypes(),
                        model->getResAttrsAttr(), "result", signature.outputs)))
      return signalPassFailure();
    for (auto function : module.getOps<func::FuncOp>())
      function.setPrivate();

    auto builder =
        ImplicitLocOpBuilder::atBlockEnd(model->getLoc(), module.getBody());
    std::string bytes = encodeSignature(signature);
    LLVM::GlobalOp::create(
        builder, LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()),
        /*isConstant=*/true, LLVM::Linkage::External, "dynrt_model_signature",
        builder.getStringAttr(bytes));

    auto entry = func::FuncOp::create(builder, "dynrt_model_main",
                                      builder.getFunctionType({}, {}));
    builder.setInsertionPointToEnd(entry.addEntryBlock());
    SmallVector<Value> inputs;
    for (auto [index, type] : llvm::enumerate(model->getArgumentTypes()))
      inputs.push_back(buildInput(builder, static_cast<int64_t>(index), type));
    for (Value result :
         func::CallOp::create(builder, *model, inputs).getResults())
      buildOutput(builder, result);
    func::ReturnOp::create(builder);
  }
};
} // namespace
