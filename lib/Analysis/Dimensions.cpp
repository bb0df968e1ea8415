//===- Dimensions.cpp -----------------------------------------------------===//
//
// Facts about sizes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
