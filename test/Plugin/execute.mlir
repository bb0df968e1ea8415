// RUN: mlir-opt %s %load_plugin --pass-pipeline='builtin.module(dyn-to-llvm)' | %run_main | FileCheck %s

func.func private @best_scores(%x: tensor<?x3xf32>, %k: index) -> tensor<?xf32> {
  %weights = dyn.constant dense<[[1.0], [10.0], [100.0]]> : tensor<3x1xf32>
  %column = dyn.matmul %x, %weights : tensor<?x3xf32>, tensor<3x1xf32> -> tensor<?x1xf32>
  %scores = dyn.reshape %column to [-1] : tensor<?x1xf32> -> tensor<?xf32>
  %best, %indices = dyn.dynamic_topk %scores, %k axis 0 : tensor<?xf32> -> tensor<?xf32>, tensor<?xi64>
  return %best : tensor<?xf32>
}

func.func private @print_best(%k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = dyn.constant dense<[[1.0, 2.0, 3.0], [9.0, 8.0, 7.0], [4.0, 5.0, 6.0]]> : tensor<3x3xf32>
  %x = tensor.cast %rows : tensor<3x3xf32> to tensor<?x3xf32>
  %best = call @best_scores(%x, %k) : (tensor<?x3xf32>, index) -> tensor<?xf32>
  %count = tensor.dim %best, %c0 : tensor<?xf32>
  vector.print %count : index
  scf.for %i = %c0 to %count step %c1 {
    %score = tensor.extract %best[%i] : tensor<?xf32>
    vector.print %score : f32
  }
  return
}

func.func @main() {
  //      CHECK: {{^}}2{{$}}
  // CHECK-NEXT: {{^}}789{{$}}
  // CHECK-NEXT: {{^}}654{{$}}
  %c2 = arith.constant 2 : index
  call @print_best(%c2) : (index) -> ()
  // CHECK-NEXT: {{^}}0{{$}}
  %c0 = arith.constant 0 : index
  call @print_best(%c0) : (index) -> ()
  // CHECK-NEXT: {{^}}1{{$}}
  // CHECK-NEXT: {{^}}789{{$}}
  %c1 = arith.constant 1 : index
  call @print_best(%c1) : (index) -> ()
  return
}
