// RUN: dyn-opt %s --split-input-file --verify-diagnostics --dyn-infer-purity --dyn-to-upstream \
// RUN:   | mlir-opt --split-input-file | FileCheck %s --implicit-check-not=dyn
// RUN: dyn-opt %s --split-input-file --verify-diagnostics --dyn-to-upstream=checks=false \
// RUN:   | FileCheck %s --check-prefix=UNCHECKED --implicit-check-not=cf.assert

// CHECK-LABEL: func.func @checks_become_assertions(
//       CHECK:   cf.assert %{{.+}}, "node: {{.*}}[?, ?]{{.*}}[8, 4]
//       CHECK:   linalg.fill
//       CHECK:   linalg.matmul
// UNCHECKED: linalg.matmul
func.func @checks_become_assertions(%x: tensor<?x?xf32> {dyn.name = "x"}, %w: tensor<8x4xf32>)
    -> tensor<?x4xf32> {
  %0 = dyn.matmul %x, %w : tensor<?x?xf32>, tensor<8x4xf32> -> tensor<?x4xf32> loc("node")
  return %0 : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: func.func @integers_become_signless(
//  CHECK-SAME:     tensor<2xi8>) -> tensor<2xi8>
//       CHECK:   arith.constant dense<[-56, 1]> : tensor<2xi8>
//   CHECK-NOT:   unrealized
//       CHECK:   arith.maxui
func.func @integers_become_signless(%x: tensor<2xui8>) -> tensor<2xui8> {
  %0 = dyn.constant dense<[200, 1]> : tensor<2xui8>
  %1 = dyn.max %x, %0 : tensor<2xui8>, tensor<2xui8> -> tensor<2xui8>
  return %1 : tensor<2xui8>
}

// -----

// CHECK-LABEL: func.func @an_array_is_four_values(
//  CHECK-SAME:     %{{.+}}: tensor<?xf32>, %{{.+}}: tensor<?x3xi64>, %{{.+}}: index, %[[COUNT:.+]]: index)
//  CHECK-NEXT:   return %[[COUNT]]
module @nested {
  module @inner {
    func.func @an_array_is_four_values(%a: !dyn.array<tensor<?x4xf32>>) -> index {
      %0 = dyn.array_size %a : !dyn.array<tensor<?x4xf32>>
      return %0 : index
    }
  }
}

// -----

// CHECK-LABEL: func.func @ranks_are_checked(
//       CHECK:   tensor.rank
//       CHECK:   cf.assert %{{.+}}, "needs a tensor of rank 1"
//       CHECK:   tensor.cast %{{.+}} to tensor<*xf32>
func.func @ranks_are_checked(%x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = tensor.cast %x : tensor<*xf32> to tensor<?xf32>
  %1 = dyn.neg %0 : tensor<?xf32> -> tensor<?xf32>
  %2 = tensor.cast %1 : tensor<?xf32> to tensor<*xf32>
  return %2 : tensor<*xf32>
}

// -----

func.func private @fill(memref<4xf32>)

// CHECK-LABEL: func.func @a_kernel_gets_a_copy(
//       CHECK:   cf.assert
//       CHECK:   %[[BUFFER:.+]] = memref.alloc
//       CHECK:   bufferization.materialize_in_destination %{{.+}} in writable %[[BUFFER]]
//       CHECK:   call @fill
//       CHECK:   bufferization.to_tensor %[[BUFFER]] restrict writable
func.func @a_kernel_gets_a_copy(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.call_kernel @fill outs(%x : tensor<?xf32>)
  return %0 : tensor<?xf32>
}

// -----

// expected-error @+1 {{has no form in upstream's dialects, since its items have no rank}}
func.func @items_without_a_rank(%a: !dyn.array<tensor<*xf32>>) {
  return
}

// -----

func.func private @dynrt_random_key(i64) -> i64

func.func @random_numbers(%seed: i64) -> i64 {
  // expected-error @+1 {{'random_key' needs DynTensor's runtime}}
  %0 = call @dynrt_random_key(%seed) : (i64) -> i64
  return %0 : i64
}

// -----

func.func @another_dialect_needs_the_sign(%x: tensor<2xui8>) -> tensor<2xui8> {
  %0 = dyn.add %x, %x : tensor<2xui8>, tensor<2xui8> -> tensor<2xui8>
  // expected-error @+1 {{'tosa.identity' op works on unsigned integers}}
  %1 = tosa.identity %0 : (tensor<2xui8>) -> tensor<2xui8>
  return %1 : tensor<2xui8>
}
