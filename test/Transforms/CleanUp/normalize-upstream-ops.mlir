// RUN: dyn-opt %s --dyn-normalize-upstream-ops | FileCheck %s

// CHECK-LABEL: func.func @cases_are_numbered(
//       CHECK:   %[[NUMBER:.+]] = arith.select
//       CHECK:   scf.index_switch %[[NUMBER]]
//  CHECK-NEXT:   case 0 {
func.func @cases_are_numbered(%n: index, %a: f32, %b: f32) -> f32 {
  %0 = scf.index_switch %n -> f32
  case 7 {
    scf.yield %a : f32
  }
  default {
    scf.yield %b : f32
  }
  return %0 : f32
}

// CHECK-LABEL: func.func @poison_gets_a_value(
//       CHECK:   %[[EMPTY:.+]] = tensor.empty(%c0) : tensor<?xf32>
//       CHECK:   return %[[EMPTY]]
func.func @poison_gets_a_value() -> tensor<?xf32> {
  %0 = ub.poison : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @powers_are_mapped(
//       CHECK:   linalg.generic
//       CHECK:     math.ipowi %{{.+}} : i64
func.func @powers_are_mapped(%x: tensor<?xi64>) -> tensor<?xi64> {
  %0 = math.ipowi %x, %x : tensor<?xi64>
  return %0 : tensor<?xi64>
}

// CHECK-LABEL: func.func @affine_is_lowered(
//   CHECK-NOT:   affine.
//       CHECK:   arith.addi
func.func @affine_is_lowered(%n: index) -> index {
  %0 = affine.apply affine_map<(i) -> (i + 4)>(%n)
  return %0 : index
}
