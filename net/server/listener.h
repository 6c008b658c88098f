#pragma once

#include <evco/net/address/address.h>
#include <evco/net/server/detail/accept_operation.h>
#include <evco/net/socket/detail/socket_handle.h>
#include <evco/net/socket/socket_options.h>
#include <evco/net/stream/stream.h>
#include <evco/net/transport/network.h>
#include <evco/runtime/base/descriptor.h>

#include <memory>
#include <optional>

namespace evco {

/// A listening TCP or Unix socket. Destroying it closes it.
///
///   Listener listener = Listener::bind("127.0.0.1:7000");
///   Stream client = co_await listener.accept();
///
/// Thread safety: any number of tasks may accept, on any loops. It may be created, closed and
/// destroyed on any thread, with or without a runtime.
class Listener {
 public:
  /// Listens on the current task's Network. Port 0 selects an unused port. `[::]` accepts IPv4
  /// connections too. A Unix socket's file replaces a stale one, never one that is in use, and is
  /// removed on closing unless a duplicate of the descriptor is still open.
  ///
  /// Throws: std::system_error, such as EADDRINUSE, with the address in its message.
  static Listener bind(const Address& address, const ListenOptions& options = {});

  /// Takes ownership of a listening socket, such as descriptor 3 under socket activation.
  ///
  /// Throws: std::system_error if `socket` is anything else.
  static Listener from_descriptor(Descriptor socket, const SocketOptions& options = {});

  /// Waits for a connection, skipping any that failed in the backlog. If the process is out of
  /// descriptors or memory, it reports that to `RuntimeOptions::on_error` and retries.
  ///
  /// Throws: std::system_error(Errc::closed).
  /// Cancellation: accepts nothing. A connection that a combinator does not deliver is returned by
  /// the next accept.
  detail::AcceptOperation accept() {
    return detail::AcceptOperation(handle_.get_socket("Listener::accept"));
  }

  /// Returns a connection if one can be accepted without waiting.
  std::optional<Stream> try_accept();

  /// Changes `ListenOptions::backlog`.
  ///
  /// Throws: std::system_error, with Errc::closed after `close`.
  void set_backlog(int backlog);

  /// Returns the bound address, with the port that the kernel selected for port 0.
  const Address& local_address() const;

  /// The descriptor, to pass to another process. -1 once closed, or if the Network uses none.
  int native_handle() const;

  /// Stops listening and fails the waiting accepts. The address is free when it returns.
  void close() noexcept { handle_.close(); }

 private:
  explicit Listener(std::unique_ptr<ListenerTransport> transport);

  detail::SocketHandle handle_;
};

}  // namespace evco
