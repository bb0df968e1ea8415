// RUN: dyn-opt %s --dyn-to-kernels='features=+avx512f,+avx512bf16 bf16' --dyn-pack-weights --verify-diagnostics | FileCheck %s
// RUN: dyn-opt %s --dyn-to-kernels='features=+avx512f,+avx512bf16' | FileCheck %s --check-prefix=WIDE
// RUN: dyn-opt %s --dyn-to-kernels='features=+avx2 bf16' | FileCheck %s --check-prefix=WIDE

// WIDE-NOT: xbf16>

// CHECK-LABEL: func.func @the_producer_stores_bfloat16(
//       CHECK:   math.tanh
//  CHECK-NEXT:   arith.truncf
//       CHECK:   kernel.contract [%c16{{.*}} by "vdpbf16ps"
func.func @the_producer_stores_bfloat16(%x: tensor<?x32xf32>) -> tensor<?x64xf32> {
  %range = dyn.arange from 0 to 2048 step 1 : tensor<2048xf32>
  %sines = dyn.sin %range : tensor<2048xf32> -> tensor<2048xf32>
  %w = dyn.reshape %sines to [32, 64] : tensor<2048xf32> -> tensor<32x64xf32>
  %0 = dyn.tanh %x : tensor<?x32xf32> -> tensor<?x32xf32>
  %1 = dyn.matmul %0, %w : tensor<?x32xf32>, tensor<32x64xf32> -> tensor<?x64xf32>
  return %1 : tensor<?x64xf32>
}

// CHECK-LABEL: func.func @indices_come_from_float32(
//   CHECK-NOT:   bf16
func.func @indices_come_from_float32(%x: tensor<?x32xf32>) -> tensor<?x64xi64> {
  %range = dyn.arange from 0 to 2048 step 1 : tensor<2048xf32>
  %sines = dyn.sin %range : tensor<2048xf32> -> tensor<2048xf32>
  %w = dyn.reshape %sines to [32, 64] : tensor<2048xf32> -> tensor<32x64xf32>
  // expected-remark @below {{the product stays in float32}}
  %0 = dyn.matmul %x, %w : tensor<?x32xf32>, tensor<32x64xf32> -> tensor<?x64xf32>
  %1 = dyn.cast %0 : tensor<?x64xf32> -> tensor<?x64xi64>
  return %1 : tensor<?x64xi64>
}

// CHECK-LABEL: func.func @an_attention_rounds_for_itself(
//       CHECK:   kernel.attention {{.*}} rounds_factors
func.func @an_attention_rounds_for_itself(%x: tensor<2x?x32xf32>) -> tensor<2x?x32xf32> {
  %0 = dyn.attention %x, %x, %x : tensor<2x?x32xf32>, tensor<2x?x32xf32>, tensor<2x?x32xf32> -> tensor<2x?x32xf32>
  return %0 : tensor<2x?x32xf32>
}
