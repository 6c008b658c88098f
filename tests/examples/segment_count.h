#pragma once

#include <evco/tests/support/client.h>
#include <gtest/gtest.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstddef>

namespace evco::test {

/// With TCP_NODELAY on loopback, each small send by the server is one segment.
inline std::size_t count_received_segments(const Client& client) {
  tcp_info info{};
  socklen_t size = sizeof(info);
  EXPECT_EQ(getsockopt(client.native_handle(), IPPROTO_TCP, TCP_INFO, &info, &size), 0);
  return info.tcpi_data_segs_in;
}

}  // namespace evco::test
