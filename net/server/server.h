#pragma once

#include <evco/net/address/address.h>
#include <evco/net/server/delegate.h>
#include <evco/net/server/dispatcher.h>
#include <evco/net/server/listener.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/task/task.h>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace evco {

/// The settings of a Server.
struct ServerOptions {
  /// Replaces the listener's `ListenOptions::backlog`.
  std::optional<int> backlog{};

  /// Accepting pauses at this many connections, which is reported to `RuntimeOptions::on_error` at
  /// most once a minute. Zero means slightly less than the descriptor limit.
  std::size_t max_connections = 0;

  /// While accepting is paused, at `max_connections` or for lack of descriptors, connections that
  /// have transferred no byte in either direction for this long since they were accepted are reset,
  /// and their handlers are cancelled.
  Delay silent_client_timeout = std::chrono::seconds(10);

  /// Set on each stream; see `Stream::set_read_timeout` and the related setters.
  Delay read_timeout = Delay::forever();
  /// Set on each stream; see `Stream::set_write_timeout`.
  Delay write_timeout = std::chrono::seconds(60);
  /// Set on each stream; see `Stream::set_idle_timeout`.
  Delay idle_timeout = Delay::forever();

  /// How long a drain waits for handlers before it cancels them.
  Delay drain_timeout = std::chrono::seconds(5);

  /// Called with a handler's exception and the client's address, concurrently on several loops. It
  /// is not called for the client's own disconnect or reset. If it is empty, exceptions go to
  /// `RuntimeOptions::on_error`, except for those and the stream's own timeouts.
  std::function<void(std::exception_ptr error, const Address& peer)> on_error{};

  /// Selects the loop for each new connection.
  std::variant<Placement, PlacementFunction> placement = Placement::kLeastLoaded;

  /// The indexes of the loops that receive connections. Empty means all.
  std::vector<std::size_t> loops{};

  /// Lets `Stream::next_request` move a connection from an overloaded loop to a less utilized
  /// one, when it is awaited by the handler itself or by a task passed to `delegate_requests`. Hold
  /// no reference to per-loop state across that call.
  bool rebalance = false;
};

namespace detail {

template <class Handler>
concept TakesStreamAndReturnsTask = requires(Handler& handler, Stream stream) {
  { handler(std::move(stream)) } -> std::same_as<Task<>>;
} || requires(Handler& handler, Stream stream) {
  { handler(stream) } -> std::same_as<Task<>>;
};

template <class Handler>
concept IsConstInvocableHandler = TakesStreamAndReturnsTask<const Handler>;

}  // namespace detail

/// A coroutine that takes a `Stream` or a `Stream&`. It is called concurrently on several loops, so
/// a lambda must not be `mutable`.
template <class Handler>
concept ConnectionHandler =
    std::move_constructible<Handler> && detail::TakesStreamAndReturnsTask<Handler> &&
    detail::IsConstInvocableHandler<Handler>;

namespace detail {

class ServerCore;

/// A move-only, type-erased handler. This header is also compiled as C++20, which lacks
/// `std::move_only_function`.
class ErasedHandler {
 public:
  virtual ~ErasedHandler() = default;
  virtual Task<> operator()(Stream& stream) const = 0;
};

template <ConnectionHandler Handler>
class ErasedHandlerFor final : public ErasedHandler {
 public:
  explicit ErasedHandlerFor(Handler handler) : handler_(std::move(handler)) {}

  Task<> operator()(Stream& stream) const override {
    if constexpr (std::invocable<const Handler&, Stream>) {
      return handler_(std::move(stream));
    } else {
      return handler_(stream);
    }
  }

 private:
  Handler handler_;
};

}  // namespace detail

/// Accepts connections and runs a handler for each, on the loop that its dispatcher selects. A
/// handler's exception ends only its own connection.
///
/// Thread safety: any thread. The object may be destroyed while `run` is in progress.
class Server {
 public:
  /// Takes ownership of `listener` and `handler`. `run` starts accepting.
  template <ConnectionHandler Handler>
  Server(Listener listener, Handler handler, ServerOptions options = {})
      : core_(make_core(std::move(listener),
                        std::make_unique<detail::ErasedHandlerFor<Handler>>(std::move(handler)),
                        std::move(options))) {}

  /// Serves until `drain` or `abort`, and returns when every connection has ended. Call it once.
  ///
  /// Cancellation: drains, and then throws Cancelled.
  Task<> run();

  /// Serves the backlog, stops listening and ends `next_request` on every connection, so that
  /// requests in flight finish. Handlers still running at `drain_timeout` are cancelled. Does not
  /// wait.
  void drain() noexcept;

  /// Stops listening, resets every connection and cancels every handler. Does not wait.
  void abort() noexcept;

  /// Returns the number of connections whose handler is running or whose socket is open.
  std::size_t connections() const noexcept;

  /// Returns the listener's address.
  const Address& local_address() const noexcept;

 private:
  static std::shared_ptr<detail::ServerCore> make_core(
      Listener listener, std::unique_ptr<const detail::ErasedHandler> handler,
      ServerOptions options);

  std::shared_ptr<detail::ServerCore> core_;
};

/// A Server and its `run()` in one call.
template <ConnectionHandler Handler>
Task<> serve(Listener listener, Handler handler, ServerOptions options = {}) {
  return Server(std::move(listener), std::move(handler), std::move(options)).run();
}

}  // namespace evco
