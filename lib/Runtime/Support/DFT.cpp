//===- DFT.cpp ------------------------------------------------------------===//
//
// Fourier transforms of a batch of real or complex signals.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FFT.h"

#include <algorithm>

using namespace dyntensor;

/// Longer signals go one at a time, since a vector of them outgrows the cache.
static constexpr int64_t kMaxRoomInVectors = int64_t(1) << 13;
static constexpr int64_t kWorkWorthAPoll = int64_t(1) << 20;

/// Reads one float for each lane of `V`, `stride` apart.
template <typename V, typename T>
static V loadLanes(const T *first, int64_t stride) {
  if constexpr (std::is_same_v<V, T>) {
    return *first;
  } else {
    V lanes{};
    for (int64_t lane = 0; lane < kLanes<T>; ++lane)
      lanes[lane] = first[lane * stride];
    return lanes;
  }
}

template <typename V, typename T>
static void storeLanes(V lanes, T *first, int64_t stride) {
  if constexpr (std::is_same_v<V, T>)
    *first = lanes;
  else
    for (int64_t lane = 0; lane < kLanes<T>; ++lane)
      first[lane * stride] = lanes[lane];
}

namespace {
/// The transform of each row of a tensor. A row's result depends neither on the
/// other rows, nor on the threads.
template <typename T>
class Batch {
public:
  Batch(Site site, const Tensor &input, int64_t length, bool isInverse,
        const Tensor &result)
      : site(site), input(input), result(result), length(length),
        isInverse(isInverse),
        isHalved(!isInverse && inputParts == 1 && length % 2 == 0),
        fft(site, isHalved ? length / 2 : length),
        halvingRoots(site, isHalved ? length / 2 : 0) {
    if (!isHalved)
      return;
    RootsOfUnity roots(site, length);
    for (int64_t k = 0; k < length / 2; ++k)
      halvingRoots[k] = roots.get<T>(k);
  }

  void run() const {
    Context &context = Context::getCurrent();
    int64_t rows = input.count(0, input.rank - 2);
    int64_t room = fft.getRoom();
    int64_t lanes =
        rows >= kLanes<T> && room <= kMaxRoomInVectors ? kLanes<T> : 1;
    int64_t groups = (rows + lanes - 1) / lanes;
    int64_t shares = std::min(context.getHost().threads, groups);
    int64_t elements = lanes * Workspace<T>::getElements(room);
    Scratch<T> memory(site, shares * elements);
    runShares(site, shares, rows * fft.getWork(), [&](int64_t share) {
      T *own = &memory[share * elements];
      int64_t row = groups * share / shares * lanes;
      int64_t end = std::min(groups * (share + 1) / shares * lanes, rows);
      for (int64_t unpolled = 0; row < end;) {
        if (lanes > 1 && row + lanes <= end) {
          transform<Vector<T>>(row, {reinterpret_cast<Vector<T> *>(own), room});
          row += lanes;
        } else {
          transform<T>(row++, {own, room});
        }
        unpolled += fft.getWork();
        if (unpolled < kWorkWorthAPoll)
          continue;
        if (context.isStopping())
          return;
        unpolled = 0;
      }
    });
    context.poll(site);
  }

private:
  /// Transforms a row for each lane of `V`, from `row` on.
  template <typename V>
  void transform(int64_t row, Workspace<V> workspace) const {
    load(row, workspace.data);
    if (isInverse)
      workspace.data = workspace.data.swapParts();
    fft.run(workspace);
    if (isInverse)
      workspace.data = workspace.data.swapParts();
    if (isHalved)
      storeHalved(row, workspace.data);
    else
      store(row, workspace.data);
  }

  template <typename V>
  void load(int64_t row, Signal<V> signal) const {
    int64_t stride = inputSamples * inputParts;
    const T *first = input.as<T>() + row * stride;
    // The floats that count, as pairs or as real parts alone.
    bool isMirrored = resultParts == 1;
    int64_t floats =
        std::min(inputSamples, isMirrored ? length / 2 + 1 : length) *
        inputParts;
    int64_t pairs = isHalved || inputParts == 2 ? floats / 2 : 0;
    for (int64_t k = 0; k < pairs; ++k)
      signal.set(k, {loadLanes<V>(first + 2 * k, stride),
                     loadLanes<V>(first + 2 * k + 1, stride)});
    for (int64_t k = pairs; k < floats - pairs; ++k)
      signal.set(k, {loadLanes<V>(first + pairs + k, stride), V()});
    for (int64_t k = floats - pairs; k < (isHalved ? length / 2 : length); ++k)
      signal.set(k, Complex<V>{});
    if (!isMirrored)
      return;
    for (int64_t k = 1; 2 * k < length; ++k)
      signal.set(length - k, signal[k].conjugate());
    // A bin that is its own mirror image is real.
    signal.imag[0] = signal.imag[length % 2 ? 0 : length / 2] = V();
  }

  template <typename V>
  void store(int64_t row, Signal<V> spectrum) const {
    int64_t stride = resultSamples * resultParts;
    T *first = result.as<T>() + row * stride;
    T factor = isInverse ? 1 / static_cast<T>(length) : 1;
    for (int64_t k = 0; k < resultSamples; ++k) {
      storeLanes(spectrum.real[k] * factor, first + k * resultParts, stride);
      if (resultParts == 2)
        storeLanes(spectrum.imag[k] * factor, first + 2 * k + 1, stride);
    }
  }

  /// Tells apart the spectra of the even and the odd samples by their
  /// symmetries, and joins them.
  template <typename V>
  void storeHalved(int64_t row, Signal<V> spectrum) const {
    int64_t stride = resultSamples * 2;
    T *first = result.as<T>() + row * stride;
    auto storeBin = [&](int64_t k, Complex<V> bin) {
      storeLanes(bin.real, first + 2 * k, stride);
      storeLanes(bin.imag, first + 2 * k + 1, stride);
    };
    int64_t half = length / 2;
    bool isTwoSided = resultSamples == length;
    const Complex<T> *roots = halvingRoots.data();
    storeBin(0, {spectrum.real[0] + spectrum.imag[0], V()});
    storeBin(half, {spectrum.real[0] - spectrum.imag[0], V()});
    for (int64_t k = 1; k < half; ++k) {
      Complex<V> own = spectrum[k].scale(T(0.5));
      Complex<V> mirrored = spectrum[half - k].conjugate().scale(T(0.5));
      Complex<V> bin =
          own + mirrored + (own - mirrored).timesMinusI() * roots[k];
      storeBin(k, bin);
      if (isTwoSided)
        storeBin(length - k, bin.conjugate());
    }
  }

  Site site;
  const Tensor &input;
  const Tensor &result;
  int64_t inputSamples = input.shape[input.rank - 2];
  int64_t inputParts = input.shape[input.rank - 1];
  int64_t resultSamples = result.shape[result.rank - 2];
  int64_t resultParts = result.shape[result.rank - 1];
  int64_t length;
  bool isInverse;
  /// A real signal goes as a complex one of half the length, with its even
  /// samples as the real parts and its odd ones as the imaginary parts.
  bool isHalved;
  FFT<T> fft;
  /// The first half of the roots of unity of order `length`.
  Scratch<Complex<T>> halvingRoots;
};
} // namespace

void dyntensor::dynrt_dft(Site site, const Tensor *input, int64_t length,
                          int64_t inverse, int64_t oneSided, Tensor *result) {
  int64_t axis = input->rank - 2;
  std::copy_n(input->shape, axis, result->shape);
  result->shape[axis] = oneSided && !inverse ? length / 2 + 1 : length;
  result->shape[axis + 1] = oneSided && inverse ? 1 : 2;
  Context::getCurrent().allocate(site, *result);
  if (result->count() == 0)
    return;
  if (input->elementType == ElementType::Float32)
    Batch<float>(site, *input, length, inverse, *result).run();
  else
    Batch<double>(site, *input, length, inverse, *result).run();
}
