//===- Bands.cpp ----------------------------------------------------------===//
//
// What a chain of kernels needs to run on bands of rows.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

using namespace dyntensor;

void dyntensor::dynrt_thread_count(const char *, int64_t *count) {
  *count = Context::getCurrent().getHost().threads;
}

void dyntensor::dynrt_scratch(const char *site, int64_t shares, int64_t rows,
                              int64_t rowElements, Tensor *scratch) {
  scratch->shape[0] = shares;
  scratch->shape[1] = rows;
  scratch->shape[2] = rowElements;
  Context::getCurrent().allocate(site, *scratch);
}
