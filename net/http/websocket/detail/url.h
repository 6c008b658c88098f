#pragma once

#include <string>
#include <string_view>

namespace evco::http::detail {

/// A "ws" or "wss" URL (RFC 6455, section 3).
struct WebSocketUrl {
  bool is_secure = false;
  std::string server_name;    // Without the brackets of an IPv6 address.
  std::string host_and_port;  // For `connect`.
  std::string authority;      // For the Host field: without a default port.
  std::string target;
};

/// Throws: std::invalid_argument, whose message has neither credentials nor the query.
WebSocketUrl parse_websocket_url(std::string_view url);

}  // namespace evco::http::detail
