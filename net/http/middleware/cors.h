#pragma once

#include <evco/net/http/handler/handler.h>

#include <chrono>
#include <string>
#include <vector>

namespace evco::http {

/// What pages of other origins may do.
struct CorsOptions {
  /// Origins such as "https://example.com", or "*" for all.
  std::vector<std::string> allowed_origins{};
  /// The methods that a preflight response allows.
  std::vector<std::string> allowed_methods = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"};
  /// The request fields that a preflight response allows.
  std::vector<std::string> allowed_headers = {"Authorization", "Content-Type"};
  /// The response fields that scripts may read, besides those that browsers always expose.
  std::vector<std::string> exposed_headers{};
  /// Allows requests with cookies. It excludes the origin "*".
  bool allow_credentials = false;
  /// How long a browser may cache a preflight response.
  std::chrono::seconds max_age = std::chrono::minutes(10);
};

/// Middleware for cross-origin resource sharing. It answers preflight requests, with 403 for an
/// origin that is not allowed, and adds the Access-Control fields to other responses, including
/// those for an Error below 500. It is not access control: other requests still reach the handler.
class CorsMiddleware {
 public:
  /// Throws: std::invalid_argument for a malformed origin, method or field name, a negative
  /// `max_age`, or "*" with `allow_credentials`.
  explicit CorsMiddleware(const CorsOptions& options);

  /// Answers a preflight request, or calls `next`.
  Task<Response> operator()(Request& request, const Handler& next) const;

 private:
  std::vector<std::string> allowed_origins_;
  bool allows_all_origins_;
  Headers preflight_headers_;
  Headers response_headers_;
};

}  // namespace evco::http
