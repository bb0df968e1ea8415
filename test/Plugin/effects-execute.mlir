// The same calls run in the same order with and without optimisation, but for
// those that are forced pure.
// RUN: mlir-opt %s %load_plugin --pass-pipeline='builtin.module(convert-scf-to-cf, convert-to-llvm)' \
// RUN:   | sed 's/dyn.force_pure/forced/' | %run_main | FileCheck %s --check-prefixes=CHECK,BEFORE --match-full-lines
// RUN: mlir-opt %s %load_plugin --pass-pipeline='builtin.module(dyn-to-llvm)' \
// RUN:   | %run_main | FileCheck %s --match-full-lines

func.func private @printI64(i64)
func.func private @printNewline()

func.func private @log(%x: i64) -> i64 {
  call @printI64(%x) : (i64) -> ()
  call @printNewline() : () -> ()
  return %x : i64
}

func.func private @forced(%x: i64) -> i64 attributes {dyn.force_pure} {
  %0 = call @log(%x) : (i64) -> i64
  return %0 : i64
}

func.func private @read(%m: memref<i64>) -> i64 {
  %0 = memref.load %m[] : memref<i64>
  return %0 : i64
}

func.func private @box(%x: i64) -> memref<i64> {
  %0 = memref.alloc() : memref<i64>
  memref.store %x, %0[] : memref<i64>
  return %0 : memref<i64>
}

func.func @main() {
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  //       CHECK: 1
  //  CHECK-NEXT: 1
  %0 = call @log(%one) : (i64) -> i64
  %1 = call @log(%one) : (i64) -> i64
  //  CHECK-NEXT: 2
  // BEFORE-NEXT: 2
  // BEFORE-NEXT: 1
  %2 = call @forced(%two) : (i64) -> i64
  %3 = call @forced(%two) : (i64) -> i64
  %4 = call @forced(%one) : (i64) -> i64
  %four = arith.addi %2, %3 : i64

  %first = call @box(%one) : (i64) -> memref<i64>
  %second = call @box(%one) : (i64) -> memref<i64>
  %old = call @read(%first) : (memref<i64>) -> i64
  memref.store %four, %first[] : memref<i64>
  %new = call @read(%first) : (memref<i64>) -> i64
  %other = call @read(%second) : (memref<i64>) -> i64
  //  CHECK-NEXT: 1
  //  CHECK-NEXT: 4
  //  CHECK-NEXT: 1
  //   CHECK-NOT: {{.+}}
  %5 = call @log(%old) : (i64) -> i64
  %6 = call @log(%new) : (i64) -> i64
  %7 = call @log(%other) : (i64) -> i64
  return
}
