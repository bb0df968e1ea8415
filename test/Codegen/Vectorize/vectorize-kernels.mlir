// DEFINE: %{outline} = dyn-opt %s --dyn-convert-to-linalg --dyn-form-kernels --canonicalize --cse --dyn-fuse-kernels --dyn-outline-kernels
// RUN: %{outline} | FileCheck %s --check-prefix=SHARED
// RUN: %{outline} --dyn-vectorize-kernels=features=+avx512f | FileCheck %s -DLANES=16
// RUN: %{outline} --dyn-vectorize-kernels=features=+avx2 | FileCheck %s -DLANES=8
// RUN: %{outline} --dyn-vectorize-kernels=features=+neon | FileCheck %s -DLANES=4

// SHARED-COUNT-2: dynrt.launch @kernel1(
//     SHARED-NOT: @kernel2

//     CHECK: func.func private @kernel1(
// CHECK-NOT:   scf.parallel
//     CHECK:   vector.fma {{.*}} : vector<[[LANES]]xf32>
func.func @two_products(%x: tensor<?x96xf32>, %w: tensor<96x96xf32>) -> tensor<?x96xf32> {
  %0 = dyn.matmul %x, %w : tensor<?x96xf32>, tensor<96x96xf32> -> tensor<?x96xf32>
  %1 = dyn.matmul %0, %w : tensor<?x96xf32>, tensor<96x96xf32> -> tensor<?x96xf32>
  return %1 : tensor<?x96xf32>
}
