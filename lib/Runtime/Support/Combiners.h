//===- Combiners.h --------------------------------------------------------===//
//
// The ways to combine two numbers, for each element type.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_SUPPORT_COMBINERS_H
#define DYNTENSOR_LIB_RUNTIME_SUPPORT_COMBINERS_H

#include "Context.h"

#include <cmath>
#include <limits>

namespace dyntensor {

/// Calls `visit` with the identity of `combiner`, as a `T`, and its function.
template <typename T, typename Visit>
void withCombinerOf(Combiner combiner, Visit visit) {
  using Limits = std::numeric_limits<T>;
  // Integers wrap, which only unsigned ones may.
  using Wide = std::conditional_t<Limits::is_integer, uint64_t, T>;
  switch (combiner) {
  case Combiner::Sum:
    return visit(T(0), [](T lhs, T rhs) { return T(Wide(lhs) + Wide(rhs)); });
  case Combiner::Product:
    return visit(T(1), [](T lhs, T rhs) { return T(Wide(lhs) * Wide(rhs)); });
  case Combiner::Min:
    return visit(
        Limits::has_infinity ? Limits::infinity() : Limits::max(),
        [](T lhs, T rhs) { return rhs < lhs || std::isnan(rhs) ? rhs : lhs; });
  case Combiner::Max:
    return visit(
        Limits::has_infinity ? T(-Limits::infinity()) : Limits::min(),
        [](T lhs, T rhs) { return rhs > lhs || std::isnan(rhs) ? rhs : lhs; });
  }
}

/// The same for a type known at run time. Generated code widens 16-bit floats.
template <typename Visit>
void withCombiner(ElementType type, Combiner combiner, Visit visit) {
  switch (type) {
  case ElementType::Float32:
    return withCombinerOf<float>(combiner, visit);
  case ElementType::Float64:
    return withCombinerOf<double>(combiner, visit);
  case ElementType::Int8:
    return withCombinerOf<int8_t>(combiner, visit);
  case ElementType::Int16:
    return withCombinerOf<int16_t>(combiner, visit);
  case ElementType::Int32:
    return withCombinerOf<int32_t>(combiner, visit);
  case ElementType::Int64:
    return withCombinerOf<int64_t>(combiner, visit);
  case ElementType::Bool:
  case ElementType::UInt8:
    return withCombinerOf<uint8_t>(combiner, visit);
  case ElementType::UInt16:
    return withCombinerOf<uint16_t>(combiner, visit);
  case ElementType::UInt32:
    return withCombinerOf<uint32_t>(combiner, visit);
  case ElementType::UInt64:
    return withCombinerOf<uint64_t>(combiner, visit);
  case ElementType::Float16:
  case ElementType::BFloat16:
    throw std::logic_error("the runtime has no arithmetic on 16-bit floats");
  }
}

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_SUPPORT_COMBINERS_H
