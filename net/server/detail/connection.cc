#include <evco/net/server/detail/connection.h>
#include <evco/net/server/detail/server_core.h>
#include <evco/net/stream/detail/stream_error.h>
#include <evco/runtime/block_pool.h>

#include <optional>
#include <utility>

namespace evco::detail {

/// Counts a handler as running until its frame is destroyed, even if it never starts.
class Connection::HandlerScope {
 public:
  explicit HandlerScope(std::shared_ptr<Connection> connection) noexcept
      : connection_(std::move(connection)) {
    connection_->server_.get_connections().on_handler_started();
  }
  HandlerScope(HandlerScope&&) noexcept = default;
  ~HandlerScope() {
    if (connection_) connection_->server_.get_connections().on_handler_ended();
  }

  Connection* operator->() const noexcept { return connection_.get(); }

 private:
  std::shared_ptr<Connection> connection_;
};

void Connection::start(ServerCore& server, LoadTicket ticket, Stream& stream) {
  Loop& loop = ticket.loop();
  const auto core =
      std::static_pointer_cast<StreamCore>(get_stream_core(stream).shared_from_this());
  const BlockAllocator<char> allocator;
  const std::shared_ptr<Connection> connection =
      server.get_rebalancer() != nullptr
          ? std::allocate_shared<RebalancedConnection>(allocator, server, std::move(ticket), core)
          : std::allocate_shared<Connection>(allocator, server, std::move(ticket), core);
  core->set_owner(connection);
  connection->handler_ = loop.spawn(run_handler({}, HandlerScope(connection), std::move(stream)));
}

Connection::Connection(ServerCore& server, LoadTicket ticket,
                       const std::shared_ptr<StreamCore>& stream)
    : server_(server),
      ticket_(std::move(ticket)),
      stream_(stream),
      accept_time_(Clock::now()),
      drains_after_first_request_(server.is_draining()) {
  server_.get_connections().insert(*this);
}

Connection::~Connection() {
  {
    const LoadTicket released = std::move(ticket_);
  }  // Its loop may not outlive the removal.
  server_.get_connections().remove(*this);
}

Task<> Connection::run_handler(Unnamed /*tag*/, HandlerScope scope, Stream stream) {
  // The handler may destroy its Stream before it throws.
  const std::shared_ptr<StreamCore> core = scope->stream_.lock();
  try {
    // Destroyed during unwinding if the handler fails, so that the peer sees no clean end.
    Stream client = std::move(stream);
    co_await [&] {
      Task<> task = scope->server_.get_handler()(client);
      scope->set_handler_id(task.id());
      return task;
    }();
  } catch (const Cancelled&) {
    core->set_handler_failed();
  } catch (...) {
    core->set_handler_failed();
    scope->report_current_exception(*core);
  }
  // The stream may live on in another task, whose frame may reuse the handler's address.
  scope->set_handler_id(nullptr);
}

void Connection::report_current_exception(const StreamCore& stream) const noexcept {
  const std::exception_ptr error = std::current_exception();
  if (!is_expected_error(error)) server_.report_error(error, stream.peer_address());
}

bool Connection::is_expected_error(const std::exception_ptr& error) const noexcept {
  // Suppress the error only if it came from this connection's stream.
  if (!is_error_from(stream_, error)) return false;
  try {
    std::rethrow_exception(error);
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::timed_out) return !server_.get_options().on_error;
    // Otherwise the handler used the stream after closing it, which is a programming error.
    if (failure.code() == Errc::closed) return was_interrupted_.load(std::memory_order_relaxed);
    return is_disconnect(failure.code());
  } catch (...) {
    return false;
  }
}

void Connection::on_interrupted() noexcept {
  was_interrupted_.store(true, std::memory_order_relaxed);
}

void Connection::on_move(Loop& loop) noexcept { ticket_.move_to(loop); }

void Connection::on_requests_begin() noexcept {
  if (!drains_after_first_request_) [[likely]]
    return;
  drains_after_first_request_ = false;
  if (const auto stream = stream_.lock()) stream->request_deferred(StreamCore::kDrain);
}

std::shared_ptr<Event> Connection::get_drain_event() noexcept { return server_.get_drain_event(); }

void RebalancedConnection::on_move(Loop& loop) noexcept {
  Connection::on_move(loop);
  usage_ = {};
}

Loop* RebalancedConnection::on_requests_done(const void* task_id) noexcept {
  Loop& loop = *Loop::current();
  const bool may_move =
      task_id != nullptr && task_id == handler_id_.load(std::memory_order_relaxed);
  const std::optional<std::size_t> target_index = server_.get_rebalancer()->end_requests(
      loop.index(), loop.get_cached_time(), usage_, may_move);
  return target_index ? &loop.runtime().loop(*target_index) : nullptr;
}

void RebalancedConnection::on_requests_begin() noexcept {
  Connection::on_requests_begin();
  server_.get_rebalancer()->begin_requests(Loop::current()->index(), usage_);
}

void RebalancedConnection::set_handler_id(const void* task_id) noexcept {
  handler_id_.store(task_id, std::memory_order_relaxed);
}

}  // namespace evco::detail
