// RUN: not dyn-opt %s --dyn-verify-stage=stage=linalg 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: not dyn-opt %s --dyn-verify-stage=stage=kernels 2>&1 | FileCheck %s --check-prefixes=CHECK,KERNELS --implicit-check-not=error:
// RUN: not dyn-opt %s --dyn-verify-stage=stage=vectors 2>&1 | FileCheck %s --check-prefixes=CHECK,KERNELS,VECTORS

func.func @leftovers(%x: f32) {
  %0 = dyn.constant dense<1.0> : tensor<f32>
  // CHECK: error: 'dyn.abs' op is left over after the lowering to
  %1 = dyn.abs %0 : tensor<f32> -> tensor<f32>
  // KERNELS: error: 'linalg.fill' op is left over
  %2 = linalg.fill ins(%x : f32) outs(%1 : tensor<f32>) -> tensor<f32>
  // VECTORS: error: 'kernel.formula' op is left over
  %3 = kernel.formula [] {
    kernel.yield %x : f32
  } : tensor<f32>
  return
}
