#pragma once

#include <evco/net/socket/detail/bound_socket.h>

#include <memory>

namespace evco::detail {

/// The unique handle of a BoundSocket, which it closes on destruction and assignment. Operations
/// share the state, and may outlive the handle.
class SocketHandle {
 public:
  explicit SocketHandle(std::shared_ptr<BoundSocket> socket) noexcept;
  SocketHandle(SocketHandle&&) noexcept = default;
  SocketHandle& operator=(SocketHandle other) noexcept {
    socket_.swap(other.socket_);
    return *this;
  }
  ~SocketHandle() { close(); }

  /// Throws: std::logic_error that names `function` if the handle was moved from.
  const std::shared_ptr<BoundSocket>& get_socket(const char* function) const {
    if (!socket_) [[unlikely]]
      throw_moved_from(function);
    return socket_;
  }

  void close() noexcept;

 private:
  [[noreturn]] static void throw_moved_from(const char* function);

  std::shared_ptr<BoundSocket> socket_;
};

}  // namespace evco::detail
