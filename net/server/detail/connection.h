#pragma once

#include <evco/net/server/detail/rebalancer.h>
#include <evco/net/server/dispatcher.h>
#include <evco/net/stream/detail/stream_core.h>
#include <evco/net/stream/detail/stream_owner.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/loop/join_handle.h>

#include <atomic>
#include <exception>
#include <memory>
#include <system_error>

namespace evco::detail {

class ServerCore;

/// One accepted connection. Its stream and its handler share ownership, so it counts until the
/// handler has ended and the socket is closed.
///
/// Protocol:
/// 1. The server's `run` task creates it, which inserts it into the server's ConnectionSet.
/// 2. The stream calls the StreamOwner functions.
/// 3. The destructor, on any thread, removes it from the set. `run` waits for that, so the server
///    and the loops outlive every connection.
class Connection : public StreamOwner, public ListNode {
 public:
  /// Starts the server's handler for `stream` on the loop of `ticket`.
  static void start(ServerCore& server, LoadTicket ticket, Stream& stream);

  Connection(ServerCore& server, LoadTicket ticket, const std::shared_ptr<StreamCore>& stream);
  ~Connection() override;

 protected:
  void on_move(Loop& loop) noexcept override;
  Loop* on_requests_done(const void* /*task_id*/) noexcept override { return nullptr; }
  void on_requests_begin() noexcept override;

  /// Identifies the handler's coroutine. Null once it has ended.
  virtual void set_handler_id(const void* /*task_id*/) noexcept {}

  ServerCore& server_;

 private:
  friend class ConnectionSet;
  class HandlerScope;

  static Task<> run_handler(Unnamed tag, HandlerScope scope, Stream stream);

  void on_interrupted() noexcept final;
  std::shared_ptr<Event> get_drain_event() noexcept final;

  void report_current_exception(const StreamCore& stream) const noexcept;
  bool is_expected_error(const std::exception_ptr& error) const noexcept;

  LoadTicket ticket_;

  // Only the server's `run` task modifies `handler_`.
  const std::weak_ptr<StreamCore> stream_;
  const Clock::time_point accept_time_;
  JoinHandle<> handler_;

  // Whether the stream was aborted, or closed during an operation. Relaxed: the completion of the
  // failed operation orders it.
  std::atomic<bool> was_interrupted_ = false;
  bool drains_after_first_request_;
};

/// A connection of a server that has `ServerOptions::rebalance`.
class RebalancedConnection final : public Connection {
 public:
  using Connection::Connection;

  /// If `current_id` is the coroutine that may move the connection, replaces it with `new_id`.
  bool replace_handler_id(const void* current_id, const void* new_id) noexcept {
    return current_id != nullptr &&
           handler_id_.compare_exchange_strong(current_id, new_id, std::memory_order_relaxed);
  }

 private:
  void on_move(Loop& loop) noexcept override;
  Loop* on_requests_done(const void* task_id) noexcept override;
  void on_requests_begin() noexcept override;
  void set_handler_id(const void* task_id) noexcept override;

  Rebalancer::Usage usage_;
  // The handler may run on another loop than its stream. Relaxed: its operations order this.
  std::atomic<const void*> handler_id_ = nullptr;
};

}  // namespace evco::detail
