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

// CHECK-LABEL: func.func @words_are_decoded_ahead_for_many_rows(
//       CHECK:   %[[PAYS:.+]] = arith.cmpi uge, %{{.+}}, %c16
//       CHECK:   scf.if %[[PAYS]]
//       CHECK:     %[[PANELS:.+]] = kernel.formula
//       CHECK:       arith.sitofp
//       CHECK:     kernel.read_panel %[[PANELS]]
//       CHECK:   } else {
//       CHECK:     kernel.contract
//       CHECK:       arith.sitofp
func.func @words_are_decoded_ahead_for_many_rows(%x: tensor<?x2xf32>, %rows: index) -> tensor<?x16xf32> {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %words = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]> : tensor<16xi32>
  %0 = kernel.formula [%rows] {
  ^bb0(%m: index, %n: index):
    %sum = kernel.contract [%c2] from %zero {
    ^bb0(%k: index):
      %a = tensor.extract %x[%m, %k] : tensor<?x2xf32>
      %place = arith.xori %n, %k : index
      %word = tensor.extract %words[%place] : tensor<16xi32>
      %b = arith.sitofp %word : i32 to f32
      kernel.yield %a, %b : f32, f32
    } : f32
    kernel.yield %sum : f32
  } : tensor<?x16xf32>
  return %0 : tensor<?x16xf32>
}
