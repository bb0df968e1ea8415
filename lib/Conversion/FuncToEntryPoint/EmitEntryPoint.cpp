//===- EmitEntryPoint.cpp -------------------------------------------------===//
//
// Adds the functions that the runtime calls, and their description.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Conversion/ElementTypes.h"
#include "DynTensor/Conversion/EntryPoint.h"
#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "DynTensor/Runtime/Signature.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_EMITENTRYPOINTPASS
#include "DynTensor/Conversion/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;
using dyntensor::Signature;
using dyntensor::ValueKind;
using dyntensor::ValueSpec;

FailureOr<func::FuncOp> dyn::findModel(ModuleOp module) {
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

//===----------------------------------------------------------------------===//
// The description
//===----------------------------------------------------------------------===//

static FailureOr<ValueSpec> describeValue(Location loc, StringRef name,
                                          Type declared) {
  ValueSpec spec;
  spec.name = name;
  Type type = declared;
  if (auto array = dyn_cast<ArrayType>(type)) {
    spec.kind = ValueKind::List;
    type = array.getItemType();
  }
  auto tensor = dyn_cast<TensorType>(type);
  auto elementType = getRuntimeType(tensor ? tensor.getElementType() : type);
  if (!elementType)
    return emitError(loc, "cannot pass '") << name << "' of type " << declared
                                           << " to or from a compiled model";
  spec.elementType = *elementType;
  if (tensor && !tensor.hasRank())
    return spec;
  std::vector<int64_t> &shape = spec.shape.emplace();
  for (int64_t size : tensor ? tensor.getShape() : ArrayRef<int64_t>())
    shape.push_back(ShapedType::isDynamic(size) ? dyntensor::kDynamicSize
                                                : size);
  return spec;
}

/// Describes the arguments or the results. Unnamed ones get `prefix` and their
/// position.
static LogicalResult describeValues(Location loc, TypeRange types,
                                    ArrayAttr allAttributes, StringRef prefix,
                                    std::vector<ValueSpec> &specs) {
  for (size_t index = 0; index < types.size(); ++index) {
    auto attributes = allAttributes ? cast<DictionaryAttr>(allAttributes[index])
                                    : DictionaryAttr::get(loc.getContext());
    auto name = attributes.getAs<StringAttr>(kNameAttrName);
    FailureOr<ValueSpec> spec = describeValue(
        loc, name ? name.str() : (prefix + Twine(index)).str(), types[index]);
    if (failed(spec))
      return failure();
    spec->isShapeOnly = attributes.contains("dyn.shape_only");
    if (auto axes = attributes.getAs<ArrayAttr>("dyn.axis_names"))
      for (Attribute axis : axes)
        spec->axisNames.push_back(
            isa<StringAttr>(axis) ? cast<StringAttr>(axis).str() : "");

    // An optional is an array, and then an i1 that says if it is present.
    auto content = attributes.getAs<StringAttr>("dyn.optional");
    spec->isOptional = content && spec->kind == ValueKind::List &&
                       index + 1 < types.size() &&
                       types[index + 1].isInteger(1);
    if (spec->isOptional) {
      spec->kind = content == "tensor" ? ValueKind::Tensor : ValueKind::List;
      ++index;
    }
    specs.push_back(std::move(*spec));
  }
  return success();
}

static LogicalResult describeFunction(func::FuncOp function,
                                      Signature &signature) {
  Location loc = function.getLoc();
  if (failed(describeValues(loc, function.getArgumentTypes(),
                            function.getArgAttrsAttr(), "arg",
                            signature.inputs)))
    return failure();
  llvm::StringSet<> names;
  for (const ValueSpec &input : signature.inputs)
    if (!names.insert(input.name).second)
      return function.emitError("two inputs are named '") << input.name << "'";
  return describeValues(loc, function.getResultTypes(),
                        function.getResAttrsAttr(), "result",
                        signature.outputs);
}

/// Removes a dictionary from the module, and returns its entries.
static ArrayRef<NamedAttribute> takeEntries(ModuleOp module, StringRef name) {
  auto entries = dyn_cast_if_present<DictionaryAttr>(module->removeAttr(name));
  return entries ? entries.getValue() : ArrayRef<NamedAttribute>();
}

static LogicalResult describeModule(ModuleOp module,
                                    dyntensor::Description &description) {
  for (NamedAttribute entry : takeEntries(module, "dyn.metadata"))
    if (auto value = dyn_cast<StringAttr>(entry.getValue()))
      description.metadata.emplace_back(entry.getName().str(), value.str());
  for (NamedAttribute entry : takeEntries(module, kBoundInputsAttrName)) {
    auto value = dyn_cast<DenseElementsAttr>(entry.getValue());
    if (!value)
      return module.emitError("a bound input must be a dense tensor");
    FailureOr<ValueSpec> spec =
        describeValue(module.getLoc(), entry.getName(), value.getType());
    if (failed(spec))
      return failure();
    SmallVector<char, 0> bytes = dynrt::getStorage(value);
    description.boundInputs.push_back({*spec, {bytes.begin(), bytes.end()}});
  }
  return success();
}

//===----------------------------------------------------------------------===//
// The entry points
//===----------------------------------------------------------------------===//

static Value buildInput(ImplicitLocOpBuilder &builder, Value position,
                        Type type) {
  if (!isa<TensorType, ArrayType>(type))
    return tensor::ExtractOp::create(
        builder, buildInput(builder, position, RankedTensorType::get({}, type)),
        ValueRange());
  StringRef callee =
      isa<RankedTensorType>(type) ? "input_tensor" : "input_array";
  return dynrt::CallOp::create(builder, type, callee, position).getResult(0);
}

static Value buildIsPresent(ImplicitLocOpBuilder &builder, Value position) {
  auto call = dynrt::CallOp::create(builder, builder.getI64Type(),
                                    "input_is_present", position);
  return arith::TruncIOp::create(builder, builder.getI1Type(),
                                 call.getResult(0));
}

static void buildOutput(ImplicitLocOpBuilder &builder, Value value) {
  if (!isa<TensorType, ArrayType>(value.getType()))
    value = tensor::FromElementsOp::create(
        builder, RankedTensorType::get({}, value.getType()), value);
  StringRef callee =
      isa<RankedTensorType>(value.getType()) ? "output_tensor" : "output_array";
  dynrt::CallOp::create(builder, TypeRange(), callee, value, /*consumed=*/1);
}

static void buildOptionalOutput(ImplicitLocOpBuilder &builder, Value array,
                                Value isPresent) {
  Value word = arith::ExtUIOp::create(builder, builder.getI64Type(), isPresent);
  dynrt::CallOp::create(builder, TypeRange(), "output_optional",
                        ValueRange{array, word}, /*consumed=*/1);
}

/// Adds a function without arguments that runs `callee`, if there is one.
static void buildEntry(ImplicitLocOpBuilder builder, StringRef name,
                       func::FuncOp callee, const Signature &signature) {
  auto entry =
      func::FuncOp::create(builder, name, builder.getFunctionType({}, {}));
  builder.setInsertionPointToEnd(entry.addEntryBlock());
  builder.setInsertionPoint(func::ReturnOp::create(builder));
  if (!callee)
    return;
  SmallVector<Value> inputs;
  for (auto [index, spec] : llvm::enumerate(signature.inputs)) {
    Value position =
        arith::ConstantIndexOp::create(builder, static_cast<int64_t>(index));
    inputs.push_back(buildInput(builder, position,
                                callee.getArgumentTypes()[inputs.size()]));
    if (spec.isOptional)
      inputs.push_back(buildIsPresent(builder, position));
  }
  auto result = func::CallOp::create(builder, callee, inputs).result_begin();
  for (const ValueSpec &spec : signature.outputs) {
    Value value = *result++;
    if (spec.isOptional)
      buildOptionalOutput(builder, value, *result++);
    else
      buildOutput(builder, value);
  }
}

namespace {
struct EmitEntryPointPass final
    : dyn::impl::EmitEntryPointPassBase<EmitEntryPointPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto shapes = module.lookupSymbol<func::FuncOp>(shapeFunction);
    if (shapes)
      shapes.setPrivate();
    FailureOr<func::FuncOp> model = findModel(module);
    dyntensor::Description description;
    if (failed(model) || failed(describeModule(module, description)) ||
        failed(describeFunction(*model, description.run)) ||
        (shapes && failed(describeFunction(shapes, description.inferShapes))))
      return signalPassFailure();
    for (auto function : module.getOps<func::FuncOp>())
      function.setPrivate();

    auto builder =
        ImplicitLocOpBuilder::atBlockEnd(model->getLoc(), module.getBody());
    std::string bytes = encodeDescription(description);
    LLVM::GlobalOp::create(
        builder, LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()),
        /*isConstant=*/true, LLVM::Linkage::External, "dynrt_model_signature",
        builder.getStringAttr(bytes));
    buildEntry(builder, "dynrt_model_main", *model, description.run);
    buildEntry(builder, "dynrt_model_shapes", shapes, description.inferShapes);
  }
};
} // namespace
