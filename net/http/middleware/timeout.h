#pragma once

#include <evco/net/http/handler/handler.h>
#include <evco/runtime/base/clock.h>

namespace evco::http {

/// Middleware that cancels a coroutine handler which has not returned in time. It then throws
/// Error(503), which reaches `on_error`. The timeout does not apply to the response's producer.
class TimeoutMiddleware {
 public:
  /// Throws: std::invalid_argument if `timeout` is zero.
  explicit TimeoutMiddleware(Delay timeout);

  /// Calls `next`. A plain handler needs no timer.
  HandlerResult operator()(Request& request, const Handler& next) const;

 private:
  Delay timeout_;
};

}  // namespace evco::http
