// RUN: dyn-opt %s --dyn-to-llvm=features=+avx512f,+avx512bw,+avx512vnni | FileCheck %s -DDOT=llvm.x86.avx512.vpdpbusd.512
// RUN: dyn-opt %s --dyn-to-llvm=features=+avx512f,+avx512bw | FileCheck %s -DDOT=llvm.x86.avx512.pmaddw.d.512
// RUN: dyn-opt %s --dyn-to-llvm=features=+avx2,+avxvnni | FileCheck %s -DDOT=llvm.x86.avx512.vpdpbusd.256
// RUN: dyn-opt %s --dyn-to-llvm=features=+avx2 | FileCheck %s -DDOT=llvm.x86.avx2.pmadd.wd
// RUN: dyn-opt %s --dyn-to-llvm=features=+neon,+dotprod | FileCheck %s -DDOT=llvm.aarch64.neon.sdot

// CHECK: llvm.call_intrinsic "[[DOT]]"
func.func @bytes(%a: tensor<200x30xui8>, %b: tensor<30x400xi8>) -> tensor<200x400xi32> {
  %0 = dyn.cast %a : tensor<200x30xui8> -> tensor<200x30xi32>
  %1 = dyn.cast %b : tensor<30x400xi8> -> tensor<30x400xi32>
  %2 = dyn.matmul %0, %1 : tensor<200x30xi32>, tensor<30x400xi32> -> tensor<200x400xi32>
  return %2 : tensor<200x400xi32>
}
