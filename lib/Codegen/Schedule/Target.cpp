//===- Target.cpp ---------------------------------------------------------===//
//
// What code generation needs to know of a CPU.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Codegen/Target.h"
#include "DynTensor/Dialect/Kernel/MicroKernels.h"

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
    return llvm::is_contained(llvm::split(features, ','),
                              ("+" + feature).str());
  };
  Target target{128, has("neon") ? 32 : 16};
  if (has("avx512f"))
    target = {512, 32, /*hasMaskRegisters=*/true, int64_t(1) << 20};
  else if (has("avx2"))
    target = {256, 16};
  for (const kernel::MicroKernel &row : kernel::getMicroKernels())
    if (const auto *form = row.getForm(target.vectorBits);
        form && has(form->feature))
      target.dots.push_back(row.name);
  return target;
}

bool Target::multipliesBF16() const {
  return llvm::any_of(dots, [](StringRef name) {
    return kernel::lookupMicroKernel(name)->lhs.isFloat;
  });
}
