#pragma once

#include <evco/net/http/message/headers.h>
#include <evco/net/http/message/parameters.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace evco::http {

/// Which cross-site requests carry a cookie.
enum class SameSite : std::uint8_t {
  kLax,     ///< Only top-level navigations with a safe method.
  kStrict,  ///< None of them.
  kNone,    ///< All of them.
};

/// The attributes of a cookie.
struct CookieOptions {
  /// The cookie is sent for this path and those below it.
  std::string path = "/";
  /// Empty means only the host that set the cookie.
  std::string domain{};
  /// Unset means until the browser's session ends. Zero deletes the cookie.
  std::optional<std::chrono::seconds> max_age{};
  /// Only sent over HTTPS. Implied by `SameSite::kNone`, and by a name that starts with
  /// "__Secure-" or "__Host-", since browsers discard those otherwise.
  bool secure = false;
  /// Hidden from scripts.
  bool http_only = true;
  /// Which cross-site requests carry the cookie.
  SameSite same_site = SameSite::kLax;
};

/// Returns the value of a Set-Cookie field.
///
/// Throws: std::invalid_argument if `name` is not a token; if `value` has a byte that RFC 6265
/// excludes (use `encode_percent`); or if the path or domain has a control character or `;`.
std::string format_cookie(std::string_view name, std::string_view value,
                          const CookieOptions& options = {});

/// Returns the cookies in all Cookie fields, without quotes around the values.
Parameters parse_cookies(const Headers& headers);

}  // namespace evco::http
