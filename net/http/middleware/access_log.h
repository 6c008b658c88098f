#pragma once

#include <evco/net/http/handler/handler.h>

#include <functional>
#include <string_view>

namespace evco::http {

/// Middleware that logs each request when its handler ends, in the Combined Log Format followed by
/// the handler's duration in seconds:
///
///   ::1 - - [06/Nov/1994:08:49:37 +0000] "GET / HTTP/1.1" 200 13 "-" "curl/8.0" 0.002
///
/// A line is printable ASCII: quotes, backslashes and other bytes of the request are escaped. The
/// size is "-" if it is unknown, and the status is 499 if the handler was cancelled.
class AccessLogMiddleware {
 public:
  /// `write_line` gets each line without a newline. It is called concurrently on several loops, and
  /// must not block.
  ///
  /// Throws: std::invalid_argument if `write_line` is empty.
  explicit AccessLogMiddleware(std::function<void(std::string_view line)> write_line);

  /// Calls `next`, and logs its response or its exception.
  Task<Response> operator()(Request& request, const Handler& next) const;

 private:
  std::function<void(std::string_view)> write_line_;
};

}  // namespace evco::http
