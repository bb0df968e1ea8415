// RUN: dyn-opt %s | dyn-opt | FileCheck %s
// RUN: dyn-opt %s --emit-bytecode | dyn-opt | FileCheck %s

// CHECK-LABEL: func.func @round_trip(
//       CHECK:   kernel.formula [%{{.+}}] attributes {kernel.schedule = #kernel.schedule<lanes = 8, vectors = 2, row_axis = 0, heights = [4, 1], prefetch = 512>}
//       CHECK:     kernel.contract [%{{.+}}] from %{{.+}} relaxed by "sdot" {
//       CHECK:       kernel.read_word %{{.+}}[%{{.+}}, %{{.+}}] : tensor<?x?xi8>
//       CHECK:       kernel.read_panel %{{.+}}[%{{.+}}, %{{.+}}] : tensor<?x16xi32>
//       CHECK:     kernel.dot "sdot"
//       CHECK:   } : tensor<?x16xi32>
func.func @round_trip(%x: tensor<?x?xi8>, %w: tensor<?x16xi32>, %n: index, %zero: i32) -> tensor<?x16xi32> {
  %0 = kernel.formula [%n] attributes {kernel.schedule = #kernel.schedule<lanes = 8, vectors = 2, row_axis = 0, heights = [4, 1], prefetch = 512>} {
  ^bb0(%i: index, %j: index):
    %sum = kernel.contract [%n] from %zero relaxed by "sdot" {
    ^bb0(%k: index):
      %a = kernel.read_word %x[%i, %k] : tensor<?x?xi8>
      %b = kernel.read_panel %w[%k, %j] : tensor<?x16xi32>
      kernel.yield %a, %b : i32, i32
    } : i32
    %1 = kernel.dot "sdot" %sum, %sum, %zero : i32
    kernel.yield %1 : i32
  } : tensor<?x16xi32>
  return %0 : tensor<?x16xi32>
}
