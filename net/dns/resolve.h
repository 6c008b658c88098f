#pragma once

#include <evco/net/address/address.h>
#include <evco/net/address/resolve_options.h>
#include <evco/runtime/task/task.h>

#include <string_view>
#include <system_error>
#include <type_traits>
#include <vector>

namespace evco {

/// The cause of a failed lookup, as the code of a `std::system_error`.
enum class ResolveErrc {
  not_found = 1,   ///< The name does not exist, or has no address.
  server_failure,  ///< Every server was unreachable, or returned an error or a malformed response.
};

/// Lets `code` convert to a `std::error_code`, and compare with one.
std::error_code make_error_code(ResolveErrc code) noexcept;

/// Returns the addresses of `name:port` on the current task's Network: at least one, in order of
/// preference (RFC 6724). The operating system's network uses /etc/hosts, and DNS with the search
/// list of /etc/resolv.conf; results are cached for their TTL. Text that an Address can parse needs
/// no lookup, and `localhost` is 127.0.0.1 and then ::1. `host_and_port` is copied.
///
/// Throws: std::invalid_argument for malformed arguments, `std::system_error` with a ResolveErrc
/// or EMFILE, or TimedOut if no server responds.
/// Cancellation: abandons the lookup and closes its sockets.
Task<std::vector<Address>> resolve(std::string_view host_and_port, ResolveOptions options = {});

}  // namespace evco

template <>
struct std::is_error_code_enum<evco::ResolveErrc> : std::true_type {};
