#pragma once

#include <evco/net/transport/transport.h>
#include <evco/runtime/base/descriptor.h>

#include <memory>

namespace evco::detail {

/// The transport of a connected, non-blocking TCP or Unix socket.
std::unique_ptr<Transport> make_socket_transport(Descriptor socket, bool is_tcp);

}  // namespace evco::detail
