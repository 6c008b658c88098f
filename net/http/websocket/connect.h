#pragma once

#include <evco/net/http/message/headers.h>
#include <evco/net/http/websocket/options.h>
#include <evco/net/http/websocket/socket.h>
#include <evco/net/stream/stream.h>
#include <evco/net/tls/context.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/task/task.h>

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace evco::http {

/// The options of `connect_websocket`.
struct WebSocketClientOptions {
  /// Additional request fields, such as Authorization or Origin.
  Headers headers{};
  /// The client context for "wss". By default the system's authorities verify the server.
  std::optional<tls::Context> tls{};
  /// The time for the lookup, the connection and both handshakes together.
  Delay connect_timeout = std::chrono::seconds(30);
  /// The options of the connection.
  WebSocketOptions websocket{};
};

/// The server refused a WebSocket handshake, or its response was invalid.
class WebSocketHandshakeError : public std::runtime_error {
 public:
  /// `status` is as for `get_status`.
  WebSocketHandshakeError(int status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  /// Returns the status of the response, or 0 if no response could be parsed.
  int get_status() const noexcept { return status_; }

 private:
  int status_;
};

/// Connects to a "ws" or "wss" URL, which is copied. Redirects are not followed. A task of the
/// runtime serves the connection until it is closed.
///
/// Throws: std::invalid_argument if `url` or an option is invalid; WebSocketHandshakeError;
/// TimedOut; what `connect` and `tls::connect` throw. No message has the URL's query.
/// Cancellation: closes the connection.
Task<WebSocket> connect_websocket(std::string_view url, WebSocketClientOptions options = {});

/// The same on a connected `stream`, such as a Unix socket or one end of `Stream::pair()`. For
/// "wss" it performs the TLS handshake too.
Task<WebSocket> connect_websocket(Stream stream, std::string_view url,
                                  WebSocketClientOptions options = {});

}  // namespace evco::http
