#include <evco/net/http/websocket/detail/url.h>

#include <evco/net/http/message/detail/syntax.h>
#include <evco/runtime/base/parse_integer.h>
#include <uriparser/Uri.h>

#include <cstdint>
#include <format>
#include <memory>
#include <stdexcept>

namespace evco::http::detail {

WebSocketUrl parse_websocket_url(std::string_view url) {
  const auto require = [](bool condition, std::string_view message) {
    if (!condition) throw std::invalid_argument(std::format("connect_websocket: url {}", message));
  };
  const auto to_view = [](const UriTextRangeA& range) {
    return std::string_view(range.first, range.afterLast);
  };
  require(!url.empty(), "is empty");
  UriUriA uri{};
  const char* error_position = url.data();
  const int status =
      uriParseSingleUriExA(&uri, url.data(), url.data() + url.size(), &error_position);
  require(status == URI_SUCCESS,
          std::format("is malformed at index {}",
                      error_position != nullptr ? error_position - url.data() : 0));
  const std::unique_ptr<UriUriA, decltype(&uriFreeUriMembersA)> owner(&uri, uriFreeUriMembersA);

  WebSocketUrl result;
  result.is_secure = equals_ignoring_case(to_view(uri.scheme), "wss");
  require(result.is_secure || equals_ignoring_case(to_view(uri.scheme), "ws"),
          "must start with ws:// or wss://");
  require(uri.userInfo.first == nullptr, "has credentials; send an Authorization field instead");
  require(uri.fragment.first == nullptr, "has a fragment");
  result.server_name = to_view(uri.hostText);
  // `connect` would take "unix:80" for the path of a Unix socket.
  require(!result.server_name.empty() && result.server_name != "unix", "has no valid host");

  const std::uint16_t default_port = result.is_secure ? 443 : 80;
  const std::string_view port_text = to_view(uri.portText);
  const std::uint16_t port =
      port_text.empty() ? default_port : parse_integer<std::uint16_t>(port_text).value_or(0);
  require(port != 0, std::format("has a port ({}) that is not from 1 to 65535", port_text));
  const std::string host =
      uri.hostData.ip6 != nullptr ? std::format("[{}]", result.server_name) : result.server_name;
  result.host_and_port = std::format("{}:{}", host, port);
  result.authority = port == default_port ? host : result.host_and_port;

  const std::size_t target_index = url.find_first_of("/?", url.find("//") + 2);
  if (target_index != std::string_view::npos) result.target = url.substr(target_index);
  if (!result.target.starts_with('/')) result.target.insert(0, 1, '/');
  return result;
}

}  // namespace evco::http::detail
