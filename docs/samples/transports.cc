// [transport]
#include <evco/evco.h>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <new>
#include <span>
#include <string>

/// A loopback channel: its stream reads what it has written.
class EchoTransport final : public evco::Transport {
 public:
  evco::IoResult receive(std::span<char> buffer) noexcept override {
    if (queue_.empty()) return {.would_block = !is_shut_down_, .eof = is_shut_down_};
    const std::size_t count = std::min(buffer.size(), queue_.size());
    std::copy_n(queue_.begin(), count, buffer.begin());
    queue_.erase(queue_.begin(), queue_.begin() + static_cast<std::ptrdiff_t>(count));
    on_ready_();  // A blocked send can continue.
    return {.bytes = count};
  }

  evco::IoResult send(std::span<const iovec> parts) noexcept override {
    const std::size_t old_size = queue_.size();
    try {
      for (const iovec& part : parts) {
        const auto* const bytes = static_cast<const char*>(part.iov_base);
        const std::size_t count = std::min(part.iov_len, kCapacity - queue_.size());
        queue_.insert(queue_.end(), bytes, bytes + count);
      }
    } catch (const std::bad_alloc&) {
      return {.error = std::make_error_code(std::errc::not_enough_memory)};
    }
    const std::size_t count = queue_.size() - old_size;
    if (count != 0) on_ready_();  // A blocked receive can continue.
    return {.bytes = count, .would_block = count < evco::get_total_size(parts)};
  }

  evco::IoResult shutdown_write() noexcept override {
    is_shut_down_ = true;
    on_ready_();
    return {};
  }

  void abort() noexcept override {}  // There is no peer to notify.

  void set_ready_callback(const evco::ReadyCallback& callback) noexcept override {
    on_ready_ = callback;
  }

  std::string get_name() const override { return "the echo transport"; }

 private:
  static constexpr std::size_t kCapacity = 4096;

  std::deque<char> queue_;
  evco::ReadyCallback on_ready_;
  bool is_shut_down_ = false;
};
// [/transport]

// [use]
evco::Task<std::string> send_and_receive_line(std::string line) {
  evco::Stream stream = evco::Stream::from_transport(std::make_unique<EchoTransport>());
  co_await stream.write(line, "\n");
  co_return std::string((co_await stream.read_line()).value());
}
// [/use]
