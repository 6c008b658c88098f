#pragma once

#include <evco/net/tls/detail/openssl.h>

#include <string>
#include <string_view>

namespace evco::detail {

/// Requires the server's certificate to match `name`, a host name or an IP address. A host name is
/// also sent as SNI.
///
/// Throws: std::invalid_argument if `name` is neither.
void set_expected_server_name(SSL& session, std::string_view name);

/// Returns the name passed to `set_expected_server_name`, in canonical form.
std::string get_expected_server_name(SSL& session);

}  // namespace evco::detail
