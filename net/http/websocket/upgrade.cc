#include <evco/net/http/websocket/upgrade.h>

#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/websocket/detail/connection.h>
#include <evco/net/http/websocket/detail/handshake.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/task/result.h>

#include <algorithm>
#include <format>
#include <memory>
#include <optional>

namespace evco::http::detail {
namespace {

bool is_own_origin(const Request& request, std::string_view origin) {
  // A plain connection may come from a proxy that terminates TLS.
  const bool is_https = origin.starts_with("https://");
  if (!is_https && (!origin.starts_with("http://") || request.get_connection().tls)) return false;
  origin.remove_prefix(origin.find('/') + 2);
  const std::string_view default_port = is_https ? ":443" : ":80";
  BufferSlice host = request.get_header("Host").value_or("");
  if (host.ends_with(default_port)) host.remove_suffix(default_port.size());
  if (origin.ends_with(default_port)) origin.remove_suffix(default_port.size());
  return !origin.empty() && equals_ignoring_case(origin, host);
}

bool is_websocket_origin_allowed(const Request& request, const WebSocketOptions& options) {
  return std::ranges::all_of(request.headers.get_all("Origin"), [&](std::string_view origin) {
    return is_own_origin(request, origin) ||
           std::ranges::any_of(options.allowed_origins, [origin](std::string_view allowed) {
             return allowed == "*" || equals_ignoring_case(allowed, origin);
           });
  });
}

std::optional<Response> find_handshake_error(const Request& request,
                                             const WebSocketOptions& options) {
  const Headers& headers = request.headers;
  if (request.get_method() != Method::kGet) {
    Response response = Response::text("a WebSocket handshake must use GET", kMethodNotAllowed);
    response.headers.add("Allow", "GET");
    return response;
  }
  if (!headers.contains_token("Upgrade", "websocket") ||
      headers.get("Sec-WebSocket-Version") != kWebSocketVersion) {
    Response response = Response::text("WebSocket version 13 is required", kUpgradeRequired);
    response.headers.add("Upgrade", "websocket");
    response.headers.add("Sec-WebSocket-Version", kWebSocketVersion);
    return response;
  }
  const std::vector<BufferSlice> keys = headers.get_all("Sec-WebSocket-Key");
  if (keys.size() != 1 || !is_valid_websocket_key(keys.front()))
    return Response::text("Sec-WebSocket-Key must be 16 bytes in base64", kBadRequest);
  if (!is_websocket_origin_allowed(request, options))
    return Response::text("the Origin is not in allowed_origins", kForbidden);
  return std::nullopt;
}

/// Selects the subprotocol and the extension, and adds their fields to `response_headers`.
HandshakeResult negotiate_websocket(const Request& request, const WebSocketOptions& options,
                                    Headers& response_headers) {
  HandshakeResult result;
  const auto protocol = std::ranges::find_first_of(
      options.protocols, split_list_fields(request.headers, "Sec-WebSocket-Protocol"));
  if (protocol != options.protocols.end()) {
    result.protocol = *protocol;
    response_headers.add("Sec-WebSocket-Protocol", *protocol);
  }
  if (!options.permessage_deflate) return result;
  for (const auto offer : split_list_fields(request.headers, "Sec-WebSocket-Extensions")) {
    const std::optional<DeflateParameters> parameters = parse_deflate_parameters(offer);
    if (!parameters) continue;
    result.window_bits = parameters->server_max_window_bits.value_or(kMaxWindowBits);
    std::string extension = "permessage-deflate; server_no_context_takeover";
    if (parameters->server_max_window_bits)
      extension += std::format("; server_max_window_bits={}", result.window_bits);
    response_headers.add("Sec-WebSocket-Extensions", extension);
    break;
  }
  return result;
}

/// Returns the handler's exception, if it is one to report.
Task<std::exception_ptr> run_websocket_handler(std::shared_ptr<WebSocketConnection> connection,
                                               const std::function<Task<>(WebSocket&)>& handler) {
  WebSocket socket(connection);
  try {
    const Result<> result = co_await as_result(handler(socket));
    if (result) co_return nullptr;
    connection->begin_close(kInternalError);
    if (connection->is_own_error(result.exception())) co_return nullptr;
    co_return result.exception();
  } catch (const Cancelled&) {
    connection->begin_close(kGoingAway);
    throw;
  }
}

Task<> serve_websocket(std::shared_ptr<WebSocketConnection> connection,
                       std::function<Task<>(WebSocket&)> handler) {
  const auto results = co_await when_all(WebSocketConnection::run(connection),
                                         run_websocket_handler(connection, handler));
  if (const std::exception_ptr& error = std::get<1>(results)) std::rethrow_exception(error);
}

}  // namespace

Response create_websocket_response(const Request& request,
                                   std::function<Task<>(WebSocket&)> handler,
                                   WebSocketOptions options) {
  check_websocket_options("upgrade_websocket", options);
  if (std::optional<Response> error_response = find_handshake_error(request, options))
    return std::move(*error_response);
  Headers headers = {
      {"Sec-WebSocket-Accept", compute_websocket_accept(*request.get_header("Sec-WebSocket-Key"))}};
  HandshakeResult handshake = negotiate_websocket(request, options, headers);
  Response response =
      Response::upgrade("websocket", [handler = std::move(handler), options = std::move(options),
                                      handshake = std::move(handshake)](Stream stream) {
        return serve_websocket(std::make_shared<WebSocketConnection>(
                                   std::move(stream), WebSocketRole::kServer, options, handshake),
                               handler);
      });
  for (const auto& [name, value] : headers) response.headers.add(name, value);
  return response;
}

}  // namespace evco::http::detail
