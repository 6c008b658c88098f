#pragma once

// The parts of the opening handshake (RFC 6455, section 4; RFC 7692, section 7.1) that both ends
// use.

#include <evco/net/http/message/headers.h>
#include <evco/net/http/websocket/detail/frame.h>
#include <evco/net/http/websocket/options.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace evco::http::detail {

inline constexpr std::string_view kWebSocketVersion = "13";

/// What a handshake has agreed on.
struct HandshakeResult {
  std::string protocol{};
  /// The window for the messages that this end sends, or 0 without permessage-deflate.
  int window_bits = 0;
};

/// Throws: std::invalid_argument that names `function_name` and the option.
void check_websocket_options(std::string_view function_name, const WebSocketOptions& options);

std::string generate_websocket_key();

/// Whether `key` is 16 bytes in base64.
bool is_valid_websocket_key(std::string_view key) noexcept;

/// Returns the value of Sec-WebSocket-Accept for `key`.
std::string compute_websocket_accept(std::string_view key);

/// Returns the non-empty elements of the comma-separated fields called `name`, as views of
/// `headers`.
std::vector<std::string_view> split_list_fields(const Headers& headers, std::string_view name);

/// The window limits of a permessage-deflate offer or response. The context takeover parameters
/// need no action: the compressor uses no context, and the decompressor always keeps it.
struct DeflateParameters {
  std::optional<int> server_max_window_bits{};
  std::optional<int> client_max_window_bits{};
};

/// Parses one element of Sec-WebSocket-Extensions. Returns nullopt for another extension, or if a
/// parameter is unknown, repeated or invalid.
std::optional<DeflateParameters> parse_deflate_parameters(std::string_view element);

}  // namespace evco::http::detail
