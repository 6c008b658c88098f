#pragma once

#include <evco/net/socket/datagram.h>
#include <evco/net/socket/detail/bound_socket.h>
#include <evco/net/transport/network.h>
#include <evco/net/udp/detail/udp_operations.h>
#include <evco/runtime/base/intrusive_list.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace evco::detail {

/// The state of a UdpSocket.
///
/// Protocol: that of BoundSocket. Any thread may restore datagrams, so `transport_lock_` also
/// guards the input queue. Everything else runs on the owner loop.
class UdpCore final : public BoundSocket {
 public:
  UdpCore(std::unique_ptr<DatagramTransport> transport, Address peer);

  /// Empty unless the socket is connected.
  const Address& get_peer_address() const noexcept { return peer_address_; }

  /// Returns the number of datagrams that `operation` took, or 0 if it is parked.
  std::size_t receive_or_park(UdpReceiveOperation& operation);
  void withdraw_receiver() noexcept { receiver_ = nullptr; }
  void retain_until_next_receive(std::shared_ptr<void> batch) noexcept {
    last_batch_ = std::move(batch);
  }

  /// Any loop. Moves `datagrams` to the front of the input queue.
  void restore(std::span<Datagram> datagrams) noexcept;

  /// Makes one call on the transport.
  DatagramResult send(std::span<const OutgoingDatagram> datagrams);
  /// Restarts `operation` when the socket is writable or closed.
  void park_sender(SendDatagramsOperation& operation) noexcept;

 private:
  std::size_t try_deliver(UdpReceiveOperation& operation);
  void refill_input();
  void resume_receiver() noexcept;
  void restart_senders() noexcept;
  void update_interest(bool read) noexcept;
  [[noreturn]] void throw_receive_error(std::error_code error) const;

  void on_ready(IoEvents events) noexcept override;
  void on_adopted(Loop& /*loop*/) noexcept override { is_drained_ = false; }
  void retry_waiters() noexcept override;

  const Address peer_address_;

  // The queue is input_[input_begin_, input_end_). It is refilled only when empty, so delivered
  // datagrams leave space at the front for `restore`.
  std::vector<Datagram> input_;
  std::size_t input_begin_ = 0;
  std::size_t input_end_ = 0;

  std::size_t batch_size_ = 2;  // Doubles whenever a receive fills it.
  // The last receive emptied the transport, so the next one waits for a readiness event.
  bool is_drained_ = false;
  std::shared_ptr<void> last_batch_;
  UdpReceiveOperation* receiver_ = nullptr;
  IntrusiveList<SendDatagramsOperation> senders_;
};

}  // namespace evco::detail
