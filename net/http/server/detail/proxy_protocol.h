#pragma once

#include <evco/net/address/address.h>

#include <cstddef>
#include <optional>
#include <string_view>

namespace evco::http::detail {

struct ProxyHeader {
  std::size_t size = 0;
  /// Empty if the proxy reports no IP addresses, as for its own health checks.
  Address source{};
  Address destination{};
};

/// Parses haproxy's PROXY protocol, version 1 or 2, at the start of `input`. Returns nullopt if it
/// needs more input.
///
/// Throws: std::runtime_error as soon as `input` cannot be the start of a valid header.
std::optional<ProxyHeader> parse_proxy_header(std::string_view input);

}  // namespace evco::http::detail
