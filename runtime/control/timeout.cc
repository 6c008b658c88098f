#include <evco/runtime/control/timeout.h>

#include <array>
#include <chrono>
#include <cstdio>

namespace evco::detail {
namespace {

/// Replaces the system's text for the error code, which mentions a connection.
class TimeoutExpired final : public TimedOut {
 public:
  explicit TimeoutExpired(Expiry expiry) {
    if (!expiry.is_delay()) {
      std::snprintf(message_.data(), message_.size(), "with_deadline: the deadline has passed");
      return;
    }
    const double seconds = std::chrono::duration<double>(expiry.get_delay().length()).count();
    const bool is_short = seconds < 1;
    std::snprintf(message_.data(), message_.size(), "with_timeout: timed out after %.9g %s",
                  is_short ? seconds * 1000 : seconds, is_short ? "ms" : "s");
  }

  const char* what() const noexcept override { return message_.data(); }

 private:
  std::array<char, 64> message_{};
};

}  // namespace

std::exception_ptr make_timeout_error(Expiry expiry) noexcept {
  try {
    return std::make_exception_ptr(TimeoutExpired(expiry));
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace evco::detail
