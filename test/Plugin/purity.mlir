// Upstream's passes in stock mlir-opt, on IR without any dyn op.
// RUN: mlir-opt %s %load_plugin \
// RUN:   --pass-pipeline='builtin.module(dyn-infer-purity, cse, canonicalize, loop-invariant-code-motion)' \
// RUN:   | FileCheck %s
// RUN: mlir-opt %s %load_plugin --pass-pipeline='builtin.module(cse, canonicalize)' \
// RUN:   | FileCheck %s --check-prefix=UNINFERRED

func.func private @log(i32) -> i32
func.func private @maybe(i32) -> i32 attributes {dyn.purity = #dyn.purity<unknown>}
func.func private @square(%x: i32) -> i32 {
  %0 = arith.muli %x, %x : i32
  return %0 : i32
}

// CHECK-LABEL: func.func @pure_calls_merge_and_go(
//  CHECK-NEXT:   %[[R:.+]] = call @square
//  CHECK-NEXT:   return %[[R]], %[[R]]
// UNINFERRED-LABEL: func.func @pure_calls_merge_and_go(
// UNINFERRED-COUNT-3: call @square
func.func @pure_calls_merge_and_go(%x: i32, %y: i32) -> (i32, i32) {
  %0 = call @square(%x) : (i32) -> i32
  %1 = call @square(%x) : (i32) -> i32
  %unused = call @square(%y) : (i32) -> i32
  %forced = call @log(%y) {dyn.force_pure} : (i32) -> i32
  return %0, %1 : i32, i32
}

// CHECK-LABEL: func.func @other_calls_keep_count_and_order(
//  CHECK-NEXT:   call @log
//  CHECK-NEXT:   call @maybe
//  CHECK-NEXT:   call @log
//  CHECK-NEXT:   call @maybe
//  CHECK-NEXT:   call_indirect
//  CHECK-NEXT:   call_indirect
func.func @other_calls_keep_count_and_order(%x: i32, %f: () -> ()) {
  %0 = call @log(%x) : (i32) -> i32
  %1 = call @maybe(%x) : (i32) -> i32
  %2 = call @log(%x) : (i32) -> i32
  %3 = call @maybe(%x) : (i32) -> i32
  call_indirect %f() : () -> ()
  call_indirect %f() : () -> ()
  return
}

func.func private @read(%m: memref<i32>) -> i32 {
  %0 = memref.load %m[] : memref<i32>
  return %0 : i32
}

// CHECK-LABEL: func.func @reads_are_not_merged_across_a_store(
//  CHECK-NEXT:   call @read
//  CHECK-NEXT:   memref.store
//  CHECK-NEXT:   call @read
func.func @reads_are_not_merged_across_a_store(%m: memref<i32>, %x: i32) -> (i32, i32) {
  %0 = call @read(%m) : (memref<i32>) -> i32
  memref.store %x, %m[] : memref<i32>
  %1 = call @read(%m) : (memref<i32>) -> i32
  return %0, %1 : i32, i32
}

// CHECK-LABEL: func.func private @allocate(
func.func private @allocate() -> memref<i32> {
  %0 = memref.alloc() : memref<i32>
  return %0 : memref<i32>
}
func.func private @allocate_or(%c: i1, %m: memref<i32>) -> memref<i32> {
  %0 = call @allocate() : () -> memref<i32>
  %1 = arith.select %c, %0, %m : memref<i32>
  return %1 : memref<i32>
}
func.func private @c_allocate() -> memref<i32> attributes {dyn.purity = #dyn.purity<pure>}

// CHECK-LABEL: func.func @allocations_are_not_merged(
//  CHECK-NEXT:   call @allocate()
//  CHECK-NEXT:   call @allocate()
//  CHECK-NEXT:   call @allocate_or(
//  CHECK-NEXT:   call @allocate_or(
//  CHECK-NEXT:   call @c_allocate()
//  CHECK-NEXT:   call @c_allocate()
//  CHECK-NEXT:   return
func.func @allocations_are_not_merged(%c: i1, %m: memref<i32>)
    -> (memref<i32>, memref<i32>, memref<i32>, memref<i32>, memref<i32>, memref<i32>) {
  %unused = call @allocate() : () -> memref<i32>
  %0 = call @allocate() : () -> memref<i32>
  %1 = call @allocate() : () -> memref<i32>
  %2 = call @allocate_or(%c, %m) : (i1, memref<i32>) -> memref<i32>
  %3 = call @allocate_or(%c, %m) : (i1, memref<i32>) -> memref<i32>
  %4 = call @c_allocate() : () -> memref<i32>
  %5 = call @c_allocate() : () -> memref<i32>
  return %0, %1, %2, %3, %4, %5 : memref<i32>, memref<i32>, memref<i32>, memref<i32>, memref<i32>, memref<i32>
}

func.func private @remainder(%x: i32, %y: i32) -> i32 {
  %0 = arith.remsi %x, %y : i32
  return %0 : i32
}
func.func private @lookup(%t: tensor<4xi32>, %i: index) -> i32 {
  %0 = tensor.extract %t[%i] : tensor<4xi32>
  return %0 : i32
}
func.func private @recurse(%x: i32) -> i32 {
  %0 = call @recurse(%x) : (i32) -> i32
  return %0 : i32
}
func.func private @spin(%c: i1, %x: i32) -> i32 {
  cf.br ^again
^again:
  cf.cond_br %c, ^again, ^done
^done:
  return %x : i32
}
func.func private @c_function(i32) -> i32 attributes {dyn.purity = #dyn.purity<pure>}
func.func private @use(i32, i32, i32, i32, i32, i32, memref<i32>)

// CHECK-LABEL: func.func @only_calls_that_always_return_are_speculated(
//  CHECK-NEXT:   call @square
//  CHECK-NEXT:   scf.for
//  CHECK-NEXT:     call @remainder
//  CHECK-NEXT:     call @lookup
//  CHECK-NEXT:     call @recurse
//  CHECK-NEXT:     call @spin
//  CHECK-NEXT:     call @c_function
//  CHECK-NEXT:     call @allocate
func.func @only_calls_that_always_return_are_speculated(
    %low: index, %high: index, %x: i32, %y: i32, %c: i1, %t: tensor<4xi32>) {
  scf.for %i = %low to %high step %high {
    %0 = func.call @remainder(%x, %y) : (i32, i32) -> i32
    %1 = func.call @lookup(%t, %low) : (tensor<4xi32>, index) -> i32
    %2 = func.call @recurse(%x) : (i32) -> i32
    %3 = func.call @spin(%c, %x) : (i1, i32) -> i32
    %4 = func.call @c_function(%x) : (i32) -> i32
    %5 = func.call @square(%x) : (i32) -> i32
    %6 = func.call @allocate() : () -> memref<i32>
    func.call @use(%0, %1, %2, %3, %4, %5, %6) : (i32, i32, i32, i32, i32, i32, memref<i32>) -> ()
  }
  return
}
