#include <evco/net/transport/detail/buffer.h>
#include <evco/net/transport/detail/memory_transport.h>

#include <algorithm>
#include <mutex>
#include <new>
#include <utility>

namespace evco::detail {
namespace {

struct MemoryEndpoint {
  Buffer input;
  ReadyCallback on_ready;
  bool is_waiting = false;  // A call has reported `would_block` since the last notification.
  bool is_input_ended = false;
  bool is_reset = false;
  bool is_destroyed = false;
};

/// `mutex` guards both endpoints.
struct MemoryConnection {
  std::size_t capacity = 0;
  std::mutex mutex;
  std::array<MemoryEndpoint, 2> endpoints;
};

class MemoryTransport final : public Transport {
 public:
  MemoryTransport(std::shared_ptr<MemoryConnection> connection, std::size_t index)
      : connection_(std::move(connection)),
        local_(connection_->endpoints[index]),
        peer_(connection_->endpoints[1 - index]) {}

  ~MemoryTransport() override {
    Lock lock(connection_->mutex);
    local_.is_destroyed = peer_.is_input_ended = true;
    local_.is_waiting = false;
    local_.input.release();
    unlock_and_notify_peer(lock);
  }

  IoResult receive(std::span<char> buffer) noexcept override {
    Lock lock(connection_->mutex);
    const std::size_t count = local_.input.get_view().copy(buffer.data(), buffer.size());
    if (count == 0 && local_.is_reset) return make_failure(std::errc::connection_reset);
    if (count == 0 && local_.is_input_ended) return {.eof = true};
    local_.input.consume(count);
    if (local_.input.empty()) local_.input.release();
    return finish_transfer(lock, count, local_.input.empty() && !local_.is_input_ended);
  }

  IoResult send(std::span<const iovec> parts) noexcept override {
    Lock lock(connection_->mutex);
    if (local_.is_reset) return make_failure(std::errc::connection_reset);
    const std::size_t total_size = get_total_size(parts);
    if (peer_.is_destroyed && total_size != 0) return make_failure(std::errc::broken_pipe);
    const std::size_t count = std::min(total_size, connection_->capacity - peer_.input.size());
    try {
      std::span<char> destination = peer_.input.reserve(count).first(count);
      for (const iovec& part : parts) {
        const std::size_t size = std::min(part.iov_len, destination.size());
        std::copy_n(static_cast<const char*>(part.iov_base), size, destination.data());
        destination = destination.subspan(size);
      }
    } catch (const std::bad_alloc&) {
      return make_failure(std::errc::not_enough_memory);
    }
    peer_.input.commit(count);
    return finish_transfer(lock, count, count < total_size);
  }

  IoResult shutdown_write() noexcept override {
    Lock lock(connection_->mutex);
    peer_.is_input_ended = true;
    unlock_and_notify_peer(lock);
    return {};
  }

  void abort() noexcept override {
    const Lock lock(connection_->mutex);
    peer_.is_reset = true;
  }

  IoResult poll_disconnect() noexcept override {
    const Lock lock(connection_->mutex);
    if (local_.is_reset) return make_failure(std::errc::connection_reset);
    local_.is_waiting = true;
    return {.would_block = !local_.is_input_ended, .eof = local_.is_input_ended};
  }

  bool has_unread_input() const noexcept override {
    const Lock lock(connection_->mutex);
    return !local_.input.empty();
  }

  void set_ready_callback(const ReadyCallback& callback) noexcept override {
    local_.on_ready = callback;
  }

  std::string get_name() const override { return "an in-memory stream"; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  static IoResult make_failure(std::errc code) noexcept { return {.error = make_error_code(code)}; }

  IoResult finish_transfer(Lock& lock, std::size_t count, bool would_block) noexcept {
    if (would_block) local_.is_waiting = true;
    if (count != 0) unlock_and_notify_peer(lock);
    return {.bytes = count, .would_block = would_block};
  }

  void unlock_and_notify_peer(Lock& lock) noexcept {
    const bool is_waiting = std::exchange(peer_.is_waiting, false);
    lock.unlock();
    if (is_waiting) peer_.on_ready();
  }

  std::shared_ptr<MemoryConnection> connection_;
  MemoryEndpoint& local_;
  MemoryEndpoint& peer_;
};

}  // namespace

std::array<std::unique_ptr<Transport>, 2> make_memory_transports(std::size_t capacity) {
  const auto connection = std::make_shared<MemoryConnection>();
  connection->capacity = capacity;
  std::array<std::unique_ptr<Transport>, 2> transports;
  for (std::size_t index = 0; index < transports.size(); ++index) {
    transports[index] = std::make_unique<MemoryTransport>(connection, index);
  }
  return transports;
}

}  // namespace evco::detail
