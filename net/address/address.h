#pragma once

#include <evco/runtime/base/assert.h>  // IWYU pragma: keep (it checks the compiler version)

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <format>
#include <memory>
#include <string>
#include <string_view>

namespace evco {

namespace detail {
struct NativeAddress;
}

/// A socket address: an IPv4 or IPv6 address with a port, or the path of a Unix socket. It can be
/// an argument of `std::format` and a key of `std::unordered_map`.
///
/// Thread safety: as `std::string`.
class Address {
 public:
  /// The kind of an address.
  enum class Family : std::uint8_t {
    kNone,  ///< The empty address.
    kIpv4,  ///< An IPv4 address and a port.
    kIpv6,  ///< An IPv6 address and a port.
    kUnix,  ///< The path or abstract name of a Unix domain socket.
  };

  /// The empty address, which an in-memory stream has.
  Address() = default;

  /// Parses `127.0.0.1:80`, `[::1]:80`, `[fe80::1%eth0]:80`, `localhost:80` (which is 127.0.0.1),
  /// `unix:/path`, or `unix:@name` for Linux's abstract names. Other host names need `resolve`, or
  /// `connect`, which resolves them.
  ///
  /// Throws: std::invalid_argument with the text and the violated constraint.
  template <std::convertible_to<std::string_view> Text>
  Address(const Text& text) : Address(parse(text)) {}

  /// The same from a host, where IPv6 needs no brackets, and a port.
  Address(std::string_view host, std::uint16_t port);

  /// The same as the constructor from text.
  static Address parse(std::string_view text);

  /// Returns the kind of the address.
  Family family() const noexcept { return family_; }
  /// Whether the family is IPv4 or IPv6.
  bool is_ip() const noexcept { return family_ == Family::kIpv4 || family_ == Family::kIpv6; }

  /// Zero for a Unix socket.
  std::uint16_t port() const noexcept { return port_; }

  /// The IP address without brackets or port, or a Unix socket's path.
  std::string host() const;

  /// Returns the form that `parse` accepts.
  std::string to_string() const;

  /// Whether both name the same endpoint.
  bool operator==(const Address& other) const noexcept;

 private:
  friend struct detail::NativeAddress;
  friend struct std::hash<Address>;

  std::string_view get_path() const noexcept { return path_ ? *path_ : std::string_view(); }

  Family family_ = Family::kNone;
  std::uint16_t port_ = 0;
  std::uint32_t scope_id_ = 0;
  std::array<unsigned char, 16> ip_{};
  std::shared_ptr<const std::string> path_;
};

/// The two parts of a text such as `example.com:80`.
struct HostAndPort {
  /// A view of the host in that text.
  std::string_view host;
  /// The port, in host byte order.
  std::uint16_t port;
};

/// Splits `host:port` or `[host]:port`, ignoring white space. The host is a view of `text`, and may
/// be any name.
///
/// Throws: std::invalid_argument with the text and the violated constraint.
HostAndPort split_host_and_port(std::string_view text);

}  // namespace evco

template <>
struct std::hash<evco::Address> {
  std::size_t operator()(const evco::Address& address) const noexcept;
};

/// Formats `to_string()`, with the format specification of a string.
template <>
struct std::formatter<evco::Address> : std::formatter<std::string_view> {
  template <class Context>
    requires std::same_as<typename Context::char_type, char>
  auto format(const evco::Address& address, Context& context) const {
    return std::formatter<std::string_view>::format(address.to_string(), context);
  }
};
