#include <evco/net/address/detail/native_address.h>
#include <evco/runtime/base/errors.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <cstddef>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace evco::detail {
namespace {

constexpr std::size_t kPathOffset = offsetof(sockaddr_un, sun_path);

}  // namespace

NativeAddress::NativeAddress(const Address& address) {
  const auto store = [this](const auto& native, std::size_t length) {
    std::memcpy(&storage, &native, sizeof(native));
    size = static_cast<socklen_t>(length);
  };
  if (address.family_ == Address::Family::kIpv4) {
    sockaddr_in native{.sin_family = AF_INET, .sin_port = htons(address.port_)};
    std::memcpy(&native.sin_addr, address.ip_.data(), sizeof(native.sin_addr));
    store(native, sizeof(native));
  } else if (address.family_ == Address::Family::kIpv6) {
    sockaddr_in6 native{.sin6_family = AF_INET6,
                        .sin6_port = htons(address.port_),
                        .sin6_scope_id = address.scope_id_};
    std::memcpy(&native.sin6_addr, address.ip_.data(), sizeof(native.sin6_addr));
    store(native, sizeof(native));
  } else if (!address.get_path().empty()) {
    sockaddr_un native{.sun_family = AF_UNIX};
    const std::size_t length = address.get_path().copy(native.sun_path, sizeof(native.sun_path));
    if (native.sun_path[0] == '@') native.sun_path[0] = '\0';
    store(native, kPathOffset + length);
  } else {
    throw std::invalid_argument("Address: an empty address cannot be used with a socket");
  }
}

Address NativeAddress::to_address() const {
  Address address;
  if (get_family() == AF_INET) {
    const auto native = load_unaligned<sockaddr_in>(&storage);
    address.family_ = Address::Family::kIpv4;
    address.port_ = ntohs(native.sin_port);
    std::memcpy(address.ip_.data(), &native.sin_addr, sizeof(native.sin_addr));
  } else if (get_family() == AF_INET6) {
    const auto native = load_unaligned<sockaddr_in6>(&storage);
    const bool is_mapped = IN6_IS_ADDR_V4MAPPED(&native.sin6_addr);
    const std::size_t prefix_size = is_mapped ? sizeof(in6_addr) - sizeof(in_addr) : 0;
    address.family_ = is_mapped ? Address::Family::kIpv4 : Address::Family::kIpv6;
    address.port_ = ntohs(native.sin6_port);
    address.scope_id_ = native.sin6_scope_id;
    std::memcpy(address.ip_.data(), native.sin6_addr.s6_addr + prefix_size,
                sizeof(in6_addr) - prefix_size);
  } else if (get_family() == AF_UNIX) {
    address.family_ = Address::Family::kUnix;
    if (size <= kPathOffset) return address;
    std::string path(reinterpret_cast<const char*>(&storage) + kPathOffset, size - kPathOffset);
    if (path.front() == '\0') {
      path.front() = '@';
    } else {
      path.resize(strnlen(path.data(), path.size()));
    }
    address.path_ = std::make_shared<const std::string>(std::move(path));
  }
  return address;
}

Address make_ip_address(int family, const void* ip, std::uint16_t port) {
  NativeAddress native;
  if (family == AF_INET) {
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = load_unaligned<in_addr>(ip)};
    std::memcpy(native.get(), &address, sizeof(address));
  } else {
    const sockaddr_in6 address{.sin6_family = AF_INET6,
                               .sin6_port = htons(port),
                               .sin6_addr = load_unaligned<in6_addr>(ip)};
    std::memcpy(native.get(), &address, sizeof(address));
  }
  return native.to_address();
}

Address get_socket_address(int socket) {
  NativeAddress native;
  if (getsockname(socket, native.get(), &native.size) != 0) throw_errno("getsockname");
  return native.to_address();
}

Address get_socket_peer_address(int socket) {
  NativeAddress native;
  if (getpeername(socket, native.get(), &native.size) != 0) throw_errno("getpeername");
  return native.to_address();
}

}  // namespace evco::detail
