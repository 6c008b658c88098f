#include <arpa/inet.h>
#include <evco/net/address/address.h>
#include <evco/net/address/detail/address_text.h>
#include <evco/runtime/base/parse_integer.h>
#include <net/if.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace evco {
namespace {

using detail::kUnixPrefix;
using detail::trim;

[[noreturn]] void throw_invalid_address(std::string_view parameter, std::string_view value,
                                        std::string_view constraint) {
  throw std::invalid_argument(
      std::format("Address: {} ({}) {}", parameter, detail::quote_for_error(value), constraint));
}

}  // namespace

HostAndPort split_host_and_port(std::string_view text) {
  text = trim(text);
  if (text.contains("://")) throw_invalid_address("text", text, "must be HOST:PORT, not a URL");
  const std::size_t colon_index = text.rfind(':');
  if (colon_index == std::string_view::npos || text.ends_with(']')) {
    throw_invalid_address("text", text, "must be HOST:PORT");
  }
  const std::string_view host_text = trim(text.substr(0, colon_index));
  const std::string_view host = trim(detail::strip_brackets(host_text));
  if (host == host_text && host.contains(':')) {
    throw_invalid_address("text", text, "needs brackets around an IPv6 address, as in [::1]:80");
  }
  if (host.empty()) {
    throw_invalid_address("text", text, "must have a host; 0.0.0.0 is every IPv4 interface");
  }
  const auto port = parse_integer<std::uint16_t>(trim(text.substr(colon_index + 1)));
  if (!port) throw_invalid_address("text", text, "must have a port from 0 to 65535");
  return {host, *port};
}

Address::Address(std::string_view host, std::uint16_t port) : port_(port) {
  host = detail::strip_brackets(trim(host));
  if (detail::to_lower_case(host) == "localhost") host = "127.0.0.1";
  if (host.contains('\0')) throw_invalid_address("host", host, "must not contain NUL");

  const std::size_t zone_index = host.find('%');
  const std::string ip(host.substr(0, zone_index));
  if (zone_index == std::string_view::npos && inet_pton(AF_INET, ip.c_str(), ip_.data()) == 1) {
    family_ = Family::kIpv4;
  } else if (inet_pton(AF_INET6, ip.c_str(), ip_.data()) == 1) {
    family_ = Family::kIpv6;
  } else {
    throw_invalid_address("host", host, "must be an IP address or localhost");
  }
  if (zone_index != std::string_view::npos) {
    const std::string zone(host.substr(zone_index + 1));
    const auto interface_index = parse_integer<std::uint32_t>(zone);
    scope_id_ = interface_index ? *interface_index : if_nametoindex(zone.c_str());
    if (scope_id_ == 0) throw_invalid_address("host", host, "must name a network interface");
  }
}

Address Address::parse(std::string_view text) {
  text = trim(text);
  if (!detail::has_unix_prefix(text)) {
    const auto [host, port] = split_host_and_port(text);
    return {host, port};
  }
  const std::string_view path = trim(text.substr(kUnixPrefix.size()));
  constexpr std::size_t kMaxPathBytes = sizeof(sockaddr_un::sun_path) - 1;
  if (path.empty()) throw_invalid_address("text", text, "must have a path");
  if (path.contains('\0')) throw_invalid_address("path", path, "must not contain NUL");
  if (path.size() > kMaxPathBytes) {
    throw_invalid_address("path", path, std::format("must have at most {} bytes", kMaxPathBytes));
  }
  Address address;
  address.family_ = Family::kUnix;
  address.path_ = std::make_shared<const std::string>(path);
  return address;
}

std::string Address::host() const {
  if (!is_ip()) return std::string(get_path());
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family_ == Family::kIpv4 ? AF_INET : AF_INET6, ip_.data(), text.data(), text.size());
  return scope_id_ != 0 ? std::format("{}%{}", text.data(), scope_id_) : text.data();
}

std::string Address::to_string() const {
  switch (family_) {
    case Family::kIpv4:
      return std::format("{}:{}", host(), port_);
    case Family::kIpv6:
      return std::format("[{}]:{}", host(), port_);
    case Family::kUnix:
      return std::format("{}{}", kUnixPrefix, get_path());
    case Family::kNone:
      break;
  }
  return "(no address)";
}

bool Address::operator==(const Address& other) const noexcept {
  return family_ == other.family_ && port_ == other.port_ && scope_id_ == other.scope_id_ &&
         ip_ == other.ip_ && get_path() == other.get_path();
}

}  // namespace evco

std::size_t std::hash<evco::Address>::operator()(const evco::Address& address) const noexcept {
  if (!address.is_ip()) return std::hash<std::string_view>()(address.get_path());
  const std::uint64_t fields = (std::uint64_t{address.scope_id_} << 32) |
                               (std::uint64_t{address.port_} << 8) |
                               static_cast<std::uint8_t>(address.family_);
  std::array<char, sizeof(fields) + sizeof(address.ip_)> bytes{};
  std::memcpy(bytes.data(), &fields, sizeof(fields));
  std::ranges::copy(address.ip_, bytes.begin() + sizeof(fields));
  return std::hash<std::string_view>()({bytes.data(), bytes.size()});
}
