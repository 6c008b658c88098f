#pragma once

#include <evco/bench/common/socket.h>
#include <evco/bench/load/connection.h>

#include <cstddef>
#include <span>
#include <vector>

namespace bench {

/// Connections that are watched together, by one epoll instance.
class ConnectionSet {
 public:
  ConnectionSet();

  /// Opens a connection whose index is the size before the call. Invalidates references.
  Connection& open(const Target& target);

  [[nodiscard]] std::size_t size() const { return connections_.size(); }
  Connection& operator[](std::size_t index) { return connections_[index]; }

  /// Waits for input, and returns the indexes of the connections that are readable.
  /// Throws: std::runtime_error after `kResponseTimeout`.
  std::span<const std::size_t> wait_readable();

 private:
  Descriptor epoll_;
  std::vector<Connection> connections_;
  std::vector<std::size_t> readable_;
};

}  // namespace bench
