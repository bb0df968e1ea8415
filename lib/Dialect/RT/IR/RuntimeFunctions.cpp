//===- RuntimeFunctions.cpp -----------------------------------------------===//
//
// Reads the table of runtime functions off their C++ types.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/RT/RuntimeFunctions.h"

#include "DynTensor/Runtime/Functions.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace mlir::dynrt;

template <typename T>
static constexpr Parameter describeParameter() {
  using Pointee = std::remove_pointer_t<T>;
  if constexpr (std::is_same_v<T, float>) {
    return {ValueKind::Float};
  } else if constexpr (!std::is_pointer_v<T>) {
    static_assert((std::is_integral_v<T> || std::is_enum_v<T>) &&
                  sizeof(T) == sizeof(int64_t));
    return {ValueKind::Word};
  } else if constexpr (std::is_same_v<const Pointee, const dyntensor::Tensor>) {
    return {ValueKind::Tensor, /*isResult=*/!std::is_const_v<Pointee>};
  } else if constexpr (std::is_same_v<Pointee, dyntensor::Buffer>) {
    return {ValueKind::Array};
  } else if constexpr (std::is_scalar_v<Pointee> && !std::is_const_v<Pointee>) {
    return {describeParameter<Pointee>().kind, /*isResult=*/true};
  } else {
    return {ValueKind::Pointer};
  }
}

namespace {
template <typename Function>
struct Describer;

template <typename Result, typename... Parameters>
struct Describer<Result(Parameters...)> {
  static RuntimeFunction describe(std::optional<unsigned> consumed) {
    static constexpr Parameter kParameters[] = {
        describeParameter<Parameters>()...};
    if constexpr (std::is_void_v<Result>)
      return {kParameters, std::nullopt, consumed};
    else
      return {kParameters, describeParameter<Result>().kind, consumed};
  }
};
} // namespace

const RuntimeFunction *dynrt::lookupRuntimeFunction(StringRef name) {
  static const llvm::StringMap<RuntimeFunction> functions = {
#define DYNRT_CALLEE(name, consumed, parameters)                               \
  {#name, Describer<decltype(dyntensor::dynrt_##name)>::describe(consumed)},
#define DYNRT_FUNCTION(name, Result, parameters)                               \
  DYNRT_CALLEE(name, std::nullopt, parameters)
#include "DynTensor/Runtime/Functions.def"
  };
  auto row = functions.find(name);
  return row == functions.end() ? nullptr : &row->second;
}
