#pragma once

#include <chrono>
#include <functional>

namespace evco::test {

/// The timeout of each wait. Only a failing test reaches it.
inline constexpr std::chrono::milliseconds kWaitTimeout = std::chrono::seconds(60);

/// Whether a sanitizer is enabled, in which case its overhead dominates resident memory.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

/// Polls until `condition` returns true. Returns false if `timeout` expires first.
[[nodiscard]] bool wait_until(const std::function<bool()>& condition,
                              std::chrono::milliseconds timeout = kWaitTimeout);

}  // namespace evco::test
