//===- Variants.cpp -------------------------------------------------------===//
//
// Lets one library hold a model's code for several CPUs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Variants.h"

#include "llvm/IR/IRBuilder.h"

using namespace llvm;
using mlir::dyn::Variants;

static constexpr StringLiteral kEntryPrefix = "dynrt_model_";

static std::string getNameInVariant(size_t variant, StringRef name) {
  return (Twine(variant) + "." + name).str();
}

static GlobalVariable *define(Module &module, StringRef name, Constant *value,
                              bool isConstant = true) {
  GlobalVariable *global = module.getOrInsertGlobal(name, value->getType());
  global->setInitializer(value);
  global->setConstant(isConstant);
  return global;
}

static Constant *getPointerArray(ArrayRef<Constant *> pointers) {
  return ConstantArray::get(
      ArrayType::get(pointers.front()->getType(), pointers.size()), pointers);
}

Error Variants::add(Module &module, std::string features) {
  for (GlobalObject &object : module.global_objects()) {
    if (object.isDeclaration() || object.hasAppendingLinkage())
      continue;
    std::string name = object.getName().str();
    object.setName(getNameInVariant(featuresByVariant.size(), name));
    if (object.hasLocalLinkage() || !StringRef(name).starts_with(kEntryPrefix))
      continue;
    if (auto *function = dyn_cast<Function>(&object)) {
      entries.getOrInsertFunction(name, function->getFunctionType(),
                                  function->getAttributes());
      continue;
    }
    auto *data =
        dyn_cast<ConstantData>(cast<GlobalVariable>(object).getInitializer());
    GlobalVariable *earlier = entries.getNamedGlobal(name);
    if (!data || (earlier && earlier->getInitializer() != data))
      return createStringError("the code for each CPU would need its own " +
                               name);
    define(entries, name, data)
        ->setAlignment(cast<GlobalVariable>(object).getAlign());
    object.setLinkage(GlobalValue::PrivateLinkage);
  }
  featuresByVariant.push_back(std::move(features));
  return Error::success();
}

void Variants::buildFeatures() {
  IRBuilder<> builder(entries.getContext());
  SmallVector<Constant *> texts;
  size_t longest = 0;
  for (const std::string &features : featuresByVariant) {
    texts.push_back(builder.CreateGlobalString(features, "features",
                                               /*AddressSpace=*/0, &entries));
    longest = std::max(longest, features.size());
  }
  texts.push_back(ConstantPointerNull::get(builder.getPtrTy()));
  define(entries, "dynrt_variant_features", getPointerArray(texts));
  llvm::Type *room = llvm::ArrayType::get(builder.getInt8Ty(), longest + 1);
  define(entries, "dynrt_model_features", Constant::getNullValue(room),
         /*isConstant=*/false);
}

void Variants::buildJump(Function &entry, llvm::Value *chosen) {
  llvm::FunctionType *type = entry.getFunctionType();
  SmallVector<Constant *> targets;
  for (size_t variant : seq(featuresByVariant.size()))
    targets.push_back(
        Function::Create(type, GlobalValue::ExternalLinkage,
                         getNameInVariant(variant, entry.getName()), entries));
  GlobalVariable *table = define(entries, (entry.getName() + ".table").str(),
                                 getPointerArray(targets));

  IRBuilder<> builder(BasicBlock::Create(entry.getContext(), "", &entry));
  llvm::Type *pointer = builder.getPtrTy();
  llvm::Value *slot = builder.CreateGEP(
      pointer, table, builder.CreateLoad(builder.getInt64Ty(), chosen));
  SmallVector<llvm::Value *> arguments(make_pointer_range(entry.args()));
  CallInst *call =
      builder.CreateCall(type, builder.CreateLoad(pointer, slot), arguments);
  call->setAttributes(entry.getAttributes());
  call->setTailCallKind(CallInst::TCK_MustTail);
  if (call->getType()->isVoidTy())
    builder.CreateRetVoid();
  else
    builder.CreateRet(call);
}

Module &Variants::finish() {
  buildFeatures();
  llvm::Value *chosen = entries.getOrInsertGlobal(
      "dynrt_variant", llvm::Type::getInt64Ty(entries.getContext()));
  for (Function *entry : to_vector(make_pointer_range(entries)))
    buildJump(*entry, chosen);
  return entries;
}
