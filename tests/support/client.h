#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace evco::test {

struct ClientOptions {
  /// SO_RCVBUF, so that back-pressure starts early. Zero keeps the kernel's default.
  int receive_buffer = 0;
  bool ipv6 = false;
};

/// A blocking TCP connection to a loopback port, independent of evco.
///
/// Throws: std::system_error for a reset, and with `timed_out` after `kWaitTimeout` with no
/// progress. Thread safety: one thread may send while another reads.
class Client {
 public:
  explicit Client(std::uint16_t port, const ClientOptions& options = {});
  Client(Client&& other) noexcept;
  Client& operator=(Client other) noexcept;
  ~Client();

  void send(std::string_view bytes);

  /// Sends as many bytes as the kernel accepts within `timeout`, and returns their count.
  std::size_t send_some(std::string_view bytes, std::chrono::milliseconds timeout);

  /// Returns 1 to `max_size` bytes, or an empty string at end of stream.
  std::string read_some(std::size_t max_size = 256 * 1024);

  /// Returns `count` bytes, or fewer if the stream ends first.
  std::string read(std::size_t count);

  /// Returns the next line without its "\n" but with any "\r", or nullopt at end of stream.
  std::optional<std::string> read_line();

  std::string read_to_end();

  /// Returns whether input, end of stream or a reset arrives within `timeout`.
  bool wait_readable(std::chrono::milliseconds timeout);

  void shutdown_write();
  void close() noexcept;

  /// Closes with a TCP reset.
  void reset() noexcept;

  int native_handle() const noexcept { return socket_; }

 private:
  Client() = default;

  bool wait_for_event(short event, std::chrono::milliseconds timeout) const;
  bool receive(std::size_t max_size);
  std::string consume_input(std::size_t count);
  std::string_view get_unread_input() const {
    return std::string_view(input_).substr(consumed_size_);
  }

  int socket_ = -1;
  std::string input_;
  std::size_t consumed_size_ = 0;
};

/// Returns a loopback port that was unused during the call, for a program that cannot bind port 0.
std::uint16_t find_unused_port();

}  // namespace evco::test
