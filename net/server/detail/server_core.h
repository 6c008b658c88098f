#pragma once

#include <evco/net/server/detail/connection_set.h>
#include <evco/net/server/detail/rebalancer.h>
#include <evco/net/server/dispatcher.h>
#include <evco/net/server/listener.h>
#include <evco/net/server/server.h>
#include <evco/runtime/sync/event.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>

namespace evco::detail {

/// The state that a Server, its `run` task and its connections share. Handlers are tasks of the
/// runtime, so that each ends on its own loop and a stopping runtime cancels it directly. `run`
/// returns only after the last connection is destroyed.
///
/// Protocol of `run`:
/// 1. Accept, until `drain`, `abort` or cancellation. At `max_connections` or the descriptor
///    limit, evict silent connections.
/// 2. Drain, until no connection is left, `drain_timeout` expires or `abort` is called. The
///    listener is closed as soon as its backlog is empty.
/// 3. Cancel the handlers, and wait for them and then for their output.
///
/// Steps 2 and 3 run in one frame that is allocated before step 1, so they work without free
/// memory. Each wait is for `state_changed_`, which is reset before the conditions are evaluated.
class ServerCore : public std::enable_shared_from_this<ServerCore> {
 public:
  ServerCore(Listener listener, std::unique_ptr<const ErasedHandler> handler,
             ServerOptions options);

  static Task<> run(std::shared_ptr<ServerCore> self);

  // Any thread.

  void drain() noexcept { stop_requested_.set(); }
  void abort() noexcept;
  const Address& get_address() const noexcept { return address_; }
  ConnectionSet& get_connections() noexcept { return connections_; }

  // For connections, on any loop.

  const ErasedHandler& get_handler() const noexcept { return *handler_; }
  const ServerOptions& get_options() const noexcept { return options_; }
  Rebalancer* get_rebalancer() const noexcept { return rebalancer_.get(); }
  bool is_draining() const noexcept { return draining_.is_set(); }
  std::shared_ptr<Event> get_drain_event() noexcept { return {shared_from_this(), &draining_}; }
  void report_error(const std::exception_ptr& error, const Address& peer) const noexcept;

 private:
  /// Streams start to drain in batches, each after the grace period of its newest connection.
  struct DrainProgress {
    Clock::time_point notified_until = Clock::time_point::min();  // An accept time.
    std::optional<Clock::time_point> batch_end;                   // The same.
  };

  static Delay get_delay_until(Clock::time_point deadline) noexcept {
    return deadline == Clock::time_point::max() ? Delay::forever() : deadline - Clock::now();
  }

  Task<> accept_connections();
  void start_connection(Stream stream) noexcept;
  bool is_at_limit() const noexcept { return connections_.get_count() >= connection_limit_; }
  void report_accept_pause() noexcept;

  // Those that return a time must be called again by then.
  Task<> shut_down();
  Clock::time_point serve_backlog() noexcept;
  void close_listener() noexcept;
  Clock::time_point notify_streams(DrainProgress& progress) noexcept;

  // Only the `run` task uses these.
  Listener listener_;
  bool is_listening_ = true;
  std::optional<Stream> next_in_backlog_;  // Accepted during the drain, and waiting for a slot.
  std::optional<Dispatcher> dispatcher_;
  std::size_t connection_limit_ = 0;
  Clock::time_point next_pause_report_time_ = Clock::time_point::min();

  // Constant while there are connections.
  const Address address_;
  const ServerOptions options_;
  std::unique_ptr<const ErasedHandler> handler_;
  std::unique_ptr<Rebalancer> rebalancer_;

  std::atomic<bool> has_run_ = false;  // Relaxed: it only detects misuse.
  Event stop_requested_;
  Event abort_requested_;
  Event draining_;
  Event state_changed_;
  ConnectionSet connections_{state_changed_};
};

}  // namespace evco::detail
