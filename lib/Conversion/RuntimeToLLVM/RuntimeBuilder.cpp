//===- RuntimeBuilder.cpp -------------------------------------------------===//
//
// Builds the LLVM ops that represent tensors and call the runtime.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "RuntimeBuilder.h"

#include "DynTensor/Dialect/RT/RTOps.h"
#include "DynTensor/Dialect/RT/RuntimeFunctions.h"
#include "DynTensor/Runtime/ABI.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::dyn;

namespace {
/// The fields of a tensor's struct.
enum Field : uint8_t { BufferField, DataField, SizesField };
} // namespace

std::string dyn::getKernelEntryName(StringRef kernel) {
  return (kernel + ".entry").str();
}

Type RuntimeBuilder::getTensorStruct(RankedTensorType type) {
  MLIRContext *context = type.getContext();
  Type pointer = LLVM::LLVMPointerType::get(context);
  Type sizes =
      LLVM::LLVMArrayType::get(IntegerType::get(context, 64), type.getRank());
  return LLVM::LLVMStructType::getLiteral(context, {pointer, pointer, sizes});
}

Value RuntimeBuilder::getWord(int64_t value) {
  return LLVM::ConstantOp::create(builder, loc, builder.getI64Type(), value);
}

Value RuntimeBuilder::getNull() {
  return LLVM::ZeroOp::create(builder, loc, getPointerType());
}

Value RuntimeBuilder::advance(Value pointer, Type type, LLVM::GEPArg offset) {
  return LLVM::GEPOp::create(builder, loc, getPointerType(), type, pointer,
                             ArrayRef(offset));
}

Value RuntimeBuilder::getWordAddress(Value words, int64_t index) {
  return index
             ? advance(words, builder.getI64Type(), static_cast<int32_t>(index))
             : words;
}

Value RuntimeBuilder::getGlobal(Attribute key,
                                function_ref<Attribute()> getBytes,
                                uint64_t alignment) {
  LLVM::GlobalOp &global = module.globals[key];
  if (!global) {
    Attribute bytes = getBytes();
    auto text = dyn_cast<StringAttr>(bytes);
    uint64_t count = text ? text.size() : cast<ElementsAttr>(bytes).size();
    OpBuilder detached(builder.getContext());
    global = LLVM::GlobalOp::create(
        detached, loc, LLVM::LLVMArrayType::get(builder.getI8Type(), count),
        /*isConstant=*/true, LLVM::Linkage::Private,
        "constant." + std::to_string(module.globals.size()), bytes, alignment);
    module.symbols.insert(global);
  }
  return LLVM::AddressOfOp::create(builder, loc, global);
}

Value RuntimeBuilder::getString(StringRef text) {
  StringAttr bytes = builder.getStringAttr(text + Twine('\0'));
  return getGlobal(bytes, [&] { return bytes; }, /*alignment=*/1);
}

Value RuntimeBuilder::getSite() {
  if (auto name = loc->findInstanceOf<NameLoc>())
    return getString(name.getName());
  if (auto file = loc->findInstanceOf<FileLineColLoc>())
    return getString(
        llvm::formatv("{0}:{1}:{2}",
                      llvm::sys::path::filename(file.getFilename()),
                      file.getLine(), file.getColumn())
            .str());
  return getString("the model");
}

Value RuntimeBuilder::getFrame(int64_t words) {
  Region *body = builder.getInsertionBlock()->getParent();
  LLVM::AllocaOp &frame = module.frames[body->getParentOp()];
  auto type = LLVM::LLVMArrayType::get(builder.getI64Type(), words);
  if (!frame) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&body->front());
    frame = LLVM::AllocaOp::create(builder, loc, getPointerType(), type,
                                   getWord(1));
  }
  if (cast<LLVM::LLVMArrayType>(frame.getElemType()).getNumElements() <
      type.getNumElements())
    frame.setElemType(type);
  return frame;
}

Value RuntimeBuilder::spill(ValueRange values) {
  Value frame = getFrame(static_cast<int64_t>(values.size()));
  for (auto [index, value] : llvm::enumerate(values))
    LLVM::StoreOp::create(builder, loc, value,
                          getWordAddress(frame, static_cast<int64_t>(index)));
  return frame;
}

Value RuntimeBuilder::getCounter() {
  Region *body = builder.getInsertionBlock()->getParent();
  Value &counter = module.counters[body->getParentOp()];
  if (!counter) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&body->front());
    counter = LLVM::AllocaOp::create(builder, loc, getPointerType(),
                                     builder.getI64Type(), getWord(1));
    LLVM::StoreOp::create(builder, loc, getWord(0), counter);
  }
  return counter;
}

static Type getLLVMType(Builder &builder, dynrt::Parameter parameter) {
  if (!parameter.isResult && parameter.kind == dynrt::ValueKind::Word)
    return builder.getI64Type();
  if (!parameter.isResult && parameter.kind == dynrt::ValueKind::Float)
    return builder.getF32Type();
  return LLVM::LLVMPointerType::get(builder.getContext());
}

static Type getLLVMType(Builder &builder,
                        const dynrt::RuntimeFunction &function) {
  return LLVM::LLVMFunctionType::get(
      function.returned
          ? getLLVMType(builder, dynrt::Parameter{*function.returned})
          : LLVM::LLVMVoidType::get(builder.getContext()),
      llvm::map_to_vector(function.parameters, [&](dynrt::Parameter parameter) {
        return getLLVMType(builder, parameter);
      }));
}

Value RuntimeBuilder::call(StringRef name, ValueRange arguments) {
  std::string symbol = ("dynrt_" + name).str();
  auto function = module.symbols.lookup<LLVM::LLVMFuncOp>(symbol);
  if (!function) {
    const dynrt::RuntimeFunction *row = dynrt::lookupRuntimeFunction(name);
    assert(row && "the runtime has no such function");
    OpBuilder detached(builder.getContext());
    function = LLVM::LLVMFuncOp::create(detached, loc, symbol,
                                        getLLVMType(builder, *row));
    module.symbols.insert(function);
  }
  return LLVM::CallOp::create(builder, loc, function, arguments).getResult();
}

TensorParts RuntimeBuilder::unpack(Value tensor, RankedTensorType type) {
  auto extract = [&](ArrayRef<int64_t> position) {
    return builder.createOrFold<LLVM::ExtractValueOp>(loc, tensor, position);
  };
  TensorParts parts{extract(BufferField), extract(DataField), {}};
  for (auto [axis, size] : llvm::enumerate(type.getShape()))
    parts.sizes.push_back(
        ShapedType::isStatic(size)
            ? getWord(size)
            : extract({SizesField, static_cast<int64_t>(axis)}));
  return parts;
}

Value RuntimeBuilder::pack(const TensorParts &parts, RankedTensorType type) {
  Value tensor = LLVM::PoisonOp::create(builder, loc, getTensorStruct(type));
  auto insert = [&](Value field, ArrayRef<int64_t> position) {
    tensor = LLVM::InsertValueOp::create(builder, loc, tensor, field, position);
  };
  insert(parts.buffer, BufferField);
  insert(parts.data, DataField);
  for (auto [axis, size] : llvm::enumerate(parts.sizes))
    insert(size, {SizesField, static_cast<int64_t>(axis)});
  return tensor;
}

Value RuntimeBuilder::getBuffer(Value value) {
  if (isa<LLVM::LLVMPointerType>(value.getType()))
    return value;
  return builder.createOrFold<LLVM::ExtractValueOp>(
      loc, value, ArrayRef<int64_t>(BufferField));
}

TensorParts RuntimeBuilder::allocate(RankedTensorType type, ValueRange sizes) {
  int64_t elementBytes =
      dynrt::getStorageType(type.getElementType()).getIntOrFloatBitWidth() / 8;
  Value buffer = call("allocate", {getSite(), getWord(elementBytes),
                                   getWord(type.getRank()), spill(sizes)});
  return {buffer,
          advance(buffer, builder.getI8Type(), dyntensor::kBlockAlignment),
          sizes};
}

SmallVector<Value> RuntimeBuilder::getSizes(RankedTensorType type,
                                            ValueRange dynamicSizes) {
  auto next = dynamicSizes.begin();
  return llvm::map_to_vector(type.getShape(), [&](int64_t size) {
    return ShapedType::isStatic(size) ? getWord(size) : *next++;
  });
}
