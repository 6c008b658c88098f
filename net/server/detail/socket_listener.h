#pragma once

#include <evco/net/transport/network.h>
#include <evco/runtime/base/descriptor.h>

#include <memory>

// The operating system's ListenerTransport. The functions throw as `Listener::bind` and
// `Listener::from_descriptor` do.
namespace evco::detail {

std::unique_ptr<ListenerTransport> open_socket_listener(const Address& address,
                                                        const ListenOptions& options);

std::unique_ptr<ListenerTransport> adopt_socket_listener(Descriptor socket,
                                                         const SocketOptions& options);

}  // namespace evco::detail
