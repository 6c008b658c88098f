// Construction, the accept loop and error reports. The drain is in server_shutdown.cc.

#include <evco/net/server/detail/connection.h>
#include <evco/net/server/detail/server_core.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/control/with_cleanup.h>
#include <evco/runtime/task/result.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <format>
#include <new>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

namespace evco::detail {
namespace {

/// Reserves descriptors for the loops, and some for the program's files and outgoing connections.
std::size_t compute_default_connection_limit(std::size_t loop_count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const std::size_t descriptor_count = std::max<std::size_t>(limit.rlim_cur, 2);
  return descriptor_count -
         std::min(descriptor_count / 2, 16 + 2 * loop_count + descriptor_count / 64);
}

std::unique_ptr<Rebalancer> create_rebalancer(Runtime& runtime, const Dispatcher& dispatcher) {
  std::vector<std::size_t> loop_indexes;
  for (const Loop* loop : dispatcher.loops()) loop_indexes.push_back(loop->index());
  return std::make_unique<Rebalancer>(loop_indexes, [&runtime](std::size_t loop_index) {
    return runtime.loop(loop_index).stats().busy_share;
  });
}

}  // namespace

ServerCore::ServerCore(Listener listener, std::unique_ptr<const ErasedHandler> handler,
                       ServerOptions options)
    : listener_(std::move(listener)),
      address_(listener_.local_address()),
      options_(std::move(options)),
      handler_(std::move(handler)) {
  if (options_.backlog) listener_.set_backlog(*options_.backlog);
}

Task<> ServerCore::run(std::shared_ptr<ServerCore> self) {
  if (self->has_run_.exchange(true, std::memory_order_relaxed)) {
    throw std::logic_error("Server::run: must be called only once");
  }
  const ServerOptions& options = self->options_;
  Runtime& runtime = Loop::current()->runtime();
  self->dispatcher_.emplace(runtime, options.placement, options.loops);
  if (options.rebalance) self->rebalancer_ = create_rebalancer(runtime, *self->dispatcher_);
  self->connection_limit_ = options.max_connections != 0
                                ? options.max_connections
                                : compute_default_connection_limit(runtime.size());
  co_await with_cleanup(when_any(self->stop_requested_.wait(), self->accept_connections()),
                        self->shut_down());
}

void ServerCore::abort() noexcept {
  abort_requested_.set();
  stop_requested_.set();
  state_changed_.set();
}

Task<> ServerCore::accept_connections() {
  constexpr std::chrono::milliseconds kAllocationRetryDelay(20);
  for (bool is_out_of_memory = false;;) {
    try {
      if (std::exchange(is_out_of_memory, false)) co_await sleep_for(kAllocationRetryDelay);
      state_changed_.reset();
      if (is_at_limit()) {
        report_accept_pause();
        const Clock::time_point deadline =
            connections_.evict_silent(options_.silent_client_timeout);
        co_await try_with_timeout(get_delay_until(deadline), state_changed_.wait());
        continue;
      }
      AcceptOperation accept = listener_.accept();
      accept.disable_retry_after_pause();
      if (Stream stream = co_await accept) {
        start_connection(std::move(stream));
      } else {
        // The process ran out of descriptors or memory below `max_connections`.
        connections_.evict_silent(options_.silent_client_timeout);
      }
    } catch (const std::bad_alloc&) {
      Loop::current()->report_error(std::current_exception());
      is_out_of_memory = true;
    }
  }
}

void ServerCore::start_connection(Stream stream) noexcept {
  const Address peer = stream.peer_address();
  try {
    stream.set_read_timeout(options_.read_timeout);
    stream.set_write_timeout(options_.write_timeout);
    stream.set_idle_timeout(options_.idle_timeout);
    Connection::start(*this, dispatcher_->place(peer), stream);
  } catch (...) {
    if (stream) stream.abort();  // A clean end would look like an empty reply.
    report_error(std::current_exception(), peer);
  }
}

void ServerCore::report_accept_pause() noexcept {
  constexpr std::chrono::minutes kReportInterval(1);
  const Clock::time_point now = Clock::now();
  if (now < next_pause_report_time_) return;
  next_pause_report_time_ = now + kReportInterval;
  try {
    throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                            std::format("accept on {} is paused: max_connections ({}) is reached",
                                        address_, connection_limit_));
  } catch (...) {  // Also std::bad_alloc from building the message.
    Loop::current()->report_error(std::current_exception());
  }
}

void ServerCore::report_error(const std::exception_ptr& error, const Address& peer) const noexcept {
  try {
    if (options_.on_error) return options_.on_error(error, peer);
    Loop::current()->report_error(error);
  } catch (...) {
    Loop::current()->report_error(std::current_exception());
  }
}

}  // namespace evco::detail
