// RUN: dyn-opt %s --split-input-file --verify-diagnostics | dyn-opt | FileCheck %s

!heads = tensor<?x8x?x64xf32>
!groups = tensor<?x2x?x64xf32>

// CHECK-LABEL: func.func @round_trip(
//       CHECK:   dyn.attention %arg0, %arg1, %arg1 : tensor<?x8x?x64xf32>,
//       CHECK:   dyn.attention %arg0, %arg1, %arg1 mask(%arg2 : tensor<?x?xi1>) end(%arg3 : tensor<?x1xi64>)
//  CHECK-SAME:     zero_rows none {scale = 1.250000e-01 : f64}
func.func @round_trip(%q: !heads, %k: !groups, %mask: tensor<?x?xi1>, %end: tensor<?x1xi64>) {
  %0 = dyn.attention %q, %k, %k : !heads, !groups, !groups -> !heads
  %1 = dyn.attention %q, %k, %k end(%end : tensor<?x1xi64>) mask(%mask : tensor<?x?xi1>)
      zero_rows none {scale = 0.125} : !heads, !groups, !groups -> !heads
  return
}

// -----

func.func @attention_c1(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{needs queries, keys and values of one rank, 3 or more, but has ranks 2, 2 and 2}}
  %0 = dyn.attention %x, %x, %x : tensor<3x4xf32>, tensor<3x4xf32>, tensor<3x4xf32> -> tensor<3x4xf32>
  return
}

// -----

func.func @attention_c2(%q: tensor<3x5x4xf32>, %k: tensor<2x5x4xf32>) {
  // expected-error @+1 {{cannot attend with queries [3, 5, 4] to keys [2, 5, 4] and values [2, 5, 4]}}
  %0 = dyn.attention %q, %k, %k : tensor<3x5x4xf32>, tensor<2x5x4xf32>, tensor<2x5x4xf32> -> tensor<3x5x4xf32>
  return
}

// -----

!heads = tensor<2x5x4xf32>

func.func @attention_c3(%x: !heads, %bias: tensor<5x3xf32>) {
  // expected-error @+1 {{cannot broadcast a bias of [5, 3] to [2, 5, 5]}}
  %0 = dyn.attention %x, %x, %x bias(%bias : tensor<5x3xf32>) : !heads, !heads, !heads -> !heads
  return
}

// -----

!heads = tensor<2x5x4xf32>

func.func @attention_c4(%x: !heads, %end: tensor<5xi64>) {
  // expected-error @+1 {{cannot broadcast a window end of [5] to [2, 5, 1]}}
  %0 = dyn.attention %x, %x, %x end(%end : tensor<5xi64>) : !heads, !heads, !heads -> !heads
  return
}

// -----

!heads = tensor<2x5x4xf32>

func.func @attention_c5(%x: !heads, %sink: tensor<f64>) {
  // expected-error @+1 {{needs a bias and a sink of the queries' type}}
  %0 = dyn.attention %x, %x, %x sink(%sink : tensor<f64>) : !heads, !heads, !heads -> !heads
  return
}

// -----

!heads = tensor<2x5x4xf32>

func.func @attention_c6(%x: !heads) {
  // expected-error @+1 {{needs a positive softcap}}
  %0 = dyn.attention %x, %x, %x {softcap = 0.0} : !heads, !heads, !heads -> !heads
  return
}
