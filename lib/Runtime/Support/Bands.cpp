//===- Bands.cpp ----------------------------------------------------------===//
//
// What a chain of kernels needs to run on bands of rows.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <algorithm>

using namespace dyntensor;

void dyntensor::dynrt_thread_count(const char *, int64_t *count) {
  *count = Context::getCurrent().getHost().threads;
}

void dyntensor::dynrt_scratch(const char *site, int64_t slots, int64_t rows,
                              int64_t rowElements, Tensor *scratch) {
  scratch->shape[0] = slots;
  scratch->shape[1] = rows;
  scratch->shape[2] = rowElements;
  Context::getCurrent().allocate(site, *scratch);
}

void dyntensor::dynrt_scratch_locks(const char *site, int64_t words,
                                    Tensor *locks) {
  locks->shape[0] = words;
  Context::getCurrent().allocate(site, *locks);
  std::fill_n(static_cast<int32_t *>(locks->data), words, 0);
}
