// RUN: dyn-opt %s --dyn-infer-purity | FileCheck %s --check-prefix=UNBOUND
// RUN: dyn-opt %s --dyn-bind-params=symbols=initializer=@noop --dyn-infer-purity --dyn-flatten-dataflow \
// RUN:   --canonicalize | FileCheck %s
// RUN: not dyn-opt %s --dyn-bind-params=symbols=initializer=@log --dyn-to-llvm 2>&1 \
// RUN:   | FileCheck %s --check-prefix=IMPURE

func.func private @log(f32)
func.func private @noop(%x: f32) {
  return
}

// UNBOUND: func.func @main({{.*}}#dyn.purity<unknown>
// IMPURE: must be pure inside a dataflow block, but it calls @log, which is impure
//      CHECK: func.func @main(%[[X:.+]]: f32) -> f32 {{.*}}#dyn.purity<pure>
// CHECK-NEXT:   return %[[X]]
func.func @main(%x: f32, %initializer: (f32) -> () {dyn.name = "initializer"}) -> f32 {
  dyn.dataflow {
    func.call_indirect %initializer(%x) : (f32) -> ()
  }
  return %x : f32
}
