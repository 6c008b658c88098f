#pragma once

#include <evco/evco.h>
#include <evco/net/http/http.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/http/support.h>
#include <evco/tests/net/support.h>

#include <string>
#include <string_view>
#include <utility>

namespace evco::test {

inline Task<> echo_messages(http::WebSocket& socket) {
  while (const auto message = co_await socket.receive()) co_await socket.send(*message);
}

/// Returns an HTTP handler that upgrades every request.
template <http::WebSocketHandler Function>
http::Handler create_upgrader(Function function, http::WebSocketOptions options = {}) {
  return [function, options](http::Request& request) {
    return http::upgrade_websocket(request, function, options);
  };
}

/// Returns a masked frame whose first byte is `first_byte`, without using the codec under test.
inline std::string create_client_frame(int first_byte, std::string_view payload) {
  constexpr std::string_view kKey = "\x12\x34\x56\x78";
  std::string frame(1, static_cast<char>(first_byte));
  const std::size_t size = payload.size();
  if (size < 126) {
    frame += static_cast<char>(0x80 | size);
  } else {
    frame += size < 65536 ? '\xfe' : '\xff';
    for (int shift = size < 65536 ? 8 : 56; shift >= 0; shift -= 8)
      frame += static_cast<char>(size >> shift);
  }
  frame += kKey;
  for (std::size_t index = 0; index < size; ++index)
    frame += static_cast<char>(payload[index] ^ kKey[index % 4]);
  return frame;
}

/// Returns a handshake request with the sample key of RFC 6455. `fields` end in CRLF.
inline std::string create_handshake(std::string_view fields = {}) {
  return "GET / HTTP/1.1\r\nHost: test\r\nUpgrade: WebSocket\r\nConnection: keep-alive, Upgrade\r\n"
         "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n" +
         std::string(fields) + "\r\n";
}

}  // namespace evco::test
