// RUN: mlir-opt %s %load_plugin --cse | FileCheck %s --check-prefix=STALE
// RUN: mlir-opt %s %load_plugin --pass-pipeline='builtin.module(dyn-infer-purity, cse)' \
// RUN:   | FileCheck %s --check-prefixes=CHECK,EFFECT
// RUN: mlir-opt %s %load_plugin --pass-pipeline='builtin.module(dyn-infer-purity{asserts-are-checks}, cse)' \
// RUN:   | FileCheck %s --check-prefixes=CHECK,PURE

llvm.func @rand() -> i32
llvm.func internal @twice(%x: i32) -> i32 {
  %0 = llvm.add %x, %x : i32
  llvm.return %0 : i32
}
llvm.func internal @peek(%p: !llvm.ptr) -> i32 {
  %0 = llvm.load %p : !llvm.ptr -> i32
  llvm.return %0 : i32
}

// CHECK-LABEL: llvm.func @only_pure_calls_merge(
//  CHECK-NEXT:   %[[R:.+]] = llvm.call @twice
//  CHECK-NEXT:   llvm.call @peek
//  CHECK-NEXT:   llvm.store %[[R]]
//  CHECK-NEXT:   llvm.call @peek
//  CHECK-NEXT:   llvm.call @rand
//  CHECK-NEXT:   llvm.call @rand
//  CHECK-NEXT:   llvm.return %[[R]]
llvm.func @only_pure_calls_merge(%x: i32, %p: !llvm.ptr) -> i32 {
  %0 = llvm.call @twice(%x) : (i32) -> i32
  %1 = llvm.call @peek(%p) : (!llvm.ptr) -> i32
  llvm.store %0, %p : i32, !llvm.ptr
  %2 = llvm.call @peek(%p) : (!llvm.ptr) -> i32
  %3 = llvm.call @twice(%x) : (i32) -> i32
  %4 = llvm.call @rand() : () -> i32
  %5 = llvm.call @rand() : () -> i32
  llvm.return %3 : i32
}

// What was inferred for tensors says nothing once they have become pointers.
// STALE-LABEL: llvm.func @a_stale_answer_is_void(
//  STALE-NEXT:   llvm.call @peek
llvm.func @a_stale_answer_is_void(%p: !llvm.ptr) {
  %0 = llvm.call @peek(%p) {dyn.pure_call = #dyn.pure_call<speculatable = true>} : (!llvm.ptr) -> i32
  llvm.return
}

func.func private @checked(%ok: i1) -> i1 {
  cf.assert %ok, "not so"
  return %ok : i1
}

// CHECK-LABEL: func.func @assertions(
//  CHECK-NEXT:   call @checked
// EFFECT-NEXT:   call @checked
//   PURE-NEXT:   return
func.func @assertions(%ok: i1) -> (i1, i1) {
  %0 = call @checked(%ok) : (i1) -> i1
  %1 = call @checked(%ok) : (i1) -> i1
  return %0, %1 : i1, i1
}
