#pragma once

#include <evco/net/address/address.h>
#include <sys/socket.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace evco::detail {

/// Reads a struct from memory that has another type or alignment.
template <class T>
  requires std::is_trivially_copyable_v<T>
T load_unaligned(const void* source) {
  T value;
  std::memcpy(&value, source, sizeof(value));
  return value;
}

/// An Address as the `sockaddr` of the socket system calls.
struct NativeAddress {
  /// Storage for a system call to fill.
  NativeAddress() = default;
  /// Throws std::invalid_argument for an empty Address.
  explicit NativeAddress(const Address& address);

  /// Converts an IPv4-mapped IPv6 address to IPv4.
  Address to_address() const;

  sockaddr* get() noexcept { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const noexcept { return reinterpret_cast<const sockaddr*>(&storage); }
  int get_family() const noexcept { return storage.ss_family; }

  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);
};

/// `ip` points to an `in_addr` if `family` is AF_INET, and otherwise to an `in6_addr`.
Address make_ip_address(int family, const void* ip, std::uint16_t port);

/// Each throws std::system_error.
Address get_socket_address(int socket);
Address get_socket_peer_address(int socket);

}  // namespace evco::detail
