#pragma once

#include <evco/net/transport/network.h>
#include <evco/runtime/base/descriptor.h>

#include <memory>

// The operating system's DatagramTransport. The functions throw std::system_error.
namespace evco::detail {

/// Takes the arguments of `Network::bind_udp`.
std::unique_ptr<DatagramTransport> open_udp_transport(const Address& local, const Address& peer,
                                                      const UdpOptions& options);

std::unique_ptr<DatagramTransport> adopt_udp_transport(Descriptor socket,
                                                       const UdpOptions& options);

}  // namespace evco::detail
