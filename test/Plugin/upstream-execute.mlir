// Stock mlir-runner runs what dyn-to-upstream gives, and a failed check aborts.
// RUN: mlir-opt %s %load_plugin --pass-pipeline='builtin.module(dyn-infer-purity, dyn-to-upstream)' \
// RUN:   | mlir-opt --one-shot-bufferize=bufferize-function-boundaries --convert-linalg-to-loops \
// RUN:       --expand-strided-metadata --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm \
// RUN:       --reconcile-unrealized-casts -o %t
// RUN: %run_main %t | FileCheck %s
// RUN: not --crash %run_main %t -e out_of_range

func.func private @print_high_word(%a: i64, %b: i64) {
  %low, %high = arith.mulsi_extended %a, %b : i64
  vector.print %high : i64
  return
}

func.func private @pick(%position: i64) {
  %c0 = arith.constant 0 : index
  %x = dyn.constant dense<[7, 8, 9]> : tensor<3xi64>
  %i = tensor.from_elements %position, %position : tensor<2xi64>
  %0 = dyn.gather %x[%i] axis 0 : tensor<3xi64>, tensor<2xi64> -> tensor<2xi64>
  %1 = tensor.extract %0[%c0] : tensor<2xi64>
  vector.print %1 : i64
  return
}

func.func @main() {
  %last = arith.constant -1 : i64
  %large = arith.constant 0x7FFFFFFFFFFFFFFF : i64
  %small = arith.constant -0x123456789ABCDEF : i64
  //      CHECK: 9
  // CHECK-NEXT: 4611686018427387903
  // CHECK-NEXT: -40992764608243448
  // CHECK-NEXT: {{^}}0
  call @pick(%last) : (i64) -> ()
  call @print_high_word(%large, %large) : (i64, i64) -> ()
  call @print_high_word(%small, %large) : (i64, i64) -> ()
  call @print_high_word(%last, %small) : (i64, i64) -> ()
  return
}

func.func @out_of_range() {
  %past = arith.constant 3 : i64
  call @pick(%past) : (i64) -> ()
  return
}
