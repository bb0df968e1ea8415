// RUN: dyn-opt %s --dyn-to-kernels=features=+avx512f --dyn-pack-weights --dyn-clean-up | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: dyn-opt %s --dyn-to-kernels=features=+avx2 --dyn-pack-weights --dyn-clean-up | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: dyn-opt %s --dyn-to-kernels=features=+neon --dyn-pack-weights --dyn-clean-up | FileCheck %s --check-prefixes=CHECK,NEON

// The sines of a range fold to weights.

// CHECK-LABEL: func.func @a_panel_is_as_wide_as_a_tile(
//      AVX512:   kernel.read_panel {{.*}} : tensor<2x10x48xf32>
//        AVX2:   kernel.read_panel {{.*}} : tensor<4x10x24xf32>
//        NEON:   kernel.read_panel {{.*}} : tensor<6x10x16xf32>
func.func @a_panel_is_as_wide_as_a_tile(%x: tensor<?x10xf32>) -> tensor<?x90xf32> {
  %w_range = dyn.arange from 0 to 900 step 1 : tensor<900xf32>
  %w_flat = dyn.sin %w_range : tensor<900xf32> -> tensor<900xf32>
  %w = dyn.reshape %w_flat to [10, 90] : tensor<900xf32> -> tensor<10x90xf32>
  %0 = dyn.matmul %x, %w : tensor<?x10xf32>, tensor<10x90xf32> -> tensor<?x90xf32>
  return %0 : tensor<?x90xf32>
}

// CHECK-LABEL: func.func @an_input_is_packed_if_there_are_rows_enough(
//       CHECK:   %[[PAYS:.+]] = arith.cmpi uge, %{{.+}}, %c128
//       CHECK:   scf.if %[[PAYS]]
//       CHECK:     %[[PANELS:.+]] = kernel.formula
//       CHECK:     kernel.read_panel %[[PANELS]]
//       CHECK:   } else {
//   CHECK-NOT:     kernel.read_panel
//       CHECK:   return
func.func @an_input_is_packed_if_there_are_rows_enough(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = dyn.matmul %a, %b : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @few_rows_take_turns_on_a_transposed_input(
//       CHECK:   lanes = 1, vectors = 1, row_axis = 0
//   CHECK-NOT:   kernel.read_panel
//       CHECK:   return
func.func @few_rows_take_turns_on_a_transposed_input(%a: tensor<2x512xf32>, %b: tensor<?x512xf32>) -> tensor<2x?xf32> {
  %0 = dyn.transpose %b by [1, 0] : tensor<?x512xf32> -> tensor<512x?xf32>
  %1 = dyn.matmul %a, %0 : tensor<2x512xf32>, tensor<512x?xf32> -> tensor<2x?xf32>
  return %1 : tensor<2x?xf32>
}
