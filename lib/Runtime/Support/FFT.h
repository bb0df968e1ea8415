//===- FFT.h --------------------------------------------------------------===//
//
// Fast Fourier transforms of any length, on one signal or on a vector of them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_SUPPORT_FFT_H
#define DYNTENSOR_LIB_RUNTIME_SUPPORT_FFT_H

#include "Scratch.h"

namespace dyntensor {

/// The vectors that every CPU has.
constexpr int64_t kVectorBytes = 16;
template <typename T>
constexpr int64_t kLanes = kVectorBytes / sizeof(T);
template <typename T>
using Vector [[gnu::vector_size(kVectorBytes)]] = T;

/// `V` is a float, or a vector with one for each of several signals. Every lane
/// rounds as a single float would.
template <typename V>
struct Complex {
  V real;
  V imag;

  Complex conjugate() const { return {real, -imag}; }
  Complex timesMinusI() const { return {imag, -real}; }
  template <typename T>
  Complex scale(T factor) const {
    return {real * factor, imag * factor};
  }
  Complex operator+(Complex other) const {
    return {real + other.real, imag + other.imag};
  }
  Complex operator-(Complex other) const {
    return {real - other.real, imag - other.imag};
  }
  template <typename T>
  Complex operator*(Complex<T> other) const {
    return {real * other.real - imag * other.imag,
            real * other.imag + imag * other.real};
  }
};

/// Samples, with their parts in two arrays that are aligned for vectors.
template <typename V>
struct Signal {
  V *real;
  V *imag;

  Complex<V> operator[](int64_t index) const {
    return {real[index], imag[index]};
  }
  void set(int64_t index, Complex<V> value) const {
    real[index] = value.real;
    imag[index] = value.imag;
  }
  /// Swapping before and after a transform inverts it, but for the scale.
  Signal swapParts() const { return {imag, real}; }
  template <typename Other>
  Signal<Other> as() const {
    return {reinterpret_cast<Other *>(real), reinterpret_cast<Other *>(imag)};
  }
};

/// A signal, and as much room again for a transform to work in.
template <typename V>
struct Workspace {
  /// Takes `getElements(room)` elements, for signals of up to `room` samples.
  Workspace(V *memory, int64_t room)
      : data{memory, memory + getStride(room)},
        spare{memory + 2 * getStride(room), memory + 3 * getStride(room)} {}

  static int64_t getElements(int64_t room) { return 4 * getStride(room); }
  /// Pads to an odd multiple of 16, so that the arrays use different cache
  /// sets.
  static int64_t getStride(int64_t room) { return (room / 16 + 1 | 1) * 16; }

  void swap() { std::swap(data, spare); }

  Signal<V> data;
  Signal<V> spare;
};

/// The powers of `exp(-2 pi i / order)`, each as the product of two out of
/// about `2 sqrt(order)` that are worked out beforehand.
class RootsOfUnity {
public:
  RootsOfUnity(Site site, int64_t order);

  /// `power` is below the order.
  template <typename T>
  Complex<T> get(int64_t power) const {
    int64_t count = int64_t(1) << shift;
    Complex<double> root =
        table[count + (power >> shift)] * table[power & (count - 1)];
    return {static_cast<T>(root.real), static_cast<T>(root.imag)};
  }

private:
  int shift;
  Scratch<Complex<double>> table;
};

/// A plan for forward transforms of one length. Lengths with no prime factor
/// above 7 take Stockham's passes. Any other becomes a convolution of such a
/// length, by Bluestein's method.
template <typename T>
class FFT {
public:
  FFT(Site site, int64_t length);

  /// Returns the samples that a workspace must have room for.
  int64_t getRoom() const { return size; }
  /// Estimates the scalar operations of one transform.
  int64_t getWork() const;

  /// Replaces `workspace.data` by its spectrum, or by anything if the call is
  /// to end. Any thread may call this.
  template <typename V>
  void run(Workspace<V> &workspace) const;

private:
  template <typename V>
  void runPasses(Workspace<V> &workspace) const;
  void prepareConvolution(Site site);

  Context &context = Context::getCurrent();
  int64_t length;
  /// The length that the passes transform.
  int64_t size;
  /// The roots of unity of order `size`.
  Scratch<Complex<T>> twiddles;
  /// For a convolution: `exp(-pi i k^2 / length)`, and the spectrum of its
  /// conjugate over `size`.
  Scratch<Complex<T>> chirp;
  Scratch<Complex<T>> filter;
};

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_SUPPORT_FFT_H
