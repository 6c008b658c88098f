#include <evco/net/address/detail/address_text.h>
#include <evco/net/address/detail/destination.h>

#include <algorithm>
#include <format>
#include <stdexcept>

namespace evco::detail {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// No top-level domain is a number, so `10.0.0` is a malformed address and is not looked up.
bool is_numeric_host(std::string_view host) {
  const std::string_view last_label = host.substr(host.rfind('.') + 1);
  return host.contains(':') || (!last_label.empty() && std::ranges::all_of(last_label, is_digit));
}

}  // namespace

Destination Destination::parse(std::string_view text) {
  if (has_unix_prefix(text)) return {.literal_addresses = {Address::parse(text)}};
  const auto [host, port] = split_host_and_port(text);
  if (is_numeric_host(host)) return {.port = port, .literal_addresses = {Address(host, port)}};

  Destination destination{.name = to_lower_case(host), .port = port};
  const std::string name = canonicalize_host(host);
  if (const char* const violation = validate_host_name(name)) {
    throw std::invalid_argument(
        std::format("Address: host name ({}) {}", quote_for_error(name), violation));
  }
  // RFC 6761: these names are not sent to a DNS server.
  if (name == "localhost" || name.ends_with(".localhost")) {
    destination.literal_addresses = {Address("127.0.0.1", port), Address("::1", port)};
  }
  return destination;
}

}  // namespace evco::detail
