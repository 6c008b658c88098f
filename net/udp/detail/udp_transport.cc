#include <evco/net/address/detail/native_address.h>
#include <evco/net/socket/detail/socket.h>
#include <evco/net/udp/detail/packet_info.h>
#include <evco/net/udp/detail/udp_transport.h>
#include <evco/runtime/base/buffer_slice.h>
#include <evco/runtime/base/errors.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <format>
#include <new>
#include <utility>
#include <vector>

namespace evco::detail {
namespace {

DatagramResult to_datagram_result(int system_call_result) noexcept {
  if (system_call_result < 0) return {.error = {errno, std::system_category()}};
  return {.count = static_cast<std::size_t>(system_call_result)};
}

/// The arguments of recvmmsg and sendmmsg are kept from one call to the next, and grow with the
/// batches, so that an idle socket stays small.
class UdpTransport final : public DatagramTransport {
 public:
  UdpTransport(Address address, Descriptor socket, std::size_t max_datagram)
      : DatagramTransport(std::move(address), std::move(socket)),
        max_datagram_bytes_(std::min<std::size_t>(max_datagram, 65535)) {
    if (is_wildcard_) enable_packet_info(get_descriptor(), get_local_address().family());
  }

  DatagramResult receive(std::span<Datagram> datagrams) override {
    prepare_receive_slots(datagrams.size());
    const DatagramResult result = to_datagram_result(
        recvmmsg(get_descriptor(), receive_headers_.data(), datagrams.size(), 0, nullptr));
    used_slot_count_ = result.count;
    for (std::size_t index = 0; index < result.count; ++index) {
      mmsghdr& header = receive_headers_[index];
      ReceiveSlot& slot = receive_slots_[index];
      Datagram& datagram = datagrams[index];
      try {
        datagram.data = slot.buffer.slice_or_copy(0, header.msg_len);
      } catch (const std::bad_alloc&) {
        datagram.data = slot.buffer.slice(0, header.msg_len);
      }
      slot.peer.size = header.msg_hdr.msg_namelen;
      datagram.peer = slot.peer.size != 0 ? slot.peer.to_address() : Address();
      datagram.local = get_destination_address(header.msg_hdr, get_local_address());
      datagram.truncated = (header.msg_hdr.msg_flags & MSG_TRUNC) != 0;
    }
    return result;
  }

  DatagramResult send(std::span<const OutgoingDatagram> datagrams) override {
    if (send_headers_.size() < datagrams.size()) {
      send_slots_.resize(datagrams.size());
      send_headers_.resize(datagrams.size());
    }
    for (std::size_t index = 0; index < datagrams.size(); ++index) {
      prepare_send(datagrams[index], send_slots_[index], send_headers_[index].msg_hdr);
    }
    const msghdr& first = send_headers_.front().msg_hdr;
    if (datagrams.size() == 1 && first.msg_controllen == 0) {
      // The kernel copies less in for sendto than for sendmmsg.
      const ssize_t byte_count =
          sendto(get_descriptor(), first.msg_iov->iov_base, first.msg_iov->iov_len, MSG_NOSIGNAL,
                 static_cast<sockaddr*>(first.msg_name), first.msg_namelen);
      return to_datagram_result(byte_count < 0 ? -1 : 1);
    }
    return to_datagram_result(
        sendmmsg(get_descriptor(), send_headers_.data(), datagrams.size(), MSG_NOSIGNAL));
  }

 private:
  struct ReceiveSlot {
    SharedBuffer buffer;  // Not zeroed, so only the pages that datagrams reach become resident.
    iovec bytes;
    NativeAddress peer;
    alignas(cmsghdr) std::array<char, kReceiveControlBytes> control;
  };

  struct SendSlot {
    iovec bytes;
    NativeAddress peer;
    alignas(cmsghdr) std::array<char, kSendControlBytes> control;
  };

  /// Resets the slots that the last call used, and replaces the buffers that slices still share.
  void prepare_receive_slots(std::size_t slot_count) {
    if (receive_slots_.size() < slot_count) {
      receive_headers_.reserve(slot_count);
      receive_slots_.resize(slot_count);
      receive_headers_.resize(slot_count);
      used_slot_count_ = slot_count;
    }
    for (std::size_t index = 0; index < used_slot_count_; ++index) {
      ReceiveSlot& slot = receive_slots_[index];
      if (!slot.buffer.is_unique()) slot.buffer = SharedBuffer(max_datagram_bytes_);
      slot.bytes = {slot.buffer.data(), max_datagram_bytes_};
      receive_headers_[index].msg_hdr = {.msg_name = slot.peer.get(),
                                         .msg_namelen = sizeof(slot.peer.storage),
                                         .msg_iov = &slot.bytes,
                                         .msg_iovlen = 1,
                                         .msg_control = slot.control.data(),
                                         .msg_controllen = is_wildcard_ ? slot.control.size() : 0};
    }
  }

  void prepare_send(const OutgoingDatagram& datagram, SendSlot& slot, msghdr& message) const {
    slot.bytes = {const_cast<char*>(datagram.data.data()), datagram.data.size()};
    message = {.msg_iov = &slot.bytes, .msg_iovlen = 1, .msg_control = slot.control.data()};
    if (datagram.peer->family() != Address::Family::kNone) {
      slot.peer = NativeAddress(*datagram.peer);
      message.msg_name = slot.peer.get();
      message.msg_namelen = slot.peer.size;
    }
    if (is_wildcard_ && datagram.local->is_ip()) set_source_address(message, *datagram.local);
  }

  const bool is_wildcard_ = is_wildcard_address(get_local_address());
  const std::size_t max_datagram_bytes_;
  std::vector<mmsghdr> receive_headers_;
  std::vector<ReceiveSlot> receive_slots_;
  std::size_t used_slot_count_ = 0;
  std::vector<mmsghdr> send_headers_;
  std::vector<SendSlot> send_slots_;
};

void apply_udp_options(int socket, const UdpOptions& options) {
  if (options.reuse_port) set_socket_option(socket, SOL_SOCKET, SO_REUSEPORT, 1);
  if (options.broadcast) set_socket_option(socket, SOL_SOCKET, SO_BROADCAST, 1);
  set_buffer_sizes(socket, options.send_buffer, options.receive_buffer);
}

}  // namespace

std::unique_ptr<DatagramTransport> open_udp_transport(const Address& local, const Address& peer,
                                                      const UdpOptions& options) {
  const NativeAddress native(peer.is_ip() ? peer : local);
  const std::string operation =
      peer.is_ip() ? std::format("connect to {}", peer) : std::format("bind to {}", local);
  Descriptor socket = open_socket(native.get_family(), SOCK_DGRAM, operation);
  apply_udp_options(socket.get(), options);
  const int result = peer.is_ip() ? ::connect(socket.get(), native.get(), native.size)
                                  : ::bind(socket.get(), native.get(), native.size);
  if (result != 0) throw_errno(operation);
  Address address = get_socket_address(socket.get());
  // `socket` holds the peer's port during the second attempt, which therefore gets another.
  if (is_self_connected(socket.get(), address, peer)) {
    return open_udp_transport(local, peer, options);
  }
  return std::make_unique<UdpTransport>(std::move(address), std::move(socket),
                                        options.max_datagram);
}

std::unique_ptr<DatagramTransport> adopt_udp_transport(Descriptor socket,
                                                       const UdpOptions& options) {
  adopt_socket(socket.get(), SOCK_DGRAM);
  apply_udp_options(socket.get(), options);
  return std::make_unique<UdpTransport>(get_socket_address(socket.get()), std::move(socket),
                                        options.max_datagram);
}

}  // namespace evco::detail
