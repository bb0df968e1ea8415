// RUN: dyn-opt %s --dyn-carry-scalars --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @only_what_a_step_makes_from_a_scalar(
//       CHECK:   %[[START:.+]] = tensor.extract
//       CHECK:   %[[LOOP:.+]]:2 = scf.for {{.+}} iter_args(%[[N:.+]] = %[[START]], {{.+}} -> (i64, tensor<1xi64>)
//  CHECK-NEXT:     arith.muli %[[N]], %[[N]]
//       CHECK:   tensor.from_elements %[[LOOP]]#0 : tensor<1xi64>
func.func @only_what_a_step_makes_from_a_scalar(%x: tensor<1xi64>, %steps: index) -> (tensor<1xi64>, tensor<1xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0:2 = scf.for %i = %c0 to %steps step %c1 iter_args(%a = %x, %b = %x) -> (tensor<1xi64>, tensor<1xi64>) {
    %n = tensor.extract %a[%c0] : tensor<1xi64>
    %square = arith.muli %n, %n : i64
    %next = tensor.from_elements %square : tensor<1xi64>
    %minus = dyn.neg %b : tensor<1xi64> -> tensor<1xi64>
    scf.yield %next, %minus : tensor<1xi64>, tensor<1xi64>
  }
  return %0#0, %0#1 : tensor<1xi64>, tensor<1xi64>
}
