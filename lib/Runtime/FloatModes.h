//===- FloatModes.h -------------------------------------------------------===//
//
// Keeps a thread's floating-point modes out of a model's results.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_FLOATMODES_H
#define DYNTENSOR_LIB_RUNTIME_FLOATMODES_H

#include <cfenv>
#include <optional>

namespace dyntensor {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps on
/// nothing.
class DefaultFloatModes {
public:
  DefaultFloatModes() { enter(); }
  DefaultFloatModes(const DefaultFloatModes &) = delete;
  DefaultFloatModes &operator=(const DefaultFloatModes &) = delete;
  ~DefaultFloatModes() { leave(); }

  /// Gives the thread its own modes back, until `enter`.
  void leave() {
    if (own)
      fesetmode(&*own);
    own.reset();
  }

  void enter() {
#if defined(__x86_64__)
    // Setting the modes takes far longer than finding them right.
    constexpr unsigned kDefaultControl = 0x1F80;
    constexpr unsigned kStatusFlags = 0x3F;
    if ((__builtin_ia32_stmxcsr() & ~kStatusFlags) == kDefaultControl)
      return;
#endif
    fegetmode(&own.emplace());
    fesetmode(FE_DFL_MODE);
  }

private:
  std::optional<femode_t> own;
};

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_FLOATMODES_H
