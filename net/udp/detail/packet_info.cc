#include <evco/net/address/detail/native_address.h>
#include <evco/net/socket/detail/socket.h>
#include <evco/net/udp/detail/packet_info.h>

#include <cerrno>
#include <cstring>
#include <optional>
#include <type_traits>

namespace evco::detail {
namespace {

template <class Payload>
  requires std::is_trivially_copyable_v<Payload>
std::optional<Payload> read_control_message(cmsghdr& header, int level, int type) {
  if (header.cmsg_level != level || header.cmsg_type != type) return std::nullopt;
  if (header.cmsg_len < CMSG_LEN(sizeof(Payload))) return std::nullopt;
  return load_unaligned<Payload>(CMSG_DATA(&header));
}

template <class Payload>
  requires std::is_trivially_copyable_v<Payload>
void write_control_message(msghdr& message, int level, int type, const Payload& payload) {
  const cmsghdr header{
      .cmsg_len = CMSG_LEN(sizeof(payload)), .cmsg_level = level, .cmsg_type = type};
  std::memcpy(message.msg_control, &header, sizeof(header));
  std::memcpy(static_cast<char*>(message.msg_control) + CMSG_LEN(0), &payload, sizeof(payload));
  message.msg_controllen = CMSG_SPACE(sizeof(payload));
}

/// Only the routing table knows a subnet's broadcast address. The probe sends no packet.
bool is_unicast_address(in_addr ip) {
  if (IN_MULTICAST(ntohl(ip.s_addr))) return false;
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = ip};
  const Descriptor probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return ::connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) ==
             0 ||
         errno != EACCES;
}

/// For a broadcast, `ipi_spec_dst` is the interface's own address and `ipi_addr` is not. But it is
/// zero in a datagram that was queued before IP_PKTINFO was enabled, as under socket activation.
in_addr get_reply_address(const in_pktinfo& info) {
  const bool is_known = info.ipi_spec_dst.s_addr != INADDR_ANY;
  return is_known || !is_unicast_address(info.ipi_addr) ? info.ipi_spec_dst : info.ipi_addr;
}

}  // namespace

void enable_packet_info(int socket, Address::Family family) {
  // A dual-stack socket receives both kinds.
  set_socket_option(socket, IPPROTO_IP, IP_PKTINFO, 1);
  if (family == Address::Family::kIpv6)
    set_socket_option(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
}

Address get_destination_address(msghdr& message, const Address& bound_address) {
  if (message.msg_controllen == 0) return bound_address;
  NativeAddress native(bound_address);
  const in_port_t port = htons(bound_address.port());
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr;
       header = CMSG_NXTHDR(&message, header)) {
    if (const auto info = read_control_message<in_pktinfo>(*header, IPPROTO_IP, IP_PKTINFO)) {
      const sockaddr_in address{
          .sin_family = AF_INET, .sin_port = port, .sin_addr = get_reply_address(*info)};
      std::memcpy(native.get(), &address, sizeof(address));
      break;
    }
    const auto info = read_control_message<in6_pktinfo>(*header, IPPROTO_IPV6, IPV6_PKTINFO);
    if (!info || IN6_IS_ADDR_MULTICAST(&info->ipi6_addr)) continue;
    const sockaddr_in6 address{
        .sin6_family = AF_INET6,
        .sin6_port = port,
        .sin6_addr = info->ipi6_addr,
        .sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(&info->ipi6_addr) ? info->ipi6_ifindex : 0};
    std::memcpy(native.get(), &address, sizeof(address));
  }
  return native.to_address();
}

void set_source_address(msghdr& message, const Address& source) {
  const NativeAddress native(source);
  if (native.get_family() == AF_INET) {
    const in_pktinfo info{.ipi_spec_dst = load_unaligned<sockaddr_in>(native.get()).sin_addr};
    write_control_message(message, IPPROTO_IP, IP_PKTINFO, info);
  } else {
    const auto address = load_unaligned<sockaddr_in6>(native.get());
    const in6_pktinfo info{.ipi6_addr = address.sin6_addr, .ipi6_ifindex = address.sin6_scope_id};
    write_control_message(message, IPPROTO_IPV6, IPV6_PKTINFO, info);
  }
}

}  // namespace evco::detail
