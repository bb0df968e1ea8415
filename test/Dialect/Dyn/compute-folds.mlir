// RUN: dyn-opt %s --dyn-simplify | FileCheck %s

// CHECK-LABEL: func.func @integer_power(
//  CHECK-NEXT:   dense<[81, -1, 0, -8]>
//  CHECK-NEXT:   return
func.func @integer_power() -> tensor<4xi32> {
  %a = dyn.constant dense<[3, -1, 2, -2]> : tensor<4xi32>
  %b = dyn.constant dense<[4, -3, -1, 3]> : tensor<4xi32>
  %0 = dyn.pow %a, %b : tensor<4xi32>, tensor<4xi32> -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// CHECK-LABEL: func.func @shift_by_the_width(
//  CHECK-NEXT:   dense<[1, 0]>
//  CHECK-NEXT:   return
func.func @shift_by_the_width() -> tensor<2xui8> {
  %a = dyn.constant dense<[255, 255]> : tensor<2xui8>
  %b = dyn.constant dense<[7, 8]> : tensor<2xui8>
  %0 = dyn.shift_right %a, %b : tensor<2xui8>, tensor<2xui8> -> tensor<2xui8>
  return %0 : tensor<2xui8>
}

// CHECK-LABEL: func.func @mod_takes_the_sign_of_the_divisor(
//  CHECK-NEXT:   dense<[2, -2]>
//  CHECK-NEXT:   return
func.func @mod_takes_the_sign_of_the_divisor() -> tensor<2xi64> {
  %a = dyn.constant dense<[-7, 7]> : tensor<2xi64>
  %b = dyn.constant dense<[3, -3]> : tensor<2xi64>
  %0 = dyn.mod %a, %b : tensor<2xi64>, tensor<2xi64> -> tensor<2xi64>
  return %0 : tensor<2xi64>
}

// CHECK-LABEL: func.func @bitcast(
//  CHECK-NEXT:   dense<1065353216>
//  CHECK-NEXT:   return
func.func @bitcast() -> tensor<i32> {
  %a = dyn.constant dense<1.0> : tensor<f32>
  %0 = dyn.bitcast %a : tensor<f32> -> tensor<i32>
  return %0 : tensor<i32>
}

// CHECK-LABEL: func.func @gather_elements(
//  CHECK-NEXT{LITERAL}:   dense<[[2], [3]]>
//  CHECK-NEXT:   return
func.func @gather_elements() -> tensor<2x1xi64> {
  %a = dyn.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi64>
  %b = dyn.constant dense<[[-1], [0]]> : tensor<2x1xi64>
  %0 = dyn.gather_elements %a[%b] axis 1 : tensor<2x2xi64>, tensor<2x1xi64> -> tensor<2x1xi64>
  return %0 : tensor<2x1xi64>
}

// CHECK-LABEL: func.func @gather_nd(
//  CHECK-NEXT:   dense<[3, 2]>
//  CHECK-NEXT:   return
func.func @gather_nd() -> tensor<2xi64> {
  %a = dyn.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi64>
  %b = dyn.constant dense<[1, 0]> : tensor<2xi64>
  %c = dyn.constant dense<[0, -1]> : tensor<2xi64>
  %0 = dyn.gather_nd %a[%b, %c] : tensor<2x2xi64>, tensor<2xi64>, tensor<2xi64> -> tensor<2xi64>
  return %0 : tensor<2xi64>
}

// CHECK-LABEL: func.func @division_by_zero_stays(
//       CHECK:   dyn.div
func.func @division_by_zero_stays() -> tensor<2xi64> {
  %a = dyn.constant dense<[1, 2]> : tensor<2xi64>
  %b = dyn.constant dense<[1, 0]> : tensor<2xi64>
  %0 = dyn.div %a, %b : tensor<2xi64>, tensor<2xi64> -> tensor<2xi64>
  return %0 : tensor<2xi64>
}

// CHECK-LABEL: func.func @index_out_of_range_stays(
//       CHECK:   dyn.gather
func.func @index_out_of_range_stays() -> tensor<2xi64> {
  %a = dyn.constant dense<[1, 2]> : tensor<2xi64>
  %b = dyn.constant dense<[0, 2]> : tensor<2xi64>
  %0 = dyn.gather %a[%b] axis 0 : tensor<2xi64>, tensor<2xi64> -> tensor<2xi64>
  return %0 : tensor<2xi64>
}
