#include <evco/net/http/websocket/connect.h>

#include <evco/net/client/connect.h>
#include <evco/net/http/http1/head_parser.h>
#include <evco/net/http/http1/serializer.h>
#include <evco/net/http/message/status.h>
#include <evco/net/http/websocket/detail/connection.h>
#include <evco/net/http/websocket/detail/handshake.h>
#include <evco/net/http/websocket/detail/url.h>
#include <evco/net/tls/tls.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/pool/blocking.h>

#include <algorithm>
#include <format>
#include <memory>
#include <utility>

namespace evco::http {
namespace detail {
namespace {

/// The client's side of the opening handshake.
class ClientHandshake {
 public:
  ClientHandshake(std::string_view url, WebSocketClientOptions options)
      : url_(parse_websocket_url(url)), options_(std::move(options)) {
    check_websocket_options("connect_websocket", options_.websocket);
  }

  /// Connects first if `stream` is empty.
  static Task<WebSocket> run(ClientHandshake self, Stream stream) {
    const Delay timeout = self.options_.connect_timeout;
    std::optional<HandshakeResult> result = co_await try_with_timeout(timeout, self.open(stream));
    if (!result) {
      throw TimedOut(self.format_error(std::format(
          "connect_timeout ({} ms) expired", timeout.length() / std::chrono::milliseconds(1))));
    }
    const auto connection = std::make_shared<WebSocketConnection>(
        std::move(stream), WebSocketRole::kClient, self.options_.websocket, std::move(*result));
    spawn(WebSocketConnection::run(connection));
    co_return WebSocket(connection);
  }

 private:
  static constexpr int kMaxInterimResponseCount = 16;

  /// The first call reads the system's certificates from disk.
  static tls::Context get_default_context() {
    static const auto* const kContext = new tls::Context(tls::Context::client());
    return *kContext;
  }

  Task<HandshakeResult> open(Stream& stream) {
    if (url_.is_secure && !options_.tls) options_.tls = co_await run_blocking(get_default_context);
    if (!stream) stream = co_await evco::connect(url_.host_and_port);
    if (url_.is_secure)
      stream = co_await tls::connect(std::move(stream), *options_.tls, url_.server_name);
    const std::string key = generate_websocket_key();
    const Headers headers = create_request_headers(key);
    http1::Serializer serializer;
    co_await stream.write(serializer.format_request_head("GET", url_.target, headers, {}));

    http1::HeadParser parser(MessageKind::kResponse, {});
    for (int interim_count = 0;; ++interim_count) {
      while (!parse_head(parser, stream.buffered())) {
        if (!co_await stream.fill(stream.buffered().size() + 1))
          throw_error(0, "the connection ended before the response");
      }
      const int status = parser.get_status();
      const Headers response_headers = parser.copy_headers();
      stream.consume(parser.get_size());
      if (status == kSwitchingProtocols) co_return check_response(response_headers, key);
      if (status >= kOk || interim_count == kMaxInterimResponseCount)
        throw_error(status, std::format("the response's status ({}) is not 101", status));
      parser.reset();
    }
  }

  Headers create_request_headers(std::string_view key) const {
    Headers headers = options_.headers;
    if (!headers.contains("Host")) headers.add("Host", url_.authority);
    headers.set("Upgrade", "websocket");
    headers.set("Sec-WebSocket-Key", key);
    headers.set("Sec-WebSocket-Version", kWebSocketVersion);
    std::string protocols;
    for (const std::string& protocol : options_.websocket.protocols)
      protocols.append(protocols.empty() ? "" : ", ").append(protocol);
    if (!protocols.empty()) headers.set("Sec-WebSocket-Protocol", protocols);
    if (options_.websocket.permessage_deflate) {
      headers.set("Sec-WebSocket-Extensions",
                  "permessage-deflate; client_no_context_takeover; client_max_window_bits");
    }
    return headers;
  }

  bool parse_head(http1::HeadParser& parser, std::string_view input) const {
    try {
      return parser.parse(input);
    } catch (const std::runtime_error& error) {
      throw_error(0, error.what());
    }
  }

  HandshakeResult check_response(const Headers& headers, std::string_view key) const {
    const auto require = [this](bool condition, std::string_view message) {
      if (!condition) throw_error(kSwitchingProtocols, message);
    };
    require(equals_ignoring_case(headers.get("Upgrade").value_or(""), "websocket") &&
                headers.contains_token("Connection", "upgrade"),
            "the response does not upgrade to websocket");
    const auto accepts = split_list_fields(headers, "Sec-WebSocket-Accept");
    require(accepts.size() == 1 && accepts.front() == compute_websocket_accept(key),
            "Sec-WebSocket-Accept does not match the key");

    HandshakeResult result;
    const WebSocketOptions& offer = options_.websocket;
    for (const auto protocol : split_list_fields(headers, "Sec-WebSocket-Protocol")) {
      require(result.protocol.empty() && std::ranges::count(offer.protocols, protocol) != 0,
              "Sec-WebSocket-Protocol is not one of the offered protocols");
      result.protocol = protocol;
    }
    for (const auto extension : split_list_fields(headers, "Sec-WebSocket-Extensions")) {
      const std::optional<DeflateParameters> parameters = parse_deflate_parameters(extension);
      require(offer.permessage_deflate && parameters && result.window_bits == 0,
              "Sec-WebSocket-Extensions is invalid or was not offered");
      result.window_bits = parameters->client_max_window_bits.value_or(kMaxWindowBits);
    }
    return result;
  }

  std::string format_error(std::string_view message) const {
    const std::string_view path = std::string_view(url_.target).substr(0, url_.target.find('?'));
    return std::format("connect_websocket to {}://{}{}: {}", url_.is_secure ? "wss" : "ws",
                       url_.authority, path, message);
  }

  [[noreturn]] void throw_error(int status, std::string_view message) const {
    throw WebSocketHandshakeError(status, format_error(message));
  }

  WebSocketUrl url_;
  WebSocketClientOptions options_;
};

}  // namespace
}  // namespace detail

Task<WebSocket> connect_websocket(std::string_view url, WebSocketClientOptions options) {
  return detail::ClientHandshake::run({url, std::move(options)}, Stream());
}

Task<WebSocket> connect_websocket(Stream stream, std::string_view url,
                                  WebSocketClientOptions options) {
  if (!stream) throw std::invalid_argument("connect_websocket: stream is empty or moved from");
  return detail::ClientHandshake::run({url, std::move(options)}, std::move(stream));
}

}  // namespace evco::http
