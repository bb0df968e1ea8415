// RUN: dyn-opt %s --dyn-while-to-for | FileCheck %s

// CHECK-LABEL: func.func @flag_stays_true(
//  CHECK-SAME:     %[[STARTS:.+]]: i1, %[[FIRST:.+]]: index, %[[BOUND:.+]]: index
//       CHECK:   %[[END:.+]] = arith.select %[[STARTS]], %[[BOUND]], %[[FIRST]]
//       CHECK:   %[[LOOP:.+]]:2 = scf.for %[[I:.+]] = %[[FIRST]] to %[[END]]
//       CHECK:     arith.addi %[[I]]
//       CHECK:   return %[[LOOP]]#1
func.func @flag_stays_true(%starts: i1, %first: index, %bound: index) -> index {
  %true = arith.constant true
  %c1 = arith.constant 1 : index
  %0 = scf.while (%flag = %starts, %i = %first) : (i1, index) -> index {
    %below = arith.cmpi slt, %i, %bound : index
    %goes = arith.andi %flag, %below : i1
    scf.condition(%goes) %i : index
  } do {
  ^step(%i: index):
    %next = arith.addi %i, %c1 : index
    scf.yield %true, %next : i1, index
  }
  return %0 : index
}

// CHECK-LABEL: func.func @flag_may_turn_false(
//       CHECK:   scf.while
func.func @flag_may_turn_false(%starts: i1, %first: index, %bound: index, %again: i1) -> index {
  %c1 = arith.constant 1 : index
  %0 = scf.while (%flag = %starts, %i = %first) : (i1, index) -> index {
    %below = arith.cmpi slt, %i, %bound : index
    %goes = arith.andi %flag, %below : i1
    scf.condition(%goes) %i : index
  } do {
  ^step(%i: index):
    %next = arith.addi %i, %c1 : index
    scf.yield %again, %next : i1, index
  }
  return %0 : index
}

// CHECK-LABEL: func.func @counter_may_not_advance(
//       CHECK:   scf.while
func.func @counter_may_not_advance(%first: index, %bound: index, %step: index) -> index {
  %0 = scf.while (%i = %first) : (index) -> index {
    %goes = arith.cmpi slt, %i, %bound : index
    scf.condition(%goes) %i : index
  } do {
  ^step(%i: index):
    %next = arith.addi %i, %step : index
    scf.yield %next : index
  }
  return %0 : index
}

// CHECK-LABEL: func.func @flag_tests_a_second_counter(
//       CHECK:   arith.minui
//       CHECK:   scf.for
func.func @flag_tests_a_second_counter(%starts: i1, %limit: index, %first: i64, %bound: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  %0:2 = scf.while (%flag = %starts, %i = %c0, %j = %first) : (i1, index, i64) -> (index, i64) {
    %below = arith.cmpi slt, %i, %limit : index
    %goes = arith.andi %flag, %below : i1
    scf.condition(%goes) %i, %j : index, i64
  } do {
  ^step(%i: index, %j: i64):
    %next_i = arith.addi %i, %c1 : index
    %next_j = arith.addi %j, %one : i64
    %again = arith.cmpi slt, %next_j, %bound : i64
    scf.yield %again, %next_i, %next_j : i1, index, i64
  }
  return %0#1 : i64
}
