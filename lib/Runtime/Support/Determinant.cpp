//===- Determinant.cpp ----------------------------------------------------===//
//
// Determinants, by Gaussian elimination with partial pivoting.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Scratch.h"

#include <algorithm>
#include <cmath>

using namespace dyntensor;

/// Overwrites `matrix`.
static double eliminate(const char *site, double *matrix, int64_t size) {
  Context &context = Context::getCurrent();
  double determinant = 1;
  for (int64_t step = 0; step < size; ++step) {
    context.spend(site, (size - step) * (size - step));
    double *top = matrix + step * size;
    double *end = matrix + size * size;
    double *pivot = top;
    for (double *row = top + size; row < end; row += size)
      if (std::abs(row[step]) > std::abs(pivot[step]) || std::isnan(row[step]))
        pivot = row;
    if (pivot != top) {
      std::swap_ranges(top, top + size, pivot);
      determinant = -determinant;
    }
    determinant *= top[step];
    if (top[step] == 0)
      continue;
    for (double *row = top + size; row < end; row += size) {
      double factor = row[step] / top[step];
      for (int64_t column = step + 1; column < size; ++column)
        row[column] -= factor * top[column];
    }
  }
  return determinant;
}

template <typename T>
static void computeDeterminants(const char *site, const Tensor &input,
                                const Tensor &result) {
  int64_t size = input.shape[result.rank];
  int64_t count = result.count();
  Scratch<double> matrix(site, count ? size * size : 0);
  for (int64_t index = 0; index < count; ++index) {
    std::copy_n(input.as<T>() + index * size * size, size * size,
                matrix.data());
    result.as<T>()[index] =
        static_cast<T>(eliminate(site, matrix.data(), size));
  }
}

void dyntensor::dynrt_det(const char *site, const Tensor *input,
                          Tensor *result) {
  std::copy_n(input->shape, result->rank, result->shape);
  Context::getCurrent().allocate(site, *result);
  if (input->elementType == ElementType::Float32)
    computeDeterminants<float>(site, *input, *result);
  else
    computeDeterminants<double>(site, *input, *result);
}
