// RUN: rm -rf %t
// RUN: %cmake --install %build_dir --component development --prefix %t/staging
// RUN: mv %t/staging %t/prefix
// RUN: %cmake -S %source_dir/examples/outside_tool -B %t/build %toolchain -DCMAKE_PREFIX_PATH=%t/prefix
// RUN: %cmake --build %t/build

// RUN: %t/build/demo-opt %s --dyn-dynamic-to-static --dyn-infer-purity | FileCheck %s
// RUN: %t/build/demo-opt %s --dyn-to-llvm | %run_main | FileCheck %s --check-prefix=RUNS

// RUN: %t/prefix/bin/dyn-opt --show-dialects | FileCheck %s --check-prefix=DIALECTS
// RUN: mlir-opt --load-dialect-plugin=%t/prefix/%library_dir/DynTensorPlugin.so --show-dialects \
// RUN:   | FileCheck %s --check-prefix=DIALECTS
// DIALECTS: dyn,dynrt

//      CHECK: func.func private @stutter({{.*}}#dyn.purity<pure>
// CHECK-NEXT:   demo.stutter {{.*}} -> tensor<6xf32>
func.func private @stutter(%x: tensor<3xf32>) -> tensor<?xf32> {
  %0 = demo.stutter %x : tensor<3xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK: func.func @trace({{.*}}#dyn.purity<impure>
func.func @trace(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = demo.stutter %x {traced} : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = dyn.constant dense<[7.0, 8.0, 9.0]> : tensor<3xf32>
  %y = call @stutter(%x) : (tensor<3xf32>) -> tensor<?xf32>
  %n = tensor.dim %y, %c0 : tensor<?xf32>
  // RUNS: 778899
  scf.for %i = %c0 to %n step %c1 {
    %element = tensor.extract %y[%i] : tensor<?xf32>
    vector.print %element : f32 punctuation <no_punctuation>
  }
  vector.print
  return
}
