//===- Target.cpp ---------------------------------------------------------===//
//
// What code generation needs to know of a CPU.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Codegen/Target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace mlir::dyn;

std::string dyn::getHostFeatures() {
  SmallVector<std::string> features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  llvm::sort(features);
  return llvm::join(features, ",");
}

Target Target::fromFeatures(StringRef features) {
  if (features == "host")
    return fromFeatures(getHostFeatures());
  auto has = [&](StringRef feature) {
    return llvm::is_contained(llvm::split(features, ','), feature);
  };
  if (has("+avx512f"))
    return {512, 32, /*hasMaskRegisters=*/true};
  if (has("+avx2"))
    return {256, 16};
  return {128, has("+neon") ? 32 : 16};
}
