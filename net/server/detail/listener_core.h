#pragma once

#include <evco/net/server/detail/accept_operation.h>
#include <evco/net/socket/detail/bound_socket.h>
#include <evco/net/transport/network.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/timer.h>

#include <memory>
#include <system_error>

namespace evco::detail {

/// Whether `error` belongs to one connection, so that the next accept may succeed.
bool is_transient_accept_error(const std::error_code& error) noexcept;

/// The state of a Listener.
///
/// Protocol: that of BoundSocket. Any thread may accept or restore a connection, with
/// `transport_lock_` held. Only the owner loop parks operations.
class ListenerCore final : public BoundSocket, private Timer {
 public:
  explicit ListenerCore(std::unique_ptr<ListenerTransport> transport);

  /// Makes a connection the only element of `accepted`, or returns the error.
  std::error_code try_accept(StreamList& accepted);

  /// Moves the connection in `accepted` to the front of the backlog.
  void restore(StreamList& accepted) noexcept;

  void set_backlog(int backlog);

  /// Owner thread only. Throws `error` if it is permanent, and otherwise queues `operation`.
  /// Returns whether accepting is paused.
  bool park_or_throw(AcceptOperation& operation, const std::error_code& error);

 private:
  void pause_accepting(const std::error_code& error) noexcept;

  void on_ready(IoEvents events) noexcept override;
  void on_deadline() noexcept override { retry_waiters(); }
  void retry_waiters() noexcept override;
  void discard_input() noexcept override;

  StreamList restored_;  // Guarded by transport_lock_.
  IntrusiveList<AcceptOperation> waiters_;
  Clock::time_point next_report_time_;
};

}  // namespace evco::detail
