//===- FFT.cpp ------------------------------------------------------------===//
//
// Stockham's passes of mixed radix, and Bluestein's convolution.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FFT.h"

#include <algorithm>
#include <cmath>

using namespace dyntensor;

/// A pass over this many samples is long enough to ask whether to stop.
static constexpr int64_t kSamplesWorthAPoll = int64_t(1) << 15;

static int countBits(int64_t number) { return 64 - __builtin_clzll(number); }

/// Returns `exp(-2 pi i power / order)`. Whole quarter turns are taken out in
/// integers, so that they are exact.
static Complex<double> computeRoot(int64_t power, int64_t order) {
  int64_t quarters = (4 * power + order / 2) / order;
  double angle = M_PI_2 * static_cast<double>(4 * power - quarters * order) /
                 static_cast<double>(order);
  Complex<double> root{std::cos(angle), -std::sin(angle)};
  for (; quarters > 0; --quarters)
    root = root.timesMinusI();
  return root;
}

RootsOfUnity::RootsOfUnity(Site site, int64_t order)
    : shift(countBits(order) / 2),
      table(site, (int64_t(1) << shift) + (order >> shift) + 1) {
  Complex<double> *next = table.data();
  for (int64_t power = 0; power < int64_t(1) << shift; ++power)
    *next++ = computeRoot(power, order);
  for (int64_t power = 0; power < order; power += int64_t(1) << shift)
    *next++ = computeRoot(power, order);
}

/// Transforms `Radix` samples in place. `roots` are those of order `Radix`.
template <int Radix, typename V, typename T>
[[gnu::always_inline]] static inline void
butterfly(std::array<Complex<V>, Radix> &x,
          const std::array<Complex<T>, Radix> &roots) {
  if constexpr (Radix == 2) {
    x = {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (Radix == 4) {
    Complex<V> evenSum = x[0] + x[2];
    Complex<V> evenGap = x[0] - x[2];
    Complex<V> oddSum = x[1] + x[3];
    Complex<V> oddGap = (x[1] - x[3]).timesMinusI();
    x = {evenSum + oddSum, evenGap + oddGap, evenSum - oddSum,
         evenGap - oddGap};
  } else {
    // Mirror images share their cosines, and their sines but for the sign.
    std::array<Complex<V>, Radix> in = x;
    for (int j = 1; j <= Radix / 2; ++j)
      x[0] = x[0] + (in[j] + in[Radix - j]);
    for (int k = 1; k <= Radix / 2; ++k) {
      Complex<V> even = in[0] + (in[1] + in[Radix - 1]).scale(roots[k].real);
      Complex<V> odd = (in[1] - in[Radix - 1]).scale(roots[k].imag);
      for (int j = 2; j <= Radix / 2; ++j) {
        Complex<T> root = roots[j * k % Radix];
        even = even + (in[j] + in[Radix - j]).scale(root.real);
        odd = odd + (in[j] - in[Radix - j]).scale(root.imag);
      }
      x[k] = even - odd.timesMinusI();
      x[Radix - k] = even + odd.timesMinusI();
    }
  }
}

/// Turns `count` interleaved transforms of `Radix * rest` samples into `Radix`
/// times as many of `rest`. `twiddles[step]` is the root of order `Radix *
/// rest`.
template <int Radix, typename V, typename T>
static void runPass(Signal<V> from, Signal<V> to, int64_t count, int64_t rest,
                    const Complex<T> *twiddles, int64_t step) {
  // Neighbouring transforms take the same steps, and so fill a vector.
  if constexpr (std::is_same_v<V, T>)
    if (count % kLanes<T> == 0)
      return runPass<Radix>(from.template as<Vector<T>>(),
                            to.template as<Vector<T>>(), count / kLanes<T>,
                            rest, twiddles, step);
  std::array<Complex<T>, Radix> roots;
  for (int k = 0; k < Radix; ++k)
    roots[k] = twiddles[k * rest * step];
  auto runSample = [&](int64_t sample, auto isTwiddled) {
    std::array<Complex<T>, Radix> factors;
    for (int k = 0; k < Radix; ++k)
      factors[k] = twiddles[k * sample * step];
#pragma clang loop vectorize(disable)
    for (int64_t index = 0; index < count; ++index) {
      std::array<Complex<V>, Radix> x;
      for (int k = 0; k < Radix; ++k)
        x[k] = from[(sample + k * rest) * count + index];
      butterfly<Radix, V, T>(x, roots);
      for (int k = 0; k < Radix; ++k)
        to.set((sample * Radix + k) * count + index,
               isTwiddled && k > 0 ? x[k] * factors[k] : x[k]);
    }
  };
  runSample(0, std::false_type());
  for (int64_t sample = 1; sample < rest; ++sample)
    runSample(sample, std::true_type());
}

/// Returns the length that the passes transform for one of `length`.
static int64_t chooseSize(int64_t length) {
  int64_t rest = length;
  for (int64_t prime : {2, 3, 5, 7})
    while (rest % prime == 0)
      rest /= prime;
  if (rest == 1)
    return length;
  // The convolution must not wrap. A multiple of 4 lets the passes use vectors.
  int64_t best = INT64_MAX;
  for (int64_t size : {4, 12, 20, 36, 60}) {
    while (size < 2 * length - 1)
      size *= 2;
    best = std::min(best, size);
  }
  return best;
}

/// Calls `body` with each number below `count`, and polls now and then.
template <typename Body>
static void forEachPolling(Site site, int64_t count, Body body) {
  for (int64_t begin = 0; begin < count; begin += kSamplesWorthAPoll) {
    int64_t end = std::min(begin + kSamplesWorthAPoll, count);
    for (int64_t index = begin; index < end; ++index)
      body(index);
    Context::getCurrent().spend(site, end - begin);
  }
}

template <typename T>
FFT<T>::FFT(Site site, int64_t length)
    : length(length), size(chooseSize(length)), twiddles(site, size),
      chirp(site, size == length ? 0 : length),
      filter(site, size == length ? 0 : size) {
  RootsOfUnity roots(site, size);
  forEachPolling(site, size,
                 [&](int64_t power) { twiddles[power] = roots.get<T>(power); });
  if (size != length)
    prepareConvolution(site);
}

template <typename T>
void FFT<T>::prepareConvolution(Site site) {
  RootsOfUnity roots(site, 2 * length);
  Scratch<T> memory(site, Workspace<T>::getElements(size));
  Workspace<T> workspace(memory.data(), size);
  forEachPolling(site, size, [&](int64_t k) { workspace.data.set(k, {}); });
  forEachPolling(site, length, [&](int64_t k) {
    chirp[k] = roots.get<T>(k * k % (2 * length));
    workspace.data.set(k, chirp[k].conjugate());
    workspace.data.set(k ? size - k : 0, chirp[k].conjugate());
  });
  runPasses(workspace);
  forEachPolling(site, size, [&](int64_t k) {
    filter[k] = workspace.data[k].scale(1 / static_cast<T>(size));
  });
}

template <typename T>
int64_t FFT<T>::getWork() const {
  return (size == length ? 5 : 10) * size * countBits(size);
}

template <typename T>
template <typename V>
void FFT<T>::runPasses(Workspace<V> &workspace) const {
  int64_t count = 1;
  auto runRadix = [&](auto radix) {
    for (; size / count % radix == 0; count *= radix) {
      if (size >= kSamplesWorthAPoll && context.isStopping())
        return;
      runPass<radix>(workspace.data, workspace.spare, count,
                     size / count / radix, twiddles.data(), count);
      workspace.swap();
    }
  };
  runRadix(std::integral_constant<int, 4>());
  runRadix(std::integral_constant<int, 2>());
  runRadix(std::integral_constant<int, 3>());
  runRadix(std::integral_constant<int, 5>());
  runRadix(std::integral_constant<int, 7>());
}

template <typename T>
template <typename V>
void FFT<T>::run(Workspace<V> &workspace) const {
  if (size == length)
    return runPasses(workspace);
  // With j k = (j^2 + k^2 - (k - j)^2) / 2, the sum over j is a convolution.
  auto multiply = [&](const Scratch<Complex<T>> &factors, int64_t count) {
    Signal<V> data = workspace.data;
    const Complex<T> *factor = factors.data();
    for (int64_t k = 0; k < count; ++k)
      data.set(k, data[k] * factor[k]);
  };
  multiply(chirp, length);
  std::fill(workspace.data.real + length, workspace.data.real + size, V());
  std::fill(workspace.data.imag + length, workspace.data.imag + size, V());
  runPasses(workspace);
  multiply(filter, size);
  workspace.data = workspace.data.swapParts();
  runPasses(workspace);
  workspace.data = workspace.data.swapParts();
  multiply(chirp, length);
}

template class dyntensor::FFT<float>;
template class dyntensor::FFT<double>;
template void FFT<float>::run(Workspace<float> &) const;
template void FFT<float>::run(Workspace<Vector<float>> &) const;
template void FFT<double>::run(Workspace<double> &) const;
template void FFT<double>::run(Workspace<Vector<double>> &) const;
