#pragma once

#include <evco/net/address/address.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstddef>

// IP_PKTINFO and IPV6_PKTINFO, which carry the local address of a datagram on a wildcard socket.
namespace evco::detail {

inline constexpr std::size_t kSendControlBytes = CMSG_SPACE(sizeof(in6_pktinfo));

/// The kernel writes the socket-level control messages (timestamps, mark, priority, drop count, GRO
/// size) before PKTINFO. With every option enabled they take about half of this.
inline constexpr std::size_t kReceiveControlBytes = 512;

/// Throws: std::system_error.
void enable_packet_info(int socket, Address::Family family);

/// Returns the address to reply from, or `bound_address` if `message` has no PKTINFO.
Address get_destination_address(msghdr& message, const Address& bound_address);

/// `message.msg_control` must have kSendControlBytes.
void set_source_address(msghdr& message, const Address& source);

}  // namespace evco::detail
