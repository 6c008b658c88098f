#pragma once

// Plain loopback sockets, for the programs that use no runtime.

#include <cstdint>
#include <utility>

namespace bench {

/// Returns `result`, or throws the std::system_error for errno if it is negative.
int check_syscall(int result, const char* call);

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(Descriptor&&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

enum class Transport : std::uint8_t { kTcp, kUdp };

/// A non-blocking TCP listener. The sockets it accepts inherit its `TCP_NODELAY`.
Descriptor listen_on_loopback(std::uint16_t port);

/// A non-blocking socket, with `TCP_NODELAY`. Its connection may still be in progress.
Descriptor connect_to_loopback(Transport transport, std::uint16_t port);

std::uint16_t get_local_port(const Descriptor& socket);

}  // namespace bench
