#include <evco/net/server/detail/listener_core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <format>
#include <mutex>
#include <new>
#include <utility>

namespace evco::detail {
namespace {

bool is_permanent_accept_error(const std::error_code& error) noexcept {
  return error == Errc::closed || error == std::errc::bad_file_descriptor ||
         error == std::errc::invalid_argument || error == std::errc::not_a_socket;
}

/// Resets the connections, as the kernel does those in the backlog of a closed listener.
void abort_connections(StreamList& streams) noexcept {
  for (Stream& stream : streams) stream.abort();
  streams.clear();
}

}  // namespace

bool is_transient_accept_error(const std::error_code& error) noexcept {
  // Linux returns a new connection's pending network error from accept(2).
  constexpr std::array kErrors = {EINTR,       ECONNABORTED, ECONNRESET,  EPROTO,
                                  ENOPROTOOPT, ENETDOWN,     ENETUNREACH, EHOSTUNREACH,
                                  EHOSTDOWN,   ENONET,       ETIMEDOUT,   EOPNOTSUPP};
  return (error.category() == std::system_category() ||
          error.category() == std::generic_category()) &&
         std::ranges::contains(kErrors, error.value());
}

ListenerCore::ListenerCore(std::unique_ptr<ListenerTransport> transport)
    : BoundSocket(std::move(transport)) {}

std::error_code ListenerCore::try_accept(StreamList& accepted) {
  const std::lock_guard guard(transport_lock_);
  if (!transport_) return Errc::closed;
  if (!restored_.empty()) {
    accepted.clear();
    accepted.splice_after(accepted.before_begin(), restored_, restored_.before_begin());
    return {};
  }
  try {
    if (accepted.empty()) accepted.emplace_front();
    std::error_code error;
    accepted.front() = static_cast<ListenerTransport&>(*transport_).accept(error);
    EVCO_ASSERT(static_cast<bool>(accepted.front()) != static_cast<bool>(error),
                "ListenerTransport::accept must return a stream or set error");
    return error;
  } catch (const std::bad_alloc&) {
    return std::make_error_code(std::errc::not_enough_memory);
  }
}

void ListenerCore::restore(StreamList& accepted) noexcept {
  {
    const std::lock_guard guard(transport_lock_);
    if (transport_) restored_.splice_after(restored_.before_begin(), accepted);
  }
  abort_connections(accepted);
  notify_ready();
}

void ListenerCore::set_backlog(int backlog) {
  const std::lock_guard guard(transport_lock_);
  if (!transport_) {
    throw std::system_error(Errc::closed, std::format("listen on {}", get_local_address()));
  }
  static_cast<ListenerTransport&>(*transport_).set_backlog(backlog);
}

bool ListenerCore::park_or_throw(AcceptOperation& operation, const std::error_code& error) {
  if (is_permanent_accept_error(error)) {
    throw std::system_error(error, std::format("accept on {}", get_local_address()));
  }
  if (is_transient_accept_error(error)) {
    notify_ready();
  } else if (error != std::errc::operation_would_block) {
    pause_accepting(error);
  }
  // After a resource error the descriptor stays readable, so watching it would spin.
  set_interest({.read = !armed()});
  waiters_.push_back(operation);
  return armed();
}

void ListenerCore::pause_accepting(const std::error_code& error) noexcept {
  constexpr std::chrono::milliseconds kPauseDuration(20);
  constexpr std::chrono::minutes kReportInterval(1);
  Loop& loop = get_owner_loop();
  const Clock::time_point now = loop.now();
  try {
    arm(loop, now + kPauseDuration);
    if (now < next_report_time_) return;
    loop.report_error(std::make_exception_ptr(
        std::system_error(error, std::format("accept on {} is paused", get_local_address()))));
    next_report_time_ = now + kReportInterval;
  } catch (const std::bad_alloc&) {
    if (!armed()) notify_ready();
  }
}

void ListenerCore::on_ready(IoEvents /*events*/) noexcept {
  if (waiters_.empty()) return set_interest({});
  waiters_.pop_front().restart();
}

void ListenerCore::retry_waiters() noexcept {
  disarm(get_owner_loop());
  while (!waiters_.empty()) waiters_.pop_front().restart();
}

void ListenerCore::discard_input() noexcept {
  // With no transport, no other thread accesses the list.
  abort_connections(restored_);
}

}  // namespace evco::detail
