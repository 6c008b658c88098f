#pragma once

#include <evco/net/http/message/headers.h>
#include <evco/net/http/message/method.h>
#include <evco/net/http/message/request.h>

#include <cstdint>

namespace evco::http::http1 {

/// How the end of a body is marked (RFC 9112, section 6.3).
struct BodyFraming {
  /// The ways to mark the end.
  enum class Kind : std::uint8_t {
    kLength,      ///< By Content-Length.
    kChunked,     ///< By the last chunk.
    kUntilClose,  ///< By the end of the connection.
  };

  /// Whether the declared length is zero.
  bool is_empty() const noexcept { return kind == Kind::kLength && length == 0; }

  /// The way that this body's end is marked.
  Kind kind = Kind::kLength;
  /// The size in bytes, for `Kind::kLength`.
  std::uint64_t length = 0;
};

/// What a received head says about its body and its connection.
struct MessageFraming {
  /// How the body ends.
  BodyFraming body{};
  /// Whether another message may follow on the connection.
  bool keeps_alive = true;
  /// Whether the client waits for 100 Continue before it sends the body.
  bool expects_continue = false;
};

/// Also checks Host and Expect. Call it before anything changes `headers`.
///
/// Throws: Error(400) for ambiguous framing, or a missing, repeated or malformed Host; Error(501)
/// for a transfer coding other than chunked; Error(417) for an unknown expectation.
MessageFraming get_request_framing(const Headers& headers, Version version);

/// Throws: Error(502) for ambiguous framing, or a transfer coding other than chunked.
MessageFraming get_response_framing(const Headers& headers, Version version, int status,
                                    Method request_method);

}  // namespace evco::http::http1
