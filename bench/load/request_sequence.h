#pragma once

// The requests that clients send, and the expected replies.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace bench {

/// The socket buffers hold this much, so a request can be sent whole before its reply is read.
inline constexpr std::size_t kMaxRequestBytes = std::size_t{64} * 1024;

struct Exchange {
  std::string request;
  std::string reply;
  std::int64_t message_count = 1;
};

/// Exchanges that are sent cyclically. They differ, so a stale or misrouted reply is detected.
using RequestSequence = std::vector<Exchange>;

/// Each request is `count` lines of `size` bytes, newline included, and is its own reply.
/// Throws: std::invalid_argument if a request would exceed `kMaxRequestBytes`.
RequestSequence make_echo_requests(std::size_t size, std::size_t count = 1);

/// Returns a request for `microseconds` of the server's CPU.
Exchange make_work_exchange(unsigned microseconds);

}  // namespace bench
