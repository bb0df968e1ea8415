// RUN: dyn-opt %s --dyn-share-kernels | FileCheck %s

!flat = memref<?xf32>
!row = tensor<?xf32>

// CHECK-LABEL: func.func private @step1(
//  CHECK-SAME:     %{{.+}}: memref<?xf32>, %{{.+}}: memref<?xf32>, %[[OFFSET:.+]]: index, %[[PART:.+]]: index, %{{.+}}: index)
//       CHECK:   %[[STRIDE:.+]] = arith.constant 4 : index
//       CHECK:   %[[START:.+]] = arith.addi %[[PART]], %[[OFFSET]]
//       CHECK:   arith.muli %[[START]], %[[STRIDE]]
//   CHECK-NOT: func.func private @step
func.func private @step1(%y: !flat, %x: !flat, %part: index, %parts: index) {
  %offset = arith.constant 1 : index
  %stride = arith.constant 4 : index
  %start = arith.addi %part, %offset : index
  %at = arith.muli %start, %stride : index
  %0 = memref.load %x[%at] : !flat
  memref.store %0, %y[%part] : !flat
  return
}
func.func private @step2(%y: !flat, %x: !flat, %part: index, %parts: index) {
  %offset = arith.constant 2 : index
  %stride = arith.constant 4 : index
  %start = arith.addi %part, %offset : index
  %at = arith.muli %start, %stride : index
  %0 = memref.load %x[%at] : !flat
  memref.store %0, %y[%part] : !flat
  return
}
func.func private @step3(%y: !flat, %x: !flat, %part: index, %parts: index) {
  %offset = arith.constant 3 : index
  %stride = arith.constant 4 : index
  %start = arith.addi %part, %offset : index
  %at = arith.muli %start, %stride : index
  %0 = memref.load %x[%at] : !flat
  memref.store %0, %y[%part] : !flat
  return
}
func.func private @step4(%y: !flat, %x: !flat, %part: index, %parts: index) {
  %offset = arith.constant 4 : index
  %stride = arith.constant 4 : index
  %start = arith.addi %part, %offset : index
  %at = arith.muli %start, %stride : index
  %0 = memref.load %x[%at] : !flat
  memref.store %0, %y[%part] : !flat
  return
}
func.func private @step5(%y: !flat, %x: !flat, %part: index, %parts: index) {
  %offset = arith.constant 5 : index
  %stride = arith.constant 4 : index
  %start = arith.addi %part, %offset : index
  %at = arith.muli %start, %stride : index
  %0 = memref.load %x[%at] : !flat
  memref.store %0, %y[%part] : !flat
  return
}
func.func private @step6(%y: !flat, %x: !flat, %part: index, %parts: index) {
  %offset = arith.constant 6 : index
  %stride = arith.constant 4 : index
  %start = arith.addi %part, %offset : index
  %at = arith.muli %start, %stride : index
  %0 = memref.load %x[%at] : !flat
  memref.store %0, %y[%part] : !flat
  return
}
func.func private @step7(%y: !flat, %x: !flat, %part: index, %parts: index) {
  %offset = arith.constant 7 : index
  %stride = arith.constant 4 : index
  %start = arith.addi %part, %offset : index
  %at = arith.muli %start, %stride : index
  %0 = memref.load %x[%at] : !flat
  memref.store %0, %y[%part] : !flat
  return
}
func.func private @step8(%y: !flat, %x: !flat, %part: index, %parts: index) {
  %offset = arith.constant 8 : index
  %stride = arith.constant 4 : index
  %start = arith.addi %part, %offset : index
  %at = arith.muli %start, %stride : index
  %0 = memref.load %x[%at] : !flat
  memref.store %0, %y[%part] : !flat
  return
}

// CHECK-LABEL: func.func private @other_stride(
//       CHECK:   arith.constant 9 : index
func.func private @other_stride(%y: !flat, %x: !flat, %part: index, %parts: index) {
  %offset = arith.constant 9 : index
  %stride = arith.constant 5 : index
  %start = arith.addi %part, %offset : index
  %at = arith.muli %start, %stride : index
  %0 = memref.load %x[%at] : !flat
  memref.store %0, %y[%part] : !flat
  return
}

// CHECK-LABEL: func.func @main(
//       CHECK:   %[[ONE:.+]] = arith.constant 1 : index
//  CHECK-NEXT:   dynrt.launch @step1(%arg0, %[[ONE]])
//       CHECK:   %[[EIGHT:.+]] = arith.constant 8 : index
//  CHECK-NEXT:   dynrt.launch @step1(%arg0, %[[EIGHT]])
//  CHECK-NEXT:   dynrt.launch @other_stride(%arg0)
func.func @main(%x: !row, %n: index) {
  %0 = dynrt.launch @step1(%x) [%n] work %n : (!row) -> !row
  %1 = dynrt.launch @step2(%x) [%n] work %n : (!row) -> !row
  %2 = dynrt.launch @step3(%x) [%n] work %n : (!row) -> !row
  %3 = dynrt.launch @step4(%x) [%n] work %n : (!row) -> !row
  %4 = dynrt.launch @step5(%x) [%n] work %n : (!row) -> !row
  %5 = dynrt.launch @step6(%x) [%n] work %n : (!row) -> !row
  %6 = dynrt.launch @step7(%x) [%n] work %n : (!row) -> !row
  %7 = dynrt.launch @step8(%x) [%n] work %n : (!row) -> !row
  %8 = dynrt.launch @other_stride(%x) [%n] work %n : (!row) -> !row
  return
}
