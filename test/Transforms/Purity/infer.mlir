// RUN: dyn-opt %s --dyn-infer-purity > %t
// RUN: FileCheck %s < %t
// RUN: dyn-opt %t --dyn-infer-purity | diff %t -

// CHECK: @log(f32) attributes {dyn.purity = #dyn.purity<impure>, dyn.purity_inferred}
func.func private @log(f32)
// CHECK: @sine(f32) -> f32 attributes {dyn.purity = #dyn.purity<pure>}
func.func private @sine(f32) -> f32 attributes {dyn.purity = #dyn.purity<pure>}
// CHECK: @maybe(f32) attributes {dyn.purity = #dyn.purity<unknown>}
func.func private @maybe(f32) attributes {dyn.purity = #dyn.purity<unknown>}

// CHECK: func @arithmetic({{.*}}<pure>, dyn.purity_inferred}
func.func @arithmetic(%x: f32) -> f32 {
  %0 = arith.mulf %x, %x : f32
  %1 = call @sine(%0) : (f32) -> f32
  return %1 : f32
}

// CHECK: func @through_an_argument({{.*}}<unknown>
func.func @through_an_argument(%f: (f32) -> f32, %x: f32) {
  %0 = call_indirect %f(%x) : (f32) -> f32
  return
}

// CHECK: func @through_a_constant({{.*}}<pure>
func.func @through_a_constant(%x: f32) {
  %f = constant @arithmetic : (f32) -> f32
  %0 = call_indirect %f(%x) : (f32) -> f32
  return
}

// CHECK: func @impure_outweighs_unknown({{.*}}<impure>
func.func @impure_outweighs_unknown(%x: f32, %c: i1) {
  call @maybe(%x) : (f32) -> ()
  scf.if %c {
    func.call @log(%x) : (f32) -> ()
  }
  return
}

// CHECK: func @even({{.*}}<pure>
func.func @even(%x: f32) {
  call @odd(%x) : (f32) -> ()
  return
}
// CHECK: func @odd({{.*}}<pure>
func.func @odd(%x: f32) {
  call @even(%x) : (f32) -> ()
  return
}

// CHECK: func @ping({{.*}}<impure>
func.func @ping(%x: f32) {
  call @pong(%x) : (f32) -> ()
  return
}
// CHECK: func @pong({{.*}}<impure>
func.func @pong(%x: f32) {
  call @ping(%x) : (f32) -> ()
  call @log(%x) : (f32) -> ()
  return
}

// CHECK: func @copy({{.*}}<impure>, dyn.purity_inferred, dyn.reads = array<i64: 0>, dyn.writes = array<i64: 1>}
func.func @copy(%from: memref<4xf32>, %to: memref<4xf32>, %unused: memref<4xf32>) {
  %view = memref.cast %to : memref<4xf32> to memref<?xf32>
  memref.copy %from, %view : memref<4xf32> to memref<?xf32>
  return
}

// CHECK: func @rotate({{.*}}dyn.writes = array<i64: 0, 1, 2>}
func.func @rotate(%a: memref<f32>, %b: memref<f32>, %c: memref<f32>, %x: f32) {
  call @rotate(%b, %c, %a, %x) : (memref<f32>, memref<f32>, memref<f32>, f32) -> ()
  memref.store %x, %a[] : memref<f32>
  return
}

// CHECK: func @swap_in_a_loop({{.*}}dyn.purity_inferred, dyn.writes = array<i64: 0>}
func.func @swap_in_a_loop(%m: memref<f32>, %x: f32, %n: index) {
  %own = memref.alloca() : memref<f32>
  %0:2 = scf.for %i = %n to %n step %n iter_args(%a = %own, %b = %m) -> (memref<f32>, memref<f32>) {
    memref.store %x, %a[] : memref<f32>
    scf.yield %b, %a : memref<f32>, memref<f32>
  }
  return
}

// CHECK: func @either({{.*}}<pure>
func.func @either(%c: i1, %m: memref<f32>) -> memref<f32> {
  %own = memref.alloc() : memref<f32>
  cf.cond_br %c, ^done(%own : memref<f32>), ^done(%m : memref<f32>)
^done(%result: memref<f32>):
  return %result : memref<f32>
}

// CHECK: func @write_through_a_result({{.*}}dyn.writes = array<i64: 1>}
func.func @write_through_a_result(%c: i1, %m: memref<f32>, %x: f32) {
  %0 = call @either(%c, %m) : (i1, memref<f32>) -> memref<f32>
  memref.store %x, %0[] : memref<f32>
  return
}

memref.global "private" constant @table : memref<4xf32> = dense<1.0>
memref.global "private" @state : memref<4xf32> = dense<1.0>

// CHECK: func @scratch_and_constants({{.*}}<pure>
func.func @scratch_and_constants(%i: index) -> f32 {
  %table = memref.get_global @table : memref<4xf32>
  %own = memref.alloc() : memref<4xf32>
  call @copy(%table, %own, %own) : (memref<4xf32>, memref<4xf32>, memref<4xf32>) -> ()
  %0 = memref.load %own[%i] : memref<4xf32>
  memref.dealloc %own : memref<4xf32>
  return %0 : f32
}

// CHECK: func @read_a_mutable_global({{.*}}<impure>
func.func @read_a_mutable_global(%i: index) -> f32 {
  %state = memref.get_global @state : memref<4xf32>
  %0 = memref.load %state[%i] : memref<4xf32>
  return %0 : f32
}

// CHECK: func @free_an_argument({{.*}}<impure>
func.func @free_an_argument(%m: memref<f32>) {
  memref.dealloc %m : memref<f32>
  return
}

// CHECK: func @kernel_writes_its_destination({{.*}}<pure>
func.func @kernel_writes_its_destination(%x: tensor<4xf32>) {
  %0:2 = dyn.call_kernel @copy ins(%x : tensor<4xf32>) outs(%x, %x : tensor<4xf32>, tensor<4xf32>)
  return
}

// CHECK: func @kernel_writes_an_input({{.*}}<impure>
func.func @kernel_writes_an_input(%x: tensor<4xf32>) {
  %0 = dyn.call_kernel @copy ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>)
  return
}

func.func private @c_kernel(memref<f32>, memref<f32>) attributes {dyn.purity = #dyn.purity<pure>}
func.func private @c_reader(memref<f32>)
    attributes {dyn.purity = #dyn.purity<pure>, dyn.writes = array<i64>}

// CHECK: func @external_kernel({{.*}}<pure>
func.func @external_kernel(%x: tensor<f32>) {
  %0 = dyn.call_kernel @c_kernel ins(%x : tensor<f32>) outs(%x : tensor<f32>)
  return
}

// CHECK: func @external_accesses({{.*}}<impure>, dyn.purity_inferred, dyn.reads = array<i64: 0, 1>, dyn.writes = array<i64: 0>}
func.func @external_accesses(%a: memref<f32>, %b: memref<f32>) {
  call @c_kernel(%a, %a) : (memref<f32>, memref<f32>) -> ()
  call @c_reader(%b) : (memref<f32>) -> ()
  return
}

// CHECK: func @forced({{.*}}<pure>{{.*}}no_inline
func.func @forced(%x: f32) attributes {dyn.force_pure} {
  call @log(%x) : (f32) -> ()
  return
}

// CHECK: func @forced_call({{.*}}<pure>
func.func @forced_call(%x: f32) {
  call @log(%x) {dyn.force_pure} : (f32) -> ()
  return
}

// CHECK: func @declared_impure() attributes {dyn.purity = #dyn.purity<impure>}
func.func @declared_impure() attributes {dyn.purity = #dyn.purity<impure>} {
  return
}

// CHECK: func @unknown_is_no_claim() attributes {dyn.purity = #dyn.purity<pure>
func.func @unknown_is_no_claim() attributes {dyn.purity = #dyn.purity<unknown>} {
  return
}

// CHECK: func @declared_pure_settles_unknown({{.*}}<pure>}
func.func @declared_pure_settles_unknown(%x: f32) attributes {dyn.purity = #dyn.purity<pure>} {
  call @maybe(%x) : (f32) -> ()
  return
}

//      CHECK: func @stale_pure({{.*}}<impure>
// CHECK-NEXT:   call @log(%{{.+}}) : (f32) -> ()
func.func @stale_pure(%x: f32) attributes {dyn.purity = #dyn.purity<pure>, dyn.purity_inferred} {
  call @log(%x) {dyn.pure_call = #dyn.pure_call<speculatable = true>} : (f32) -> ()
  return
}

// CHECK: func @stale_impure() attributes {dyn.purity = #dyn.purity<pure>, dyn.purity_inferred}
func.func @stale_impure()
    attributes {dyn.purity = #dyn.purity<impure>, dyn.purity_inferred, dyn.reads = array<i64: 3>} {
  return
}

// CHECK: @lost_its_body() attributes {dyn.purity = #dyn.purity<impure>
func.func private @lost_its_body() attributes {dyn.purity = #dyn.purity<pure>, dyn.purity_inferred}
