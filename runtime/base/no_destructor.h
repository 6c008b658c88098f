#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <concepts>
#include <utility>

namespace evco {

/// Holds a `T` whose destructor never runs. As a static variable it needs no allocation, and
/// remains usable by other static destructors and by threads that run during `exit`.
template <std::destructible T>
union NoDestructor {
  /// Constructs `value` from `args`.
  template <class... Args>
    requires std::constructible_from<T, Args...>
  constexpr explicit NoDestructor(Args&&... args) : value(std::forward<Args>(args)...) {}
  constexpr ~NoDestructor() {}

  /// The object, which is never destroyed.
  T value;
};

}  // namespace evco
