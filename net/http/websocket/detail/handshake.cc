#include <evco/net/http/websocket/detail/handshake.h>

#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/websocket/detail/deflate.h>
#include <evco/runtime/base/parse_integer.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <format>
#include <stdexcept>

namespace evco::http::detail {
namespace {

std::string encode_handshake_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  // The terminating NUL overwrites the string's own.
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::optional<int> parse_window_bits(std::string_view value) noexcept {
  if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"'))
    value = value.substr(1, value.size() - 2);
  const int bits = parse_integer<int>(value).value_or(0);
  if (value.starts_with('0') || bits < kMinWindowBits || bits > kMaxWindowBits) return std::nullopt;
  return bits;
}

bool is_serialized_origin(std::string_view origin) noexcept {
  const std::size_t scheme_size = origin.find("://");
  return scheme_size != std::string_view::npos && is_token(origin.substr(0, scheme_size)) &&
         origin.size() > scheme_size + 3 && !origin.contains('*') &&
         kHostCharacters.contains_all(origin.substr(scheme_size + 3));
}

}  // namespace

void check_websocket_options(std::string_view function_name, const WebSocketOptions& options) {
  for (const std::string& protocol : options.protocols) {
    if (is_token(protocol)) continue;
    throw std::invalid_argument(std::format("{}: an element of protocols ({}) is not a token",
                                            function_name, quote_text(protocol)));
  }
  for (const std::string& origin : options.allowed_origins) {
    if (origin == "*" || origin == "null" || is_serialized_origin(origin)) continue;
    throw std::invalid_argument(
        std::format("{}: an element of allowed_origins ({}) is not \"*\" or scheme://host[:port]",
                    function_name, quote_text(origin)));
  }
  const auto require_positive = [function_name](std::string_view name, Delay delay) {
    if (delay.length() > Clock::duration::zero()) return;
    throw std::invalid_argument(
        std::format("{}: {} (0) must be positive, or Delay::forever()", function_name, name));
  };
  require_positive("ping_interval", options.ping_interval);
  require_positive("pong_timeout", options.pong_timeout);
  require_positive("write_timeout", options.write_timeout);
  require_positive("close_timeout", options.close_timeout);
}

std::string generate_websocket_key() {
  std::array<char, 16> nonce{};
  generate_random_bytes(nonce.data(), nonce.size());
  return encode_handshake_base64({nonce.data(), nonce.size()});
}

bool is_valid_websocket_key(std::string_view key) noexcept {
  static constexpr CharacterSet kBase64Digits("+/");
  return key.size() == 24 && key.ends_with("==") && kBase64Digits.contains_all(key.substr(0, 22));
}

std::string compute_websocket_accept(std::string_view key) {
  const std::string text = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned digest_size = 0;
  if (EVP_Digest(text.data(), text.size(), digest.data(), &digest_size, EVP_sha1(), nullptr) != 1)
    throw std::runtime_error("WebSocket: OpenSSL failed to compute SHA-1");
  return encode_handshake_base64({reinterpret_cast<const char*>(digest.data()), digest_size});
}

std::vector<std::string_view> split_list_fields(const Headers& headers, std::string_view name) {
  std::vector<std::string_view> elements;
  for (std::size_t index = 0; index < headers.size(); ++index) {
    auto [field_name, list] = headers.get_view(index);
    if (!equals_ignoring_case(field_name, name)) continue;
    while (!list.empty()) {
      const std::string_view element = trim_whitespace(pop_element(list, ','));
      if (!element.empty()) elements.push_back(element);
    }
  }
  return elements;
}

std::optional<DeflateParameters> parse_deflate_parameters(std::string_view element) {
  if (trim_whitespace(pop_element(element, ';')) != "permessage-deflate") return std::nullopt;
  DeflateParameters parameters;
  std::vector<std::string_view> names;
  while (!element.empty()) {
    std::string_view value = pop_element(element, ';');
    const bool has_value = value.contains('=');
    const std::string_view name = trim_whitespace(pop_element(value, '='));
    if (std::ranges::find(names, name) != names.end()) return std::nullopt;
    names.push_back(name);
    const std::optional<int> bits = parse_window_bits(trim_whitespace(value));
    if (name == "server_max_window_bits" && bits) {
      parameters.server_max_window_bits = bits;
    } else if (name == "client_max_window_bits" && (bits || !has_value)) {
      parameters.client_max_window_bits = bits.value_or(kMaxWindowBits);
    } else if (has_value ||
               (name != "server_no_context_takeover" && name != "client_no_context_takeover")) {
      return std::nullopt;
    }
  }
  return parameters;
}

}  // namespace evco::http::detail
