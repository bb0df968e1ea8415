// RUN: dyn-opt %s --split-input-file --dyn-infer-purity --dyn-lower-calls --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=dyn.pur

func.func private @copy(%from: memref<f32>, %to: memref<f32>) {
  memref.copy %from, %to : memref<f32> to memref<f32>
  return
}

// CHECK-LABEL: func.func @an_input_is_lent_until_the_kernel_returns(
//  CHECK-SAME:     %[[X:.+]]: tensor<f32>, %[[Y:.+]]: tensor<f32>)
//   CHECK-NOT:   "tensor_own"
//       CHECK:   dynrt.call "tensor_address"(%[[X]])
//       CHECK:   %[[OWN:.+]] = dynrt.call "tensor_own"(%[[Y]])
//       CHECK:   call @copy
//  CHECK-NEXT:   %[[RESULT:.+]] = dynrt.call "tensor_pass"(%[[OWN]])
//  CHECK-NEXT:   dynrt.call "tensor_keep"(%[[X]])
//  CHECK-NEXT:   return %[[RESULT]]
func.func @an_input_is_lent_until_the_kernel_returns(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %0 = dyn.call_kernel @copy ins(%x : tensor<f32>) outs(%y : tensor<f32>)
  return %0 : tensor<f32>
}

// -----

// CHECK: func.func private @abs(i8 {llvm.signext}, i1 {llvm.zeroext}, memref<*xf32>) attributes {passthrough = ["nobuiltin"]}
func.func private @abs(i8, i1, tensor<*xf32>)

// CHECK-LABEL: func.func @c_convention(
//       CHECK:   memref.cast {{.*}} memref<2xf32> to memref<*xf32>
//       CHECK:   dynrt.check %{{.+}}, "no"()
func.func @c_convention(%small: i8, %flag: i1, %x: tensor<2xf32>) {
  %0 = tensor.cast %x : tensor<2xf32> to tensor<*xf32>
  call @abs(%small, %flag, %0) : (i8, i1, tensor<*xf32>) -> ()
  dyn.assert %flag, "no"()
  return
}

// -----

func.func private @show(tensor<*xf32>)

func.func @unknown_rank(%x: tensor<*xf32>) {
  // expected-error @+1 {{cannot pass a tensor of unknown rank to C}}
  call @show(%x) : (tensor<*xf32>) -> ()
  return
}

// -----

// expected-error @+1 {{the external function @show cannot take '!dyn.array<tensor<f32>>'}}
func.func private @show(!dyn.array<tensor<f32>>)

func.func @array(%x: !dyn.array<tensor<f32>>) {
  call @show(%x) : (!dyn.array<tensor<f32>>) -> ()
  return
}
