#include <evco/net/http/message/cookie.h>
#include <evco/net/http/message/detail/syntax.h>

#include <algorithm>
#include <format>
#include <stdexcept>

namespace evco::http {
namespace {

void append_cookie_attribute(std::string& text, std::string_view name, std::string_view value) {
  if (value.empty()) return;
  if (value.contains(';') || detail::find_control(value) != value.size()) {
    throw std::invalid_argument(
        std::format("http::format_cookie: {} ({}) has a control character or a semicolon", name,
                    detail::quote_text(value)));
  }
  text += std::format("; {}={}", name, value);
}

}  // namespace

std::string format_cookie(std::string_view name, std::string_view value,
                          const CookieOptions& options) {
  static constexpr detail::CharacterSet kValueCharacters("!#$%&'()*+-./:<=>?@[]^_`{|}~");
  if (!detail::is_token(name)) {
    throw std::invalid_argument(
        std::format("http::format_cookie: name ({}) is not a token", detail::quote_text(name)));
  }
  if (const std::size_t index = kValueCharacters.skip_members(value); index != value.size()) {
    throw std::invalid_argument(
        std::format("http::format_cookie: the value of {} has {:?} at index {}; use encode_percent",
                    name, value[index], index));
  }
  std::string text = std::format("{}={}", name, value);
  append_cookie_attribute(text, "Path", options.path);
  append_cookie_attribute(text, "Domain", options.domain);
  if (options.max_age) {
    text +=
        std::format("; Max-Age={}", std::max(*options.max_age, std::chrono::seconds(0)).count());
  }
  if (options.secure || options.same_site == SameSite::kNone || name.starts_with("__Secure-") ||
      name.starts_with("__Host-")) {
    text += "; Secure";
  }
  if (options.http_only) text += "; HttpOnly";
  switch (options.same_site) {
    case SameSite::kLax:
      return text + "; SameSite=Lax";
    case SameSite::kStrict:
      return text + "; SameSite=Strict";
    case SameSite::kNone:
      break;
  }
  return text + "; SameSite=None";
}

Parameters parse_cookies(const Headers& headers) {
  Parameters cookies;
  for (std::string_view list : headers.get_all("Cookie")) {
    while (!list.empty()) {
      std::string_view pair = detail::pop_element(list, ';');
      if (!pair.contains('=')) continue;
      const std::string_view name = detail::trim_whitespace(detail::pop_element(pair, '='));
      std::string_view value = detail::trim_whitespace(pair);
      if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"')) {
        value = value.substr(1, value.size() - 2);
      }
      cookies.add(name, value);
    }
  }
  return cookies;
}

}  // namespace evco::http
