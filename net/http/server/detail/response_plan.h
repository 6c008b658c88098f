#pragma once

#include <evco/net/http/message/method.h>
#include <evco/net/http/message/response.h>

#include <cstdint>
#include <optional>

namespace evco::http::detail {

/// What to send of a response, in any HTTP version (RFC 9110, sections 6.4.1 and 8.6).
struct ResponsePlan {
  bool has_body = false;
  /// The value of Content-Length, if that is to be sent.
  std::optional<std::uint64_t> content_length{};
};

/// Throws: std::logic_error if the status is not from 200 to 599 (101 for an upgrade), or if
/// Content-Length is malformed or differs from the body's size.
ResponsePlan plan_response(Method request_method, const Response& response);

}  // namespace evco::http::detail
