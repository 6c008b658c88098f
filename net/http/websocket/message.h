#pragma once

#include <evco/runtime/base/buffer_slice.h>

#include <cstdint>
#include <string>

namespace evco::http {

/// A whole WebSocket message. It owns its bytes, and copies share them.
struct WebSocketMessage {
  BufferSlice data{};    ///< The payload, reassembled and decompressed.
  bool is_text = false;  ///< Whether it is UTF-8 text rather than binary data.
};

/// Names for the close codes of RFC 6455. Functions take an `int`, and the codes from 4000 to 4999
/// are for applications.
enum CloseCode : std::uint16_t {
  kNormalClosure = 1000,    ///< The connection has served its purpose.
  kGoingAway = 1001,        ///< A server stops, or a browser leaves the page.
  kProtocolError = 1002,    ///< A frame was malformed.
  kUnsupportedData = 1003,  ///< The endpoint does not accept this type of message.
  kNoStatus = 1005,         ///< The Close frame had no code. It cannot be sent.
  kAbnormalClosure = 1006,  ///< No Close frame arrived. It cannot be sent.
  kInvalidPayload = 1007,   ///< Text was not UTF-8, or compressed data was corrupt.
  kPolicyViolation = 1008,  ///< A message violated the endpoint's policy.
  kMessageTooBig = 1009,    ///< A message exceeded the size limit.
  kInternalError = 1011,    ///< The endpoint failed.
  kServiceRestart = 1012,   ///< The server restarts.
  kTryAgainLater = 1013,    ///< The server is overloaded.
};

/// Why a WebSocket's input ended.
struct CloseStatus {
  int code = kNoStatus;  ///< A CloseCode, or an application's code.
  std::string reason{};  ///< UTF-8 text, which may be empty.
};

}  // namespace evco::http
