// RUN: dyn-opt %s --dyn-to-kernels=features=+avx2 --dyn-pack-weights \
// RUN:   --dyn-outline-kernels --dyn-vectorize-kernels | FileCheck %s

// A tile of 4 by 3 vectors takes four steps at a time. In each, it asks for a
// line of its share of the next panel.

//          CHECK: func.func private @kernel1(
//          CHECK:   math.ctlz
//          CHECK:   scf.for {{.*}} to %c512 step %c4{{.*}} iter_args
//          CHECK:     memref.prefetch {{.*}} locality<2>
// CHECK-COUNT-12:     vector.fma
//          CHECK:     memref.prefetch {{.*}} locality<2>
// CHECK-COUNT-36:     vector.fma
//      CHECK-NOT:     vector.fma
//          CHECK:     scf.yield
func.func @large_weights(%x: tensor<?x512xf32>) -> tensor<?x384xf32> {
  %w_range = dyn.arange from 0 to 196608 step 1 : tensor<196608xf32>
  %w_flat = dyn.sin %w_range : tensor<196608xf32> -> tensor<196608xf32>
  %w = dyn.reshape %w_flat to [512, 384] : tensor<196608xf32> -> tensor<512x384xf32>
  %0 = dyn.matmul %x, %w : tensor<?x512xf32>, tensor<512x384xf32> -> tensor<?x384xf32>
  return %0 : tensor<?x384xf32>
}
