#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/timer.h>
#include <evco/runtime/waiter.h>

namespace evco::http::detail {

/// A sleep that returns false when it is cancelled. Cancellation is its common case, and throwing
/// Cancelled would cost more than the rest of a request.
class [[nodiscard]] GracePeriod final : public Waiter, private Timer {
 public:
  static constexpr const char* kWaitsFor = "a timer";

  explicit GracePeriod(Delay delay) noexcept : delay_(delay) {}

  Started start() override {
    arm(loop(), delay_.after(loop().get_cached_time()));
    return Started::kWaiting;
  }

  bool result() const noexcept { return has_elapsed_; }

 private:
  bool withdraw() noexcept override {
    disarm(loop());
    wake();
    return false;
  }

  void on_deadline() noexcept override {
    has_elapsed_ = true;
    wake();
  }

  Delay delay_;
  bool has_elapsed_ = false;
};

}  // namespace evco::http::detail
