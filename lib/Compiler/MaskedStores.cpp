//===- MaskedStores.cpp ---------------------------------------------------===//
//
// Works around a fault of LLVM 22 in masked stores.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MaskedStores.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

static void expandStore(Instruction &store) {
  Value *vector = nullptr;
  Value *address = nullptr;
  Constant *mask = nullptr;
  if (!match(&store,
             m_Intrinsic<Intrinsic::masked_store>(
                 m_Value(vector), m_Value(address), m_ImmConstant(mask))) ||
      !vector->getType()->isIntOrIntVectorTy())
    return;
  auto *type = cast<FixedVectorType>(vector->getType());
  unsigned lanes = type->getNumElements();
  IRBuilder<> builder(&store);
  for (unsigned first = 0, end = 0; first < lanes; first = ++end) {
    while (end < lanes && mask->getAggregateElement(end)->isOneValue())
      ++end;
    if (end == first)
      continue;
    Value *run = builder.CreateShuffleVector(
        vector, createSequentialMask(first, end - first, 0));
    builder.CreateAlignedStore(
        run, builder.CreateConstGEP1_32(type->getElementType(), address, first),
        Align(1));
  }
  store.eraseFromParent();
}

void mlir::dyn::expandConstantMaskedStores(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction :
         make_early_inc_range(instructions(function)))
      expandStore(instruction);
}
