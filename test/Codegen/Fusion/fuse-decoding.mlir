// RUN: dyn-opt %s --dyn-fold-kernels --dyn-fuse-decoding --verify-diagnostics --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @a_list_is_folded(
//       CHECK:   arith.constant dense<[0, 0, 1, 1]> : tensor<4xi64>
//   CHECK-NOT:   kernel.formula
func.func @a_list_is_folded() -> tensor<4xi64> {
  %c2 = arith.constant 2 : i64
  %0 = kernel.formula [] {
  ^bb0(%i: index):
    %number = arith.index_cast %i : index to i64
    %half = arith.divsi %number, %c2 : i64
    kernel.yield %half : i64
  } : tensor<4xi64>
  return %0 : tensor<4xi64>
}

// The codes are below 16, so eight make a word, and the scale changes after 16.
// The scales lose nothing as bfloat16.
// CHECK-LABEL: func.func @codes_are_decoded_in_the_product(
//       CHECK:   kernel.formula
//  CHECK-NEXT:   ^bb0
//  CHECK-NEXT:   kernel.contract [%c2, %c2, %c8]
//       CHECK:     arith.shrui
//       CHECK:     arith.sitofp
//       CHECK:     tensor.extract {{.*}} : tensor<2x4xbf16>
func.func @codes_are_decoded_in_the_product(%x: tensor<32xf32>) -> tensor<4xf32> {
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  %codes = arith.constant dense<[1, 2, 3, 15]> : tensor<4xi8>
  %scales = arith.constant dense<[0.5, 2.0]> : tensor<2xf32>
  %w = kernel.formula [] {
  ^bb0(%k: index, %n: index):
    %code = tensor.extract %codes[%n] : tensor<4xi8>
    %wide = arith.uitofp %code : i8 to f32
    %block = arith.divui %k, %c16 : index
    %scale = tensor.extract %scales[%block] : tensor<2xf32>
    %weight = arith.mulf %wide, %scale : f32
    kernel.yield %weight : f32
  } : tensor<32x4xf32>
  %0 = kernel.formula [] {
  ^bb0(%n: index):
    %sum = kernel.contract [%c32] from %zero {
    ^bb0(%k: index):
      %a = tensor.extract %x[%k] : tensor<32xf32>
      %b = tensor.extract %w[%k, %n] : tensor<32x4xf32>
      kernel.yield %a, %b : f32, f32
    } : f32
    kernel.yield %sum : f32
  } : tensor<4xf32>
  return %0 : tensor<4xf32>
}

func.func @short_blocks_are_left(%x: tensor<32xf32>) -> tensor<4xf32> {
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  %codes = arith.constant dense<[1, 2, 3, 15]> : tensor<4xi8>
  %scales = arith.constant dense<[0.5, 2.0]> : tensor<2xf32>
  // expected-remark @below {{the weights are computed on each call}}
  %w = kernel.formula [] {
  ^bb0(%k: index, %n: index):
    %code = tensor.extract %codes[%n] : tensor<4xi8>
    %wide = arith.uitofp %code : i8 to f32
    %block = arith.remui %k, %c2 : index
    %scale = tensor.extract %scales[%block] : tensor<2xf32>
    %weight = arith.mulf %wide, %scale : f32
    kernel.yield %weight : f32
  } : tensor<32x4xf32>
  %0 = kernel.formula [] {
  ^bb0(%n: index):
    %sum = kernel.contract [%c32] from %zero {
    ^bb0(%k: index):
      %a = tensor.extract %x[%k] : tensor<32xf32>
      %b = tensor.extract %w[%k, %n] : tensor<32x4xf32>
      kernel.yield %a, %b : f32, f32
    } : f32
    kernel.yield %sum : f32
  } : tensor<4xf32>
  return %0 : tensor<4xf32>
}
