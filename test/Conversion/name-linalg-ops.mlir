// RUN: mlir-opt %s %load_plugin \
// RUN:   --pass-pipeline='builtin.module(linalg-generalize-named-ops, dyn-name-linalg-ops)' | FileCheck %s

!m = tensor<?x?xf32>
!image = tensor<?x?x?x?xf32>

// CHECK-LABEL: func.func @names_come_back(
//  CHECK-NEXT:   linalg.fill
//  CHECK-NEXT:   linalg.matmul
//  CHECK-NEXT:   linalg.transpose
//  CHECK-NEXT:   linalg.generic
//       CHECK:   linalg.conv_2d_nchw_fchw {dilations = dense<[1, 3]> {{.*}} strides = dense<[2, 1]>
func.func @names_come_back(%a: !m, %x: !image, %zero: f32) -> (!m, !image) {
  %0 = linalg.fill ins(%zero : f32) outs(%a : !m) -> !m
  %1 = linalg.matmul ins(%a, %a : !m, !m) outs(%0 : !m) -> !m
  %2 = linalg.transpose ins(%1 : !m) outs(%a : !m) permutation = [1, 0]
  %3 = linalg.sub ins(%2, %a : !m, !m) outs(%a : !m) -> !m
  %4 = linalg.conv_2d_nchw_fchw {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 3]> : tensor<2xi64>}
      ins(%x, %x : !image, !image) outs(%x : !image) -> !image
  return %3, %4 : !m, !image
}

// CHECK-LABEL: func.func @a_transposed_product_is_no_matmul(
//  CHECK-NEXT:   linalg.contract
func.func @a_transposed_product_is_no_matmul(%a: !m, %b: !m, %c: !m) -> !m {
  %0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                      affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %b : !m, !m) outs(%c : !m) -> !m
  return %0 : !m
}

// CHECK-LABEL: func.func @an_unsigned_product_is_no_signed_one(
//  CHECK-NEXT:   linalg.generic
func.func @an_unsigned_product_is_no_signed_one(%a: tensor<2x2xi8>, %c: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %0 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %a : tensor<2x2xi8>, tensor<2x2xi8>) outs(%c : tensor<2x2xi32>) -> tensor<2x2xi32>
  return %0 : tensor<2x2xi32>
}
