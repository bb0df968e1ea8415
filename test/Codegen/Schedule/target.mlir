// RUN: dyn-opt %s --dyn-set-target=features=+avx512f,+avx512bw,+avx512vnni --split-input-file | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: dyn-opt %s --dyn-set-target=features=+avx2,-avx512f --split-input-file | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: dyn-opt %s --dyn-set-target=features=+neon,+dotprod --split-input-file | FileCheck %s --check-prefixes=CHECK,NEON
// RUN: not dyn-opt %s --dyn-to-llvm=features=+avx152f 2>&1 | FileCheck %s --check-prefix=MISSPELT
// RUN: not dyn-opt %s --dyn-to-llvm=features=avx2 2>&1 | FileCheck %s --check-prefix=UNSIGNED

// MISSPELT: error: LLVM knows no feature 'avx152f'
// UNSIGNED: error: the feature 'avx2' must start with + or -

// AVX512: #kernel.target<vector_bits = 512, registers = 32, masks = true, cache_bytes = 1048576, dots = ["vpdpbusd", "pmaddwd", "pmaddubsw"]>
//   AVX2: #kernel.target<vector_bits = 256, registers = 16, masks = false, cache_bytes = 524288, dots = ["pmaddwd", "pmaddubsw"]>
//   NEON: #kernel.target<vector_bits = 128, registers = 32, masks = false, cache_bytes = 524288, dots = ["sdot"]>
module {
}

// -----

// CHECK: #kernel.target<vector_bits = 128, registers = 8, masks = false, cache_bytes = 4096>
module attributes {kernel.target = #kernel.target<vector_bits = 128, registers = 8, masks = false, cache_bytes = 4096>} {
}
