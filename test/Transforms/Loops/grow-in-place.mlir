// RUN: dyn-opt %s --dyn-grow-in-place --cse | FileCheck %s

!cache = tensor<2x?x4xf32>

// CHECK-LABEL: func.func @growing_axis_goes_first(
//  CHECK-SAME:     %[[START:[^:]+]]: tensor<2x?x4xf32>, %[[X:[^:]+]]: tensor<2x1x4xf32>
//       CHECK:   %[[FIRST:.+]] = dyn.transpose %[[START]] by [1, 0, 2]
//       CHECK:   %[[LAST:.+]] = scf.while (%{{.+}} = %[[FIRST]]) : (tensor<?x2x4xf32>)
//       CHECK:   ^bb0(%[[CACHE:.+]]: tensor<?x2x4xf32>):
//       CHECK:     %[[ROW:.+]] = dyn.transpose %[[X]] by [1, 0, 2]
//       CHECK:     %[[GROWN:.+]] = dyn.extend %[[CACHE]], %[[ROW]]
//       CHECK:     scf.yield %[[GROWN]]
//       CHECK:   %[[RESULT:.+]] = dyn.transpose %[[LAST]] by [1, 0, 2]
//       CHECK:   return %[[RESULT]]
func.func @growing_axis_goes_first(%start: !cache, %x: tensor<2x1x4xf32>, %goes: i1) -> !cache {
  %0 = scf.while (%cache = %start) : (!cache) -> !cache {
    scf.condition(%goes) %cache : !cache
  } do {
  ^step(%cache: !cache):
    %grown = dyn.concat %cache, %x axis 1 : !cache, tensor<2x1x4xf32> -> !cache
    scf.yield %grown : !cache
  }
  return %0 : !cache
}

// CHECK-LABEL: func.func @only_appending_is_in_place(
//   CHECK-NOT:   dyn.transpose
//       CHECK:   dyn.extend
//       CHECK:   dyn.concat
func.func @only_appending_is_in_place(%x: tensor<?xf32>, %n: index) -> (tensor<?xf32>, tensor<?xf32>) {
  %0:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %x) -> (tensor<?xf32>, tensor<?xf32>) {
    %appended = dyn.concat %a, %x axis 0 : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
    %prepended = dyn.concat %x, %b axis 0 : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
    scf.yield %appended, %prepended : tensor<?xf32>, tensor<?xf32>
  }
  return %0#0, %0#1 : tensor<?xf32>, tensor<?xf32>
}

// The arm that appends nothing passes the cache on as it is stored.
// CHECK-LABEL: func.func @appending_in_a_branch(
//       CHECK:   scf.for {{.+}} iter_args(%[[CACHE:.+]] = %{{.+}}) -> (tensor<?x2x4xf32>)
//  CHECK-NEXT:     %[[NEXT:.+]] = scf.if %{{.+}} -> (tensor<?x2x4xf32>)
//       CHECK:       %[[GROWN:.+]] = dyn.extend %[[CACHE]]
//  CHECK-NEXT:       scf.yield %[[GROWN]]
//  CHECK-NEXT:     } else {
//  CHECK-NEXT:       scf.yield %[[CACHE]]
//       CHECK:     scf.yield %[[NEXT]]
func.func @appending_in_a_branch(%start: !cache, %x: tensor<2x1x4xf32>, %n: index, %keeps: i1) -> !cache {
  %0 = scf.for %i = %n to %n step %n iter_args(%cache = %start) -> !cache {
    %next = scf.if %keeps -> !cache {
      %grown = dyn.concat %cache, %x axis 1 : !cache, tensor<2x1x4xf32> -> !cache
      scf.yield %grown : !cache
    } else {
      scf.yield %cache : !cache
    }
    scf.yield %next : !cache
  }
  return %0 : !cache
}

// The cache is reordered outside both loops.
// CHECK-LABEL: func.func @appending_in_an_inner_loop(
//       CHECK:   scf.for {{.+}} iter_args(%[[OUTER:.+]] = %{{.+}}) -> (tensor<?x2x4xf32>)
//  CHECK-NEXT:     %[[NEXT:.+]] = scf.for {{.+}} iter_args(%[[INNER:.+]] = %[[OUTER]])
//       CHECK:       dyn.extend %[[INNER]]
//       CHECK:     scf.yield %[[NEXT]]
func.func @appending_in_an_inner_loop(%start: !cache, %x: tensor<2x1x4xf32>, %n: index) -> !cache {
  %0 = scf.for %i = %n to %n step %n iter_args(%outer = %start) -> !cache {
    %next = scf.for %j = %n to %n step %n iter_args(%inner = %outer) -> !cache {
      %grown = dyn.concat %inner, %x axis 1 : !cache, tensor<2x1x4xf32> -> !cache
      scf.yield %grown : !cache
    }
    scf.yield %next : !cache
  }
  return %0 : !cache
}

// CHECK-LABEL: func.func @appending_to_an_invariant_copies(
//   CHECK-NOT:   dyn.extend
//       CHECK:   dyn.concat
func.func @appending_to_an_invariant_copies(%start: !cache, %x: tensor<2x1x4xf32>, %n: index) -> !cache {
  %0 = scf.for %i = %n to %n step %n iter_args(%cache = %start) -> !cache {
    %joined = dyn.concat %start, %x axis 1 : !cache, tensor<2x1x4xf32> -> !cache
    scf.yield %joined : !cache
  }
  return %0 : !cache
}
