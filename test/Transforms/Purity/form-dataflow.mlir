// RUN: dyn-opt %s --dyn-form-dataflow > %t
// RUN: FileCheck %s < %t
// RUN: dyn-opt %t --dyn-form-dataflow | diff %t -
// RUN: dyn-opt %t --dyn-flatten-dataflow | FileCheck %s --check-prefix=FLAT
// FLAT-NOT: dyn.dataflow

func.func private @log(f32)
func.func private @sine(f32) -> f32 attributes {dyn.purity = #dyn.purity<pure>}

// CHECK-LABEL: func.func @runs_end_at_impure_and_unknown(
//  CHECK-NEXT:   arith.constant
//  CHECK-NEXT:   %[[A:.+]] = dyn.dataflow -> f32 {
//  CHECK-NEXT:     call @sine
//  CHECK-NEXT:     %[[SUM:.+]] = arith.addf
//  CHECK-NEXT:     dyn.yield %[[SUM]] : f32
//  CHECK-NEXT:   }
//  CHECK-NEXT:   call @log(%[[A]])
//  CHECK-NEXT:   call_indirect
//  CHECK-NEXT:   %[[B:.+]] = dyn.dataflow -> f32 {
//  CHECK-NEXT:     arith.negf
//  CHECK-NEXT:     arith.mulf
//  CHECK-NEXT:     dyn.yield
//  CHECK-NEXT:   }
//  CHECK-NEXT:   return %[[B]]
func.func @runs_end_at_impure_and_unknown(%x: f32, %f: () -> ()) -> f32 {
  %0 = call @sine(%x) : (f32) -> f32
  %one = arith.constant 1.0 : f32
  %1 = arith.addf %0, %one : f32
  call @log(%1) : (f32) -> ()
  call_indirect %f() : () -> ()
  %2 = dyn.dataflow -> f32 {
    %3 = arith.negf %1 : f32
    dyn.yield %3 : f32
  }
  %4 = arith.mulf %2, %2 : f32
  return %4 : f32
}

// CHECK-LABEL: func.func @impure_loops_are_entered(
//  CHECK-NEXT:   scf.for
//  CHECK-NEXT:     dyn.dataflow -> f32 {
//  CHECK-NEXT:       scf.if
//   CHECK-NOT:         dyn.dataflow
//       CHECK:     call @log
func.func @impure_loops_are_entered(%x: f32, %n: index, %c: i1) {
  scf.for %i = %n to %n step %n {
    %0 = scf.if %c -> f32 {
      %1 = func.call @sine(%x) : (f32) -> f32
      scf.yield %1 : f32
    } else {
      scf.yield %x : f32
    }
    func.call @log(%0) : (f32) -> ()
  }
  return
}

// CHECK-LABEL: func.func @memory_accesses_stay_outside(
//   CHECK-NOT:   dyn.dataflow
func.func @memory_accesses_stay_outside(%m: memref<f32>) {
  %0 = memref.load %m[] : memref<f32>
  memref.store %0, %m[] : memref<f32>
  return
}
