// DEFINE: %{lower} = mlir-opt %s %load_plugin --pass-pipeline='builtin.module(dyn-check-bounds,convert-scf-to-cf,dyn-convert-runtime-to-llvm,reconcile-unrealized-casts)'
// RUN: %{lower} | %run_main -e inside | FileCheck %s
// RUN: %{lower} | not --crash %run_main -e past_the_end
// RUN: %{lower} | not --crash %run_main -e before_the_start

func.func private @kernel(%result: memref<?xf32>, %at: index, %part: index, %parts: index) attributes {dynrt.kernel} {
  %sevens = arith.constant dense<7.0> : vector<4xf32>
  vector.store %sevens, %result[%at] : memref<?xf32>, vector<4xf32>
  return
}

func.func private @store_four_of_six(%at: index) {
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %result = dynrt.launch @kernel(%at) [%c6] work %c6 : (index) -> tensor<?xf32>
  %last = tensor.extract %result[%c5] : tensor<?xf32>
  vector.print %last : f32
  return
}

// CHECK: {{^}}7{{$}}
func.func @inside() {
  %at = arith.constant 2 : index
  call @store_four_of_six(%at) : (index) -> ()
  return
}

func.func @past_the_end() {
  %at = arith.constant 3 : index
  call @store_four_of_six(%at) : (index) -> ()
  return
}

func.func @before_the_start() {
  %at = arith.constant -1 : index
  call @store_four_of_six(%at) : (index) -> ()
  return
}
