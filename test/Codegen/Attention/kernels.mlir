// RUN: dyn-opt %s --dyn-to-kernels=features=+avx512f --verify-diagnostics | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: dyn-opt %s --dyn-to-kernels=features=+avx2 --verify-diagnostics | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: dyn-opt %s --dyn-to-kernels=features=+neon --verify-diagnostics | FileCheck %s --check-prefixes=CHECK,NEON
// RUN: dyn-opt %s --dyn-to-upstream | FileCheck %s --check-prefix=UPSTREAM --implicit-check-not=kernel. --implicit-check-not=dyn.

!rows = tensor<1x?x6x64xf32>
!heads = tensor<1x6x?x64xf32>
!groups = tensor<1x2x?x64xf32>

// Transposes and widening are read through, and three heads share a pass.
// CHECK-LABEL: func.func @views_cost_no_kernel(
//   CHECK-NOT:   kernel.formula
//       CHECK:   kernel.attention {{.*}} interleaved,
// AVX512-SAME:     lanes = 16, vectors = 3, height = 8, block = 64, task_tiles = 6, few_rows = 8, pass_rows = 3>
//   AVX2-SAME:     lanes = 8, vectors = 3, height = 4, block = 64, task_tiles = 12, few_rows = 4, pass_rows = 3>
//   NEON-SAME:     lanes = 4, vectors = 3, height = 8, block = 64, task_tiles = 16, few_rows = 2, pass_rows = 3>
//       CHECK:     tensor.extract %arg0
//       CHECK:   } key {
//       CHECK:     tensor.extract %arg1
//  CHECK-NEXT:     arith.extf
//   CHECK-NOT:   kernel.formula
//       CHECK:   return
// UPSTREAM-LABEL: func.func @views_cost_no_kernel(
//       UPSTREAM:   math.exp
func.func @views_cost_no_kernel(%x: !rows, %cache: tensor<1x2x?x64xf16>) -> !rows {
  %q = dyn.transpose %x by [0, 2, 1, 3] : !rows -> !heads
  %k = dyn.cast %cache : tensor<1x2x?x64xf16> -> !groups
  %0 = dyn.attention %q, %k, %k : !heads, !groups, !groups -> !heads
  %1 = dyn.transpose %0 by [0, 2, 1, 3] : !heads -> !rows
  return %1 : !rows
}

// CHECK-LABEL: func.func @layers_share_the_window_of_a_mask(
// CHECK-COUNT-2: kernel.formula {{.*}}
//   CHECK-NOT:   kernel.formula
//       CHECK:   } window {
//   CHECK-NOT:   kernel.formula
//       CHECK:   } window {
func.func @layers_share_the_window_of_a_mask(%x: !heads, %mask: tensor<?x?xi1>) -> !heads {
  %0 = dyn.attention %x, %x, %x mask(%mask : tensor<?x?xi1>) : !heads, !heads, !heads -> !heads
  %1 = dyn.attention %0, %x, %x mask(%mask : tensor<?x?xi1>) : !heads, !heads, !heads -> !heads
  return %1 : !heads
}

!open = tensor<?x?x?xf32>

// CHECK-LABEL: func.func @heads_of_any_size_are_spelled_out(
//   CHECK-NOT:   kernel.attention
//       CHECK:   kernel.contract
func.func @heads_of_any_size_are_spelled_out(%x: !open) -> !open {
  // expected-remark @+1 {{an attention stores all its scores, since the size of its heads is known only at run time}}
  %0 = dyn.attention %x, %x, %x : !open, !open, !open -> !open
  return %0 : !open
}
