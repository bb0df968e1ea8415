// RUN: dyn-opt %s --dyn-to-kernels=features=+avx2 --dyn-outline-kernels --split-input-file \
// RUN:   | dyn-opt --pass-pipeline='builtin.module(builtin.module(func.func(dyn-vectorize-kernels)))' \
// RUN:   | FileCheck %s

!token = tensor<4x1x16xf32>
!cache = tensor<1x?x16xf32>

// The part that finishes the last block of keys merges them all.
// CHECK-LABEL: func.func @one_query_shares_out_the_keys(
//       CHECK: func.func private @kernel
//       CHECK:   vector.reduction <add>
//       CHECK:   memref.atomic_rmw addi
//   CHECK-NOT:   vector.shuffle
func.func @one_query_shares_out_the_keys(%q: !token, %k: !cache) -> !token {
  %0 = dyn.attention %q, %k, %k : !token, !cache, !cache -> !token
  return %0 : !token
}

// -----

!prompt = tensor<1x100x16xf32>
!cache = tensor<1x?x16xf32>

// Both products have a tile of twelve sums, and the softmax reduces no vector.
// CHECK-LABEL: func.func @many_queries_lie_across_the_lanes(
//       CHECK: func.func private @kernel
//   CHECK-NOT:   vector.reduction
//       CHECK:   %{{[0-9]+}}:12 = scf.for
//   CHECK-NOT:   vector.reduction
//       CHECK:   math.exp %{{.+}} fastmath<afn> : vector<8xf32>
//   CHECK-NOT:   vector.reduction
//       CHECK:   %{{[0-9]+}}:12 = scf.for
func.func @many_queries_lie_across_the_lanes(%q: !prompt, %k: !cache) -> !prompt {
  %0 = dyn.attention %q, %k, %k : !prompt, !cache, !cache -> !prompt
  return %0 : !prompt
}
