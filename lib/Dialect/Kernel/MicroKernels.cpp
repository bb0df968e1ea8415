//===- MicroKernels.cpp ---------------------------------------------------===//
//
// The table of micro-kernels.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Kernel/MicroKernels.h"

using namespace mlir;
using namespace mlir::dyn::kernel;

static constexpr FactorType kU8{8, /*isSigned=*/false};
static constexpr FactorType kS8{8, /*isSigned=*/true};
static constexpr FactorType kS16{16, /*isSigned=*/true};
static constexpr FactorType kBF16{16, /*isSigned=*/true, /*isFloat=*/true};

ArrayRef<MicroKernel> dyn::kernel::getMicroKernels() {

  static const MicroKernel table[] = {
      {"vpdpbusd",
       kU8,
       kS8,
       /*accumulates=*/true,
       {{512, "avx512vnni", "llvm.x86.avx512.vpdpbusd.512"},
        {256, "avxvnni", "llvm.x86.avx512.vpdpbusd.256"}}},
      {"sdot",
       kS8,
       kS8,
       /*accumulates=*/true,
       {{128, "dotprod", "llvm.aarch64.neon.sdot"}}},
      {"pmaddwd",
       kS16,
       kS16,
       /*accumulates=*/false,
       {{512, "avx512bw", "llvm.x86.avx512.pmaddw.d.512"},
        {256, "avx2", "llvm.x86.avx2.pmadd.wd"},
        {128, "sse2", "llvm.x86.sse2.pmadd.wd"}}},
      {"pmaddubsw",
       kU8,
       kS8,
       /*accumulates=*/false,
       {{512, "avx512bw", "llvm.x86.avx512.pmaddubs.w.512"},
        {256, "avx2", "llvm.x86.avx2.pmadd.ub.sw"},
        {128, "ssse3", "llvm.x86.ssse3.pmadd.ub.sw.128"}},
       /*sumsHalves=*/true},
      {"vdpbf16ps",
       kBF16,
       kBF16,
       /*accumulates=*/true,
       {{512, "avx512bf16", "llvm.x86.avx512bf16.dpbf16ps.512"}}},
  };
  return table;
}

const MicroKernel *dyn::kernel::lookupMicroKernel(StringRef name) {
  for (const MicroKernel &row : getMicroKernels())
    if (row.name == name)
      return &row;
  return nullptr;
}

const MicroKernel::Form *MicroKernel::getForm(int64_t vectorBits) const {
  for (const Form &form : forms)
    if (form.vectorBits == vectorBits)
      return &form;
  return nullptr;
}

Type MicroKernel::getSumType(MLIRContext *context) const {
  if (lhs.isFloat)
    return Float32Type::get(context);
  return IntegerType::get(context, 32);
}
