#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <source_location>

namespace evco::detail {

/// Prints the failed `condition` with its location on stderr, and aborts.
[[noreturn]] void fail_assertion(
    const char* condition, const char* message,
    std::source_location location = std::source_location::current()) noexcept;

}  // namespace evco::detail

/// Checks an internal invariant unless NDEBUG is defined. Misuse of a public function is reported
/// with an exception instead, in every build.
#ifdef NDEBUG
#define EVCO_ASSERT(condition, message) static_cast<void>(sizeof(!(condition)))
#else
#define EVCO_ASSERT(condition, message) \
  ((condition) ? static_cast<void>(0) : ::evco::detail::fail_assertion(#condition, message))
#endif
