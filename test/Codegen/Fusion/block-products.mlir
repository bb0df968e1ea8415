// RUN: dyn-opt %s --dyn-fuse-decoding=features=+avx512f,+avx512vnni | FileCheck %s --check-prefixes=BYTES,VNNI
// RUN: dyn-opt %s --dyn-fuse-decoding=features=+avx2 | FileCheck %s --check-prefixes=BYTES,AVX2
// RUN: dyn-opt %s --dyn-fuse-decoding=features=+neon,+dotprod | FileCheck %s --check-prefixes=BYTES,SDOT
// RUN: dyn-opt %s --dyn-fuse-decoding=features=+neon | FileCheck %s --check-prefix=FLOATS

// The input becomes scales, bytes and their sums, for two runs of 16.
//      BYTES: } : tensor<2xf32>
//      BYTES: } : tensor<2x16xi8>
//      BYTES: } : tensor<2xi32>
//      BYTES: kernel.contract
//       VNNI:   kernel.dot "vpdpbusd"
//       AVX2:   kernel.dot "pmaddubsw"
//       AVX2:   kernel.dot "pmaddwd"
//       SDOT:   kernel.dot "sdot"
// FLOATS-NOT: kernel.dot
func.func @a_quantizable_product(%x: tensor<32xf32>) -> tensor<64xf32> {
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  %codes = arith.constant dense<15> : tensor<64xi8>
  %scales = arith.constant dense<[0.5, 2.0]> : tensor<2xf32>
  %w = kernel.formula [] {
  ^bb0(%k: index, %n: index):
    %code = tensor.extract %codes[%n] : tensor<64xi8>
    %wide = arith.uitofp %code : i8 to f32
    %block = arith.divui %k, %c16 : index
    %scale = tensor.extract %scales[%block] : tensor<2xf32>
    %weight = arith.mulf %wide, %scale : f32
    kernel.yield %weight : f32
  } : tensor<32x64xf32>
  %0 = kernel.formula [] {
  ^bb0(%n: index):
    %sum = kernel.contract [%c32] from %zero attributes {kernel.quantizable} {
    ^bb0(%k: index):
      %a = tensor.extract %x[%k] : tensor<32xf32>
      %b = tensor.extract %w[%k, %n] : tensor<32x64xf32>
      kernel.yield %a, %b : f32, f32
    } : f32
    kernel.yield %sum : f32
  } : tensor<64xf32>
  return %0 : tensor<64xf32>
}
