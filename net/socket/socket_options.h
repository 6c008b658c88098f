#pragma once

#include <evco/runtime/base/clock.h>

#include <chrono>
#include <cstddef>

namespace evco {

/// Options of a connection's socket. Those of TCP do not apply to a Unix socket.
struct SocketOptions {
  /// TCP_NODELAY. Streams coalesce small writes themselves, so Nagle's algorithm only adds delay.
  bool no_delay = true;

  /// SO_KEEPALIVE: probes an idle peer after `keep_alive_idle`, and fails the connection after
  /// another minute with no response.
  bool keep_alive = true;
  /// The idle time before the first keep-alive probe.
  Delay keep_alive_idle = std::chrono::seconds(60);

  /// SO_SNDBUF and SO_RCVBUF, in bytes. Zero keeps the kernel's automatic tuning.
  std::size_t send_buffer = 0;
  /// SO_RCVBUF, in bytes. Zero keeps the kernel's automatic tuning.
  std::size_t receive_buffer = 0;

  /// TCP_NOTSENT_LOWAT: the unsent bytes that the kernel accepts. A small limit
  /// lets back-pressure and the write timeout see a slow reader's progress.
  std::size_t unsent_limit = 128 * 1024;
};

/// The settings of a Listener.
struct ListenOptions {
  /// The maximum number of connections waiting to be accepted, capped at net.core.somaxconn.
  int backlog = 4096;

  /// SO_REUSEPORT: lets a new process listen on the port while the old one drains. Without it a
  /// port that is in use is an error.
  bool reuse_port = false;

  /// For the accepted connections.
  SocketOptions socket{};
};

/// The settings of a UdpSocket.
struct UdpOptions {
  /// A longer datagram is truncated to this size and marked `truncated`. The default fits any.
  std::size_t max_datagram = 65535;

  /// SO_REUSEPORT: the kernel distributes peers over the sockets that share the port, such as one
  /// on each loop. Without it a port that is in use is an error.
  bool reuse_port = false;

  /// SO_BROADCAST: allows sending to a broadcast address.
  bool broadcast = false;

  /// SO_SNDBUF and SO_RCVBUF, in bytes. Zero keeps the kernel's defaults.
  std::size_t send_buffer = 0;
  /// SO_RCVBUF, in bytes. Zero keeps the kernel's default.
  std::size_t receive_buffer = 0;
};

}  // namespace evco
