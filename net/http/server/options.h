#pragma once

#include <evco/net/address/address.h>
#include <evco/net/server/server.h>
#include <evco/net/tls/context.h>
#include <evco/runtime/base/clock.h>

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>

namespace evco::http {

/// The options and limits of an HTTP server.
struct ServerOptions {
  /// A server context, for HTTPS.
  std::optional<tls::Context> tls{};

  /// Requires a PROXY protocol header, version 1 or 2, on every connection, and takes the addresses
  /// from it. Any peer can claim any address, so only the proxy must be able to connect.
  bool proxy_protocol = false;

  /// The request line and the fields together, and also the trailers. Past it: 431, or 414.
  std::uint32_t max_head_bytes = 64 * 1024;
  /// The number of fields in a head, and also in the trailers. Past it: 431.
  std::uint32_t max_field_count = 256;

  /// For a whole head, from its first byte: 408. A new connection that sends nothing for this long
  /// is closed.
  Delay head_timeout = std::chrono::seconds(30);
  /// A connection that is idle between requests for this long is closed.
  Delay keep_alive_timeout = std::chrono::seconds(75);
  /// For a request body that makes no progress: 408.
  Delay body_timeout = std::chrono::seconds(60);

  /// Called with the exception of a handler or a producer, concurrently on several loops. It is not
  /// called for an Error below 500, a malformed request or a disconnect. It also gets failed TLS
  /// handshakes, PROXY headers and write timeouts. If it is empty, `server.on_error` is used; if
  /// both are, those are dropped and the rest go to `RuntimeOptions::on_error`.
  std::function<void(std::exception_ptr error, const Address& peer)> on_error{};

  /// Placement, rebalancing, the connection limit, and the drain and write timeouts.
  /// `read_timeout` applies only after a protocol upgrade.
  evco::ServerOptions server{};
};

}  // namespace evco::http
