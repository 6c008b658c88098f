#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/descriptor.h>

#include <ev.h>

#include <optional>
#include <utility>

namespace evco::detail {

/// The libev watchers that control one loop's poll.
///
/// I/O barrier: one poll can miss a ready descriptor, because libev asks for a limited number of
/// events and a signal interrupts it. epoll reports descriptors in the order in which they became
/// ready. So `start_barrier` makes an eventfd ready, and when a poll reports it, all descriptors
/// that were ready earlier have been reported too.
///
/// Thread safety: only `wake` is for other threads.
class Poller {
 public:
  using Callback = void (*)(void* context) noexcept;

  /// Calls `on_iteration(context)` after each poll, following all other libev callbacks.
  ///
  /// Throws: std::system_error if a descriptor cannot be created.
  Poller(struct ev_loop* ev, Callback on_iteration, void* context);
  Poller(const Poller&) = delete;
  ~Poller();

  void wake() noexcept { ev_async_send(ev_, &wakeup_); }

  void disable_blocking() noexcept { ev_idle_start(ev_, &idle_); }
  void enable_blocking() noexcept { ev_idle_stop(ev_, &idle_); }

  /// Ends a blocking poll no later than `deadline`.
  void arm_wakeup_timer(Clock::time_point deadline, Clock::time_point now) noexcept;

  /// Sets whether this object keeps `ev_run` from returning.
  void set_keep_alive(bool keep_alive) noexcept;

  /// Starts a barrier for the I/O that is ready at `now`, unless one is in progress.
  void start_barrier(Clock::time_point now) noexcept;
  /// Returns the `now` of the barrier that has completed since the last call, if any.
  std::optional<Clock::time_point> take_completed_barrier() noexcept {
    if (!completed_barrier_) return std::nullopt;
    return std::exchange(completed_barrier_, std::nullopt);
  }

 private:
  void complete_barrier() noexcept;

  struct ev_loop* const ev_;
  const Callback on_iteration_;
  void* const context_;
  const Descriptor barrier_descriptor_;
  ev_async wakeup_{};
  ev_timer wakeup_timer_{};
  ev_idle idle_{};
  ev_check iteration_{};
  ev_io barrier_{};
  Clock::time_point wakeup_deadline_;
  std::optional<Clock::time_point> pending_barrier_;
  std::optional<Clock::time_point> completed_barrier_;
  bool keeps_alive_ = false;
};

}  // namespace evco::detail
