//===- RuntimePasses.td ---------------------------------------------------===//
//
// The released path of Dialect/RT/Passes.td.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

include "DynTensor/Dialect/RT/Passes.td"
