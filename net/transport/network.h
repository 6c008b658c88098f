#pragma once

#include <evco/net/address/address.h>
#include <evco/net/address/resolve_options.h>
#include <evco/net/socket/bound_transport.h>
#include <evco/net/socket/datagram.h>
#include <evco/net/socket/socket_options.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/task/task_local.h>
#include <evco/runtime/task/work.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace evco {

class Stream;

/// The endpoint under a Listener. No call blocks.
class ListenerTransport : public BoundTransport {
 public:
  /// Returns the first connection of the backlog, or an empty Stream and sets `error`:
  /// `std::errc::operation_would_block` if the backlog is empty, and otherwise as accept(2) does.
  virtual Stream accept(std::error_code& error) = 0;

  /// Changes `ListenOptions::backlog`.
  virtual void set_backlog(int backlog) = 0;

 protected:
  using BoundTransport::BoundTransport;
};

/// A datagram to send. Its bytes and addresses are valid only during the call.
struct OutgoingDatagram {
  /// The payload.
  std::string_view data;
  const Address* peer;   ///< Never null. Empty for the connected peer.
  const Address* local;  ///< Never null. Empty if the transport selects the source address.
};

/// The result of one call on a DatagramTransport: a positive `count`, or an `error`.
struct DatagramResult {
  /// The number of datagrams that were transferred.
  std::size_t count = 0;
  /// `std::errc::operation_would_block` if the transport is not ready.
  std::error_code error{};
};

/// The endpoint under a UdpSocket. No call blocks.
class DatagramTransport : public BoundTransport {
 public:
  /// The maximum size of the spans below. They are never empty.
  static constexpr std::size_t kMaxBatchSize = 32;

  /// Assigns the received datagrams to a prefix of `datagrams`, truncated to
  /// `UdpOptions::max_datagram`. A shorter prefix than the whole means that none is left.
  virtual DatagramResult receive(std::span<Datagram> datagrams) = 0;

  /// Sends a prefix of `datagrams`. An error is that of the first datagram.
  virtual DatagramResult send(std::span<const OutgoingDatagram> datagrams) = 0;

 protected:
  using BoundTransport::BoundTransport;
};

/// A replacement for the operating system's network under `connect`, `Listener::bind`,
/// `UdpSocket::bind`, `UdpSocket::connect` and `resolve`. Select it with `with_network`. Each
/// function throws what the one that calls it documents.
///
/// Thread safety: it is called from every loop that runs one of its tasks.
class Network {
 public:
  virtual ~Network() = default;

  /// `local` is empty unless the caller is `connect_from`.
  virtual Task<Stream> connect(Address local, Address peer, SocketOptions options) = 0;

  /// Returns a transport that accepts connections to `local`.
  virtual std::unique_ptr<ListenerTransport> listen(const Address& local,
                                                    const ListenOptions& options) = 0;

  /// Exactly one of the addresses is an IP address: `local` for `UdpSocket::bind`, `peer` for
  /// `UdpSocket::connect`. The other is empty.
  virtual std::unique_ptr<DatagramTransport> bind_udp(const Address& local, const Address& peer,
                                                      const UdpOptions& options) = 0;

  /// Returns the addresses of `name` with `port`, in order of preference, or none if there is no
  /// such host. `name` is a valid host name in lower case, with its trailing dot if it had one. IP
  /// addresses and `localhost` do not reach this function.
  virtual Task<std::vector<Address>> resolve(std::string name, std::uint16_t port,
                                             ResolveOptions options) = 0;
};

namespace detail {
extern const TaskLocal<std::shared_ptr<Network>> kCurrentNetwork;
}

/// Returns the running task's network. Null stands for the operating system's, and is also
/// returned outside a task.
std::shared_ptr<Network> get_current_network() noexcept;

/// Runs `work`, and every task that it starts, on `network`; null selects the operating system's.
/// A socket stays on the network on which it was created.
///
/// Cancellation: propagates to `work`.
template <class W, class... Args>
  requires Work<W, Args...>
Task<WorkResult<W, Args...>> with_network(std::shared_ptr<Network> network, W&& work,
                                          Args&&... args) {
  return detail::kCurrentNetwork.with(std::move(network), std::forward<W>(work),
                                      std::forward<Args>(args)...);
}

}  // namespace evco
