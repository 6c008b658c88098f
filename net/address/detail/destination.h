#pragma once

#include <evco/net/address/address.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace evco::detail {

/// The validated `host_and_port` argument of `connect` or `resolve`.
struct Destination {
  /// Throws: std::invalid_argument.
  static Destination parse(std::string_view text);

  /// In lower case. Empty for an IP address or a Unix socket.
  std::string name;
  std::uint16_t port = 0;
  /// The addresses, if they need no lookup.
  std::vector<Address> literal_addresses;
};

}  // namespace evco::detail
