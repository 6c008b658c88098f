#pragma once

#include <evco/net/server/detail/connection.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/sync/event.h>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <memory>
#include <mutex>

namespace evco::detail {

/// A server's open connections. No function allocates, so a server can stop without free memory.
///
/// Protocol:
/// 1. The server's `run` task inserts connections and calls the functions that act on them.
/// 2. A connection removes itself, on any thread, and `changed` is then set.
/// 3. Acting on a stream or a handler may destroy a connection, so it is done without `mutex_`,
///    through references that were obtained while holding it.
class ConnectionSet {
 public:
  /// `changed` is set when a connection is removed and when the last handler ends.
  explicit ConnectionSet(Event& changed) noexcept : changed_(changed) {}

  // Any thread.

  void remove(Connection& connection) noexcept;
  std::size_t get_count() const noexcept;
  void on_handler_started() noexcept { handler_count_.fetch_add(1, std::memory_order_relaxed); }
  void on_handler_ended() noexcept;
  bool has_handlers() const noexcept { return handler_count_.load(std::memory_order_acquire) != 0; }

  // Only the server's `run` task.

  void insert(Connection& connection) noexcept;
  Clock::time_point get_last_accept_time() const noexcept { return last_accept_time_; }

  /// Aborts the connections that have transferred no byte in `timeout` since they were accepted,
  /// and cancels their handlers. Returns when the next one may become eligible, or the maximum.
  Clock::time_point evict_silent(Delay timeout) noexcept;

  /// Starts the drain of the streams that were accepted in the interval (`after`, `until`].
  void drain_streams(Clock::time_point after, Clock::time_point until) noexcept;
  void abort_streams() noexcept;
  void cancel_handlers() noexcept;

 private:
  /// Calls `extract` on each connection with `mutex_` held, and `apply` on its result without.
  template <std::invocable<Connection&> Extract,
            std::invocable<std::invoke_result_t<Extract, Connection&>> Apply>
  void for_each(Extract extract, Apply apply) noexcept;

  Event& changed_;
  Clock::time_point last_accept_time_ = Clock::time_point::min();
  // Release and acquire order a handler's effects before the end of the shutdown's wait.
  std::atomic<std::size_t> handler_count_ = 0;

  mutable std::mutex mutex_;
  IntrusiveList<Connection> unchecked_;  // Candidates for `evict_silent`, oldest first.
  IntrusiveList<Connection> checked_;
  std::size_t count_ = 0;
};

}  // namespace evco::detail
