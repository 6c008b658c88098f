#include <evco/net/address/detail/native_address.h>
#include <evco/net/udp/detail/udp_core.h>
#include <evco/net/udp/detail/udp_transport.h>
#include <evco/net/udp/udp_socket.h>

#include <format>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace evco {
namespace {

void validate_udp_options(std::string_view function, const UdpOptions& options) {
  if (options.max_datagram != 0) return;
  throw std::invalid_argument(std::format("{}: max_datagram (0) must be at least 1", function));
}

std::unique_ptr<DatagramTransport> bind_udp(std::string_view function, const Address& local,
                                            const Address& peer, const UdpOptions& options) {
  validate_udp_options(function, options);
  if (!local.is_ip() && !peer.is_ip()) {
    throw std::invalid_argument(std::format("{}: address ({}) must be an IP address", function,
                                            local == Address() ? peer : local));
  }
  if (const auto network = get_current_network()) return network->bind_udp(local, peer, options);
  return detail::open_udp_transport(local, peer, options);
}

}  // namespace

UdpSocket::UdpSocket(std::unique_ptr<DatagramTransport> transport, const Address& peer)
    : handle_(std::make_shared<detail::UdpCore>(std::move(transport), peer)) {}

UdpSocket UdpSocket::bind(const Address& address, const UdpOptions& options) {
  return {bind_udp("UdpSocket::bind", address, {}, options), {}};
}

UdpSocket UdpSocket::connect(const Address& peer, const UdpOptions& options) {
  return {bind_udp("UdpSocket::connect", {}, peer, options), peer};
}

UdpSocket UdpSocket::from_descriptor(Descriptor socket, const UdpOptions& options) {
  validate_udp_options("UdpSocket::from_descriptor", options);
  detail::NativeAddress peer;
  const bool is_connected = getpeername(socket.get(), peer.get(), &peer.size) == 0;
  return {detail::adopt_udp_transport(std::move(socket), options),
          is_connected ? peer.to_address() : Address()};
}

const Address& UdpSocket::local_address() const {
  return handle_.get_socket("UdpSocket::local_address")->get_local_address();
}

int UdpSocket::native_handle() const {
  return handle_.get_socket("UdpSocket::native_handle")->get_descriptor();
}

}  // namespace evco
