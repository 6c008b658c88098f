// Steps 2 and 3 of the protocol in server_core.h.

#include <evco/net/server/detail/server_core.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/task/result.h>
#include <poll.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace evco::detail {
namespace {

constexpr Clock::time_point kNoServerDeadline = Clock::time_point::max();

/// Time allowed for a new connection to send its first request before its stream drains.
constexpr std::chrono::milliseconds kFirstRequestGracePeriod(100);

/// Time allowed for buffered output to be sent after the cancelled handlers have ended.
constexpr std::chrono::milliseconds kFinalFlushTimeout(100);

/// Delay before the next attempt if descriptors or memory are exhausted.
constexpr std::chrono::milliseconds kBacklogRetryDelay(20);

/// Limits the time between suspensions if clients connect as fast as they are accepted.
constexpr int kMaxAcceptsPerIteration = 65536;

bool has_pending_connection(const Listener& listener) noexcept {
  pollfd request{.fd = listener.native_handle(), .events = POLLIN, .revents = 0};
  return poll(&request, 1, 0) == 1 && request.revents == POLLIN;
}

}  // namespace

Task<> ServerCore::shut_down() {
  const auto wait_for_change = [this](Clock::time_point deadline) {
    // The only possible error is std::bad_alloc from the timer. The caller then waits again.
    return as_result(try_with_timeout(get_delay_until(deadline), state_changed_.wait()));
  };

  const Clock::time_point drain_deadline = options_.drain_timeout.after(Clock::now());
  for (DrainProgress progress;;) {
    state_changed_.reset();
    if (abort_requested_.is_set()) break;
    const Clock::time_point backlog_deadline = serve_backlog();
    if (!is_listening_ && connections_.get_count() == 0) break;
    if (Clock::now() >= drain_deadline) break;
    const Clock::time_point notify_deadline = notify_streams(progress);
    (void)co_await wait_for_change(std::min({drain_deadline, backlog_deadline, notify_deadline}));
  }
  close_listener();
  draining_.set();

  // Abort before the handlers are cancelled, so that none of them closes its stream cleanly.
  bool is_aborted = abort_requested_.is_set();
  if (is_aborted) connections_.abort_streams();
  connections_.cancel_handlers();
  for (Clock::time_point flush_deadline = kNoServerDeadline;;) {
    state_changed_.reset();
    if (connections_.get_count() == 0) break;
    if (flush_deadline == kNoServerDeadline && !connections_.has_handlers()) {
      flush_deadline = Clock::now() + kFinalFlushTimeout;
    }
    if (!is_aborted && (abort_requested_.is_set() || Clock::now() >= flush_deadline)) {
      is_aborted = true;
      connections_.abort_streams();
    }
    (void)co_await wait_for_change(is_aborted ? kNoServerDeadline : flush_deadline);
  }
  handler_.reset();
}

// Closing the listener would reset the connections that the kernel has established.
Clock::time_point ServerCore::serve_backlog() noexcept {
  for (int accept_count = 0; is_listening_; ++accept_count) {
    if (accept_count == kMaxAcceptsPerIteration) return Clock::now() + kBacklogRetryDelay;
    try {
      // One connection is accepted beyond the limit, to learn whether the backlog is empty.
      if (!next_in_backlog_) next_in_backlog_ = listener_.try_accept();
    } catch (...) {
      Loop::current()->report_error(std::current_exception());
      return Clock::now() + kBacklogRetryDelay;
    }
    if (!next_in_backlog_) {
      if (has_pending_connection(listener_)) {
        connections_.evict_silent(options_.silent_client_timeout);
        return Clock::now() + kBacklogRetryDelay;
      }
      close_listener();
    } else if (is_at_limit()) {
      return connections_.evict_silent(options_.silent_client_timeout);
    } else {
      start_connection(*std::exchange(next_in_backlog_, std::nullopt));
    }
  }
  return kNoServerDeadline;
}

void ServerCore::close_listener() noexcept {
  is_listening_ = false;
  listener_.close();
  if (auto stream = std::exchange(next_in_backlog_, std::nullopt)) stream->abort();
}

Clock::time_point ServerCore::notify_streams(DrainProgress& progress) noexcept {
  const Clock::time_point last_accept_time = connections_.get_last_accept_time();
  for (;;) {
    if (!progress.batch_end && last_accept_time == progress.notified_until)
      return kNoServerDeadline;
    const Clock::time_point batch_end = progress.batch_end.value_or(last_accept_time);
    progress.batch_end = batch_end;
    const Clock::time_point deadline = batch_end + kFirstRequestGracePeriod;
    if (Clock::now() < deadline) return deadline;
    draining_.set();
    connections_.drain_streams(progress.notified_until, batch_end);
    progress = {.notified_until = batch_end, .batch_end = std::nullopt};
  }
}

}  // namespace evco::detail
