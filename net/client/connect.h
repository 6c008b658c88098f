#pragma once

#include <evco/net/address/address.h>
#include <evco/net/dns/resolve.h>
#include <evco/net/socket/socket_options.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/task/task.h>

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

namespace evco {

namespace detail {
Task<Stream> connect_to_host(Address local, std::string host_and_port, SocketOptions options,
                             ResolveOptions resolve_options);
}

/// Connects to a TCP or Unix socket on the current task's Network. It times out after about two
/// minutes; use `with_timeout` for less.
///
/// Throws: std::system_error, such as ECONNREFUSED or TimedOut, with the address in its message.
/// Cancellation: abandons the attempt.
Task<Stream> connect(Address address, SocketOptions options = {});

/// Connects to `name:port`, or to any text that an Address can parse. A name's addresses are tried
/// as in RFC 8305: IPv6 and IPv4 alternately, each 250 ms after the previous one or as soon as one
/// fails. The first connection is returned and the others are closed. `host_and_port` is copied.
///
/// Throws: what `resolve` throws, or a std::system_error that lists each address with its error.
/// Cancellation: abandons the lookup and every attempt.
template <std::convertible_to<std::string_view> Text>
Task<Stream> connect(const Text& host_and_port, SocketOptions options = {},
                     ResolveOptions resolve_options = {}) {
  return detail::connect_to_host({}, std::string(std::string_view(host_and_port)), options,
                                 std::move(resolve_options));
}

/// `connect` from the IP address `local`. Port 0 selects an unused port, and an empty `local` makes
/// it the same as `connect`.
///
/// Throws: also std::invalid_argument unless `local` is an IP address of the family of `peer`, and
/// std::system_error, such as EADDRNOTAVAIL or EADDRINUSE, if it cannot be bound.
Task<Stream> connect_from(Address local, Address peer, SocketOptions options = {});

/// The same by name. Only the name's addresses of the family of `local` are tried.
template <std::convertible_to<std::string_view> Text>
Task<Stream> connect_from(Address local, const Text& host_and_port, SocketOptions options = {},
                          ResolveOptions resolve_options = {}) {
  return detail::connect_to_host(std::move(local), std::string(std::string_view(host_and_port)),
                                 options, std::move(resolve_options));
}

}  // namespace evco
