#pragma once

#include <evco/net/address/address.h>
#include <evco/net/socket/socket_options.h>
#include <evco/runtime/base/descriptor.h>

#include <cstddef>
#include <string>

// Each of these throws std::system_error.
namespace evco::detail {

/// Opens a non-blocking, close-on-exec socket, dual-stack if it is IPv6. `operation` is the prefix
/// of the error message.
Descriptor open_socket(int family, int type, const std::string& operation);

/// Checks that a caller's descriptor is a socket of `type`, and makes it non-blocking and
/// close-on-exec.
void adopt_socket(int socket, int type);

/// Whether `address` is 0.0.0.0 or [::].
bool is_wildcard_address(const Address& address);

/// Whether the kernel selected the unused port of `peer` as the source port, and so connected
/// `socket` to itself.
bool is_self_connected(int socket, const Address& local, const Address& peer);

void bind_and_listen(int socket, const Address& address, int backlog);

void set_socket_option(int socket, int level, int name, int value);
int get_socket_option(int socket, int level, int name);

/// A size of zero keeps the kernel's default.
void set_buffer_sizes(int socket, std::size_t send_bytes, std::size_t receive_bytes);

/// The connections that a listening TCP socket accepts inherit these.
void apply_options(int socket, Address::Family family, const SocketOptions& options);

}  // namespace evco::detail
