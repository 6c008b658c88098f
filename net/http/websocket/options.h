#pragma once

#include <evco/runtime/base/clock.h>

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

namespace evco::http {

/// The options of a WebSocket, at either end. `Delay::forever()` disables a timeout.
struct WebSocketOptions {
  /// For a server: the origins, such as "https://example.com", whose pages may connect besides its
  /// own. "*" allows all.
  std::vector<std::string> allowed_origins{};
  /// The subprotocols that a client offers or a server supports, the preferred one first.
  std::vector<std::string> protocols{};
  /// Whether to negotiate permessage-deflate (RFC 7692).
  bool permessage_deflate = false;
  /// The limit of a received message, after decompression. Past it the close code is 1009.
  std::size_t max_message_bytes = 16 * 1024 * 1024;
  /// The time with no input after which a ping is sent.
  Delay ping_interval = std::chrono::seconds(30);
  /// The time after a ping within which input must arrive. While earlier output delays the ping,
  /// it limits the time with no progress of that output.
  Delay pong_timeout = std::chrono::seconds(30);
  /// The time for which output may make no progress. It replaces the stream's write timeout.
  Delay write_timeout = std::chrono::seconds(60);
  /// The time for the peer to answer a Close frame.
  Delay close_timeout = std::chrono::seconds(5);
};

}  // namespace evco::http
