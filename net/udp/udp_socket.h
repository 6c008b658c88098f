#pragma once

#include <evco/net/address/address.h>
#include <evco/net/socket/datagram.h>
#include <evco/net/socket/detail/socket_handle.h>
#include <evco/net/socket/socket_options.h>
#include <evco/net/transport/network.h>
#include <evco/net/udp/detail/udp_operations.h>
#include <evco/runtime/base/bytes.h>
#include <evco/runtime/base/descriptor.h>

#include <memory>
#include <span>

namespace evco {

/// A UDP socket. It receives up to 32 datagrams per system call. A send is a system call, and waits
/// only if the kernel's buffer is full. Destroying the socket closes it.
///
///   UdpSocket socket = UdpSocket::bind("127.0.0.1:7000");
///   const Datagram request = co_await socket.receive();
///   co_await socket.reply(request, "pong");
///
/// Throws: every operation throws `std::system_error`, with the operation and the address in its
/// message, and `Errc::closed` after `close`. The socket stays usable after any other error.
/// Thread safety: one receiver at a time (a second throws `std::logic_error`), and any number of
/// senders. The loop that first uses it owns it; an operation on another loop runs on the owner and
/// returns. It may be created, closed and destroyed on any thread, even after its runtime.
/// Cancellation: a cancelled operation has had no effect, except as `send_many` says. Datagrams
/// that a combinator does not deliver are returned by the next receive.
class UdpSocket {
 public:
  /// Binds on the current task's Network. Port 0 selects an unused port. `[::]` receives IPv4 too.
  static UdpSocket bind(const Address& address, const UdpOptions& options = {});

  /// Returns a socket on an unused port that exchanges datagrams only with `peer`. If no socket is
  /// bound there, a later receive or send throws ECONNREFUSED.
  static UdpSocket connect(const Address& peer, const UdpOptions& options = {});

  /// Takes ownership of a datagram socket that is bound or connected, such as an inherited one.
  static UdpSocket from_descriptor(Descriptor socket, const UdpOptions& options = {});

  /// Waits for a Datagram, which may be empty.
  detail::ReceiveDatagramOperation receive() {
    return detail::ReceiveDatagramOperation(handle_.get_socket("UdpSocket::receive"));
  }

  /// Waits for a datagram, and returns a DatagramBatch of it and those that arrived with it. The
  /// batch may be modified and passed to `reply_many`. The socket keeps a reference to it until the
  /// next receive, so the result may also be stored as a `std::span<Datagram>`.
  detail::ReceiveBatchOperation receive_many() {
    return detail::ReceiveBatchOperation(handle_.get_socket("UdpSocket::receive_many"));
  }

  // Each send returns the number of datagrams that the kernel accepted. It owns temporary bytes.
  // Variables must stay valid during the wait, unless the send is spawned, which copies them.

  /// Sends to the connected peer.
  ///
  /// Throws: EMSGSIZE if `data` does not fit in one datagram.
  template <Bytes Data>
  detail::SendDatagramsOperation send(Data&& data) {
    return send_to(std::forward<Data>(data), Address());
  }

  /// As `send`, to `peer`.
  template <Bytes Data>
  detail::SendDatagramsOperation send_to(Data&& data, const Address& peer) {
    return keep_temporary_bytes<Data>([&] {
      return detail::SendDatagramsOperation(handle_.get_socket("UdpSocket::send_to"),
                                            to_string_view(data), peer, Address(),
                                            detail::UndeliverablePolicy::kThrow);
    });
  }

  /// Sends to the source of `request` from the address that it was sent to, which `send_to` does
  /// not guarantee on a wildcard socket. A source address can be forged, so a reply to one that is
  /// unreachable is dropped and does not throw.
  template <Bytes Data>
  detail::SendDatagramsOperation reply(const Datagram& request, Data&& data) {
    return keep_temporary_bytes<Data>([&] {
      return detail::SendDatagramsOperation(handle_.get_socket("UdpSocket::reply"),
                                            to_string_view(data), request.peer, request.local,
                                            detail::UndeliverablePolicy::kDrop);
    });
  }

  /// Sends the datagrams in order, up to 32 per system call.
  ///
  /// Throws: the error of the first that fails, with its position. Those before it were sent.
  /// Cancellation: those that were sent before it had to wait stay sent.
  detail::SendDatagramsOperation send_many(std::span<const Datagram> datagrams) {
    return {handle_.get_socket("UdpSocket::send_many"), datagrams,
            detail::UndeliverablePolicy::kThrow};
  }

  /// `send_many` that drops what `reply` drops.
  detail::SendDatagramsOperation reply_many(std::span<const Datagram> datagrams) {
    return {handle_.get_socket("UdpSocket::reply_many"), datagrams,
            detail::UndeliverablePolicy::kDrop};
  }

  /// Returns the bound address, with the port that the kernel selected for port 0.
  const Address& local_address() const;

  /// The descriptor, for options such as multicast membership. -1 once closed, or if the Network
  /// uses none.
  int native_handle() const;

  /// Closes the socket and fails the waiting operations. The address is free when it returns.
  void close() noexcept { handle_.close(); }

 private:
  UdpSocket(std::unique_ptr<DatagramTransport> transport, const Address& peer);

  detail::SocketHandle handle_;
};

}  // namespace evco
